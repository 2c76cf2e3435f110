package closer

import (
	"sync"
	"time"
)

const (
	// MaxBatch is the most orders in one transaction.
	MaxBatch   = 5000
	firstBatch = 200
	// leastBatch keeps a fixed cost, such as a distant server, from shrinking batches to nothing.
	leastBatch = 50

	// A batch is sized to keep the shop's rows locked for about this long. It is less
	// among shoppers, because each of them may wait that long for each line of a cart.
	quietLockTime   = 100 * time.Millisecond
	crowdedLockTime = 20 * time.Millisecond
	// sizerMemory is how long the sizer goes by what it has seen.
	sizerMemory = 2 * time.Second
)

// sizer learns how many orders a batch should take.
type sizer struct {
	mu   sync.Mutex
	size int
	// These are the last times at which a batch met a busy row, saw a sign of shoppers, and was large enough to learn from.
	lastBusy, lastCrowded, lastLearned time.Time
	// farthestLook is the latest look of any timer, as it was read at farthestRead.
	farthestLook, farthestRead time.Time
	// lastTook is how long the last attempt took that closed orders.
	lastTook     time.Duration
	lastLostTurn time.Time
}

// sample is what the sizer learns from one attempt.
type sample struct {
	orders, closed, busy int
	took                 time.Duration
	// lockedFor is how long the shop's rows were locked, without the commit.
	lockedFor time.Duration
	// hadTurn means that no other large batch of ours can have had the busy rows.
	hadTurn bool
}

func newSizer() *sizer { return &sizer{size: firstBatch} }

func (s *sizer) limit(now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	// What the last drain learned says nothing about who is shopping now.
	if now.Sub(s.lastLearned) > sizerMemory {
		s.size = min(s.size, firstBatch)
	}
	return s.size
}

// noteFarthestLook takes the latest look of any timer. Each checkout moves that
// on, so shoppers are noticed before one has had to queue behind a large batch.
func (s *sizer) noteFarthestLook(look, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if look.After(s.farthestLook) && now.Sub(s.farthestRead) < sizerMemory {
		s.lastCrowded = now
	}
	s.farthestLook = look
	s.farthestRead = now
}

func (s *sizer) learn(from sample, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if from.closed > 0 {
		s.lastTook = from.took
	}
	if from.busy > 0 && from.hadTurn {
		// One busy row is not a crowd, because a small batch of ours may have had it.
		if now.Sub(s.lastBusy) < sizerMemory {
			s.lastCrowded = now
		}
		s.lastBusy = now
	}
	target := quietLockTime
	if now.Sub(s.lastCrowded) < sizerMemory {
		target = crowdedLockTime
	}
	tooSlow := from.lockedFor > target && from.orders >= leastBatch
	if from.orders < s.size/4 && !tooSlow {
		return
	}
	s.lastLearned = now
	fitting := int(int64(from.orders) * int64(target) / int64(max(from.lockedFor, time.Microsecond)))
	// Near the target, one slow or fast batch says little.
	if from.lockedFor > target/2 && from.lockedFor < 2*target {
		fitting = (s.size + fitting) / 2
	}
	s.size = min(max(fitting, leastBatch), 4*s.size, MaxBatch)
}

// timeLimit is the time after which a batch is taken to have a slow order in it. It goes by what is usual in this shop.
func (s *sizer) timeLimit() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(time.Second, 5*s.lastTook)
}

// noteLostTurn follows a batch that waited for its turn in vain. The turn is stuck
// with some other consumer, so for a while batches do without it.
func (s *sizer) noteLostTurn(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastLostTurn = now
}

func (s *sizer) turnsWork(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return now.Sub(s.lastLostTurn) > sizerMemory
}

// shrink follows a batch that the watchdog has ended.
func (s *sizer) shrink() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = max(1, s.size/4)
}

package closer

import (
	"sync"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

const (
	// MaxBatch is the most orders in one transaction.
	MaxBatch   = 5000
	firstBatch = 200
	// leastBatch keeps a fixed cost, such as a slow disk, from shrinking batches to nothing.
	leastBatch = 100
	// patientBatch is small because it holds a row that many checkouts are queueing for.
	patientBatch = 200
	// From turnSize on, batches take turns at the shop's rows, across all replicas:
	// two of them would mostly find each other's rows busy. So do the small ones among them.
	turnSize  = 32
	turnSpell = 500 * time.Millisecond
	// From aheadSize on, a batch that is unlikely to lose an order writes before its turn, side by side with others.
	aheadSize = 1000

	// A batch is sized to hold the shop's rows for about this long: less when
	// shoppers have been met lately, as each waits up to one hold for each line of a cart.
	quietHold    = 100 * time.Millisecond
	crowdedHold  = 20 * time.Millisecond
	crowdedSpell = 2 * time.Second
)

// sizer learns how many orders a batch should take.
type sizer struct {
	most int

	mu          sync.Mutex
	size        int
	lastBusy    time.Time
	lastCrowded time.Time
	lastLarge   time.Time
	lastFull    time.Time
	// lastFailed is when an order last failed, which would have spoiled a batch that wrote ahead.
	lastFailed time.Time
	// farthest is the scope's farthest look, as it was at lastSighting.
	farthest, lastSighting time.Time
}

func newSizer(s shop.Shop) *sizer {
	most := MaxBatch
	if limiter, limits := s.(shop.Limiter); limits && limiter.BatchLimit() > 0 {
		most = min(most, limiter.BatchLimit())
	}
	return &sizer{most: most, size: firstBatch}
}

func (s *sizer) limit(patient bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	// What the last drain learned says nothing about who is shopping now.
	if time.Since(s.lastFull) > crowdedSpell {
		s.size = min(s.size, firstBatch)
	}
	if patient {
		return min(s.size, s.most, patientBatch)
	}
	return min(s.size, s.most)
}

// least is the smallest batch that is worth starting while another is under way.
// In a drain a handful of orders would cost a turn and a commit, like thousands.
func (s *sizer) least() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.lastFull) > turnSpell {
		return 1
	}
	return min(s.size, s.most) / 8
}

func (s *sizer) needsTurn(orders int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if orders >= turnSize {
		s.lastLarge = time.Now()
	}
	return time.Since(s.lastLarge) < turnSpell
}

// sight takes the scope's farthest look. A checkout moves that on, so shoppers are
// known of before one has had to queue behind a large batch.
func (s *sizer) sight(farthest time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if farthest.After(s.farthest) && time.Since(s.lastSighting) < crowdedSpell {
		s.lastCrowded = time.Now()
	}
	s.farthest, s.lastSighting = farthest, time.Now()
}

func (s *sizer) mayWriteAhead(orders int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return orders >= aheadSize && time.Since(s.lastFailed) > crowdedSpell && time.Since(s.lastCrowded) > crowdedSpell
}

// spoil follows a batch that wrote ahead in vain, most likely because it met a shopper.
func (s *sizer) spoil() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastBusy, s.lastCrowded, s.size = time.Now(), time.Now(), min(s.size, firstBatch)
}

// tally is how the orders of a batch fared, and for how long it held the shop's rows.
type tally struct {
	taken, closed, busy, deferred, failed int
	hold                                  time.Duration
	// hadTurn means that whatever was busy was not held by another large batch.
	hadTurn bool
}

func (s *sizer) learn(t tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.failed > 0 {
		s.lastFailed = time.Now()
	}
	if t.busy > 0 && t.hadTurn {
		// Once is not a crowd: it may be a small batch of ours that began before the turns did.
		if time.Since(s.lastBusy) < crowdedSpell {
			s.lastCrowded = time.Now()
		}
		s.lastBusy = time.Now()
	}
	target := quietHold
	if time.Since(s.lastCrowded) < crowdedSpell {
		target = crowdedHold
	}
	switch {
	case t.deferred > t.closed:
		// Most of the batch was read in vain.
		s.size = max(2*t.closed, 8)
	case t.taken >= s.size/4 || t.hold > target && t.taken >= leastBatch:
		s.lastFull = time.Now()
		fitting := int(int64(t.taken) * int64(target) / int64(max(t.hold, time.Microsecond)))
		// Near the target, one slow or fast commit says little.
		if t.hold > target/2 && t.hold < 2*target {
			fitting = (s.size + fitting) / 2
		}
		s.size = min(max(fitting, leastBatch), 4*s.size, MaxBatch)
	}
}

// shrink follows a batch that ran out of time.
func (s *sizer) shrink() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = max(1, s.size/4)
}

package closer

import (
	"testing"
	"time"
)

// settle runs a drain in which each order keeps rows locked for perOrder, and returns the size that the sizer ends at.
func settle(s *sizer, now time.Time, perOrder time.Duration, beforeEach func()) int {
	for range 20 {
		beforeEach()
		orders := s.limit(now)
		s.learn(sample{orders: orders, closed: orders, lockedFor: time.Duration(orders) * perOrder, hadTurn: true}, now)
	}
	return s.limit(now)
}

func TestBatchesAreSizedToLockRowsBrieflyAndMoreSoAmongShoppers(t *testing.T) {
	now := time.Now()
	look := now
	for name, c := range map[string]struct {
		perOrder   time.Duration
		beforeEach func(*sizer)
		want       int
	}{
		"a quiet drain":         {50 * time.Microsecond, func(*sizer) {}, 2000},
		"a very fast shop":      {time.Microsecond, func(*sizer) {}, MaxBatch},
		"a very slow shop":      {time.Second, func(*sizer) {}, leastBatch},
		"beside waiting orders": {50 * time.Microsecond, func(s *sizer) { s.noteFarthestLook(now, now) }, 2000},
		"beside new orders": {50 * time.Microsecond, func(s *sizer) {
			look = look.Add(time.Millisecond)
			s.noteFarthestLook(look, now)
		}, 400},
		"meeting busy rows":             {50 * time.Microsecond, func(s *sizer) { s.learn(sample{orders: 1, busy: 1, hadTurn: true}, now) }, 400},
		"meeting our own small batches": {50 * time.Microsecond, func(s *sizer) { s.learn(sample{orders: 1, busy: 1}, now) }, 2000},
	} {
		s := newSizer()
		if got := settle(s, now, c.perOrder, func() { c.beforeEach(s) }); got != c.want {
			t.Errorf("%s: the size is %d, want %d", name, got, c.want)
		}
	}
}

func TestEachDrainStartsWithSmallBatches(t *testing.T) {
	s := newSizer()
	now := time.Now()
	settle(s, now, time.Microsecond, func() {})
	if got := s.limit(now.Add(2 * sizerMemory)); got != firstBatch {
		t.Errorf("after a quiet time the size is %d", got)
	}
}

func TestASlowShopGetsMoreTimeForABatch(t *testing.T) {
	s := newSizer()
	usual := s.timeLimit()
	s.learn(sample{orders: 1, closed: 1, took: time.Second}, time.Now())
	if usual != time.Second || s.timeLimit() != 5*time.Second {
		t.Errorf("the limit went from %s to %s", usual, s.timeLimit())
	}
}

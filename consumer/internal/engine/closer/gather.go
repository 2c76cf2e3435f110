package closer

import (
	"slices"
	"sync"
	"time"
)

// This file lets small batches grow while the database is busy. An attempt costs a dozen
// statements however few its orders, and in everyday traffic the shop would pay for those.

const (
	// gatherTime is the longest that a small batch waits for more tasks.
	gatherTime = 100 * time.Millisecond
	// slowAttempt is the time from which an attempt on a few orders counts as slow.
	slowAttempt = 15 * time.Millisecond
	// busySpell is how long small batches must have been slow before the database counts as busy.
	// One stalled commit slows every batch that is under way, but it is soon over.
	busySpell = 300 * time.Millisecond
	// quickToBeIdle is how many quick small batches in a row end a spell.
	quickToBeIdle = 2
)

// loadGauge tells from the small batches whether the database is busy.
type loadGauge struct {
	mu sync.Mutex
	// firstSlow and lastSlow are when the first and the last slow batch of the present spell ended.
	firstSlow, lastSlow time.Time
	quickInARow         int
}

func (g *loadGauge) learn(from sample, now time.Time) {
	if from.closed >= leastBatch {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if from.took < slowAttempt {
		g.quickInARow++
		return
	}
	if !g.inSpellLocked(now) {
		g.firstSlow = now
	}
	g.lastSlow = now
	g.quickInARow = 0
}

func (g *loadGauge) inSpellLocked(now time.Time) bool {
	return g.quickInARow < quickToBeIdle && now.Sub(g.lastSlow) < busySpell
}

func (g *loadGauge) databaseIsBusy(now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.inSpellLocked(now) && g.lastSlow.Sub(g.firstSlow) >= busySpell
}

// gather waits for more tasks, if only a few are ready and the database is busy.
func (c *Closer) gather() {
	if c.rehearsing || !c.load.databaseIsBusy(time.Now()) {
		return
	}
	gathered := make(chan struct{})
	c.mu.Lock()
	gathers := c.queue.gathered == nil && len(c.queue.ready) > 0 && !c.queue.hasEnough(leastBatch)
	if gathers {
		c.queue.gathered = gathered
	}
	c.mu.Unlock()
	if !gathers {
		return
	}
	select {
	case <-gathered:
	case <-time.After(gatherTime):
		c.mu.Lock()
		defer c.mu.Unlock()
		c.queue.stopGathering()
	}
}

// hasEnough reports whether at least so many tasks are ready, or a reader is waiting for one.
func (q *queue) hasEnough(tasks int) bool {
	return len(q.ready) >= tasks || slices.ContainsFunc(q.ready, func(t *task) bool { return t.request.Urgent })
}

func (q *queue) stopGathering() {
	if q.gathered != nil {
		close(q.gathered)
		q.gathered = nil
	}
}

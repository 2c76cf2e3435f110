package closer

import (
	"context"
	"slices"
	"sync"
	"time"
)

// slot is the right to make one call, to the gateway or to the shop's cancel code.
type slot int

const (
	noSlot slot = iota
	ordinarySlot
	// A quickSlot is for an order's first call, and gives the gateway only quickCallTimeout. So these slots keep coming
	// free while hanging calls fill the others, and they go to the orders that fell due last.
	quickSlot
	// A promisedSlot is a place in the line for an ordinary one. It lets one attempt
	// lease many timers, so that batches are not limited to the number of slots.
	promisedSlot
)

const (
	// oneQuickSlotIn says how many of the slots are quick ones.
	oneQuickSlotIn = 4
	// As many slots are promised as came free in the last promiseWindow, so a promise is soon kept.
	promiseWindow = 250 * time.Millisecond
)

// callSlots bounds the calls that are under way.
type callSlots struct {
	// ordinary and quick have an element for each slot that is taken.
	ordinary, quick chan struct{}

	mu       sync.Mutex
	promised int
	// freedAt is when each ordinary slot came free lately, oldest first.
	freedAt []time.Time
	waiting []*task
	isShut  bool
}

func newCallSlots(concurrency int) *callSlots {
	quick := concurrency / oneQuickSlotIn
	return &callSlots{ordinary: make(chan struct{}, concurrency-quick), quick: make(chan struct{}, quick)}
}

func tryFill(slots chan struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	default:
		return false
	}
}

// tryTake gives the task a slot if one is free, and reports whether it has one.
func (g *callSlots) tryTake(t *task) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.takeLocked(t)
}

func (g *callSlots) takeLocked(t *task) bool {
	switch {
	case t.slot != noSlot:
	case len(g.waiting) == 0 && g.promised < g.promisableLocked():
		g.promised++
		t.slot = promisedSlot
	case t.firstCall && tryFill(g.quick):
		t.slot = quickSlot
	}
	return t.slot != noSlot
}

// promisableLocked is how many promises may be open.
func (g *callSlots) promisableLocked() int {
	recent, _ := slices.BinarySearchFunc(g.freedAt, time.Now().Add(-promiseWindow), time.Time.Compare)
	g.freedAt = g.freedAt[recent:]
	return max(len(g.freedAt), cap(g.ordinary)-len(g.ordinary))
}

// redeem waits for the ordinary slot that the task was promised, and reports whether it came in time.
func (g *callSlots) redeem(ctx context.Context, t *task) bool {
	select {
	case g.ordinary <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.promised--
	t.slot = ordinarySlot
	return true
}

// join queues a task, unless a slot has become free for it or the queue is shut.
func (g *callSlots) join(t *task) (gotSlot, queued bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isShut {
		return false, false
	}
	if g.takeLocked(t) {
		return true, false
	}
	g.waiting = append(g.waiting, t)
	return false, true
}

// release frees a slot. It returns the tasks from the queue that have got one because of that.
func (g *callSlots) release(freed slot) []*task {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch freed {
	case quickSlot:
		return g.passQuickSlotLocked()
	case promisedSlot:
		g.promised--
	default:
		<-g.ordinary
		g.freedAt = append(g.freedAt, time.Now())
	}
	// Promises are made many at a time, so that their tasks share an attempt.
	promisable := g.promisableLocked()
	if g.promised > promisable/2 {
		return nil
	}
	count := min(promisable-g.promised, len(g.waiting))
	next := slices.Clone(g.waiting[:count])
	g.waiting = g.waiting[count:]
	g.promised += count
	for _, t := range next {
		t.slot = promisedSlot
	}
	return next
}

// passQuickSlotLocked goes by the deadlines, because a backlog may have joined the queue after a newer order.
func (g *callSlots) passQuickSlotLocked() []*task {
	var latest *task
	place := 0
	for i, t := range g.waiting {
		if t.firstCall && (latest == nil || !t.deadline.Before(latest.deadline)) {
			latest = t
			place = i
		}
	}
	if latest == nil {
		<-g.quick
		return nil
	}
	g.waiting = slices.Delete(g.waiting, place, place+1)
	latest.slot = quickSlot
	return []*task{latest}
}

func (g *callSlots) queued() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.waiting)
}

// shut ends the queue and returns the tasks that were in it.
func (g *callSlots) shut() []*task {
	g.mu.Lock()
	defer g.mu.Unlock()
	waiting := g.waiting
	g.waiting = nil
	g.isShut = true
	return waiting
}

func (c *Closer) queueForSlot(t *task) {
	if t.request.Urgent {
		c.handBack(t)
		return
	}
	gotSlot, queued := c.slots.join(t)
	switch {
	case gotSlot:
		c.retry(t)
	case !queued:
		c.handBack(t)
	}
}

// releaseSlot passes the task's slot, if it has one, on to the queue.
func (c *Closer) releaseSlot(t *task) {
	freed := t.slot
	if freed == noSlot {
		return
	}
	t.slot = noSlot
	c.retry(c.slots.release(freed)...)
}

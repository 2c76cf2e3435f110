package closer

import (
	"slices"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

const (
	mainLane = ""
	// workers is how many batches are under way: while one writes, the others lock and read.
	workers = 3
	// patientWorkers is how many busy rows are waited for at a time.
	patientWorkers = 4
	// skipsBeforeWaiting is how often a busy row is passed over before it is waited for.
	skipsBeforeWaiting = 3
)

// lane is a queue of keys. The main lane never waits for a row. Each other lane
// is for the orders that need certain rows which are always busy, and waits for
// those before it locks anything else.
type lane struct {
	name    string
	waitFor []shop.BusyError
	items   []*item
	workers int
}

// route is where an item goes next: to a lane after a wait, unless it has ended.
type route struct {
	*item
	wait  time.Duration
	ended *Result
	// first puts the item at the head of its lane.
	first bool
}

type routes []route

// send moves items on. Waits that end in the same millisecond share a timer.
func (c *Closer) send(next routes) {
	var ready routes
	type nap struct {
		items []*item
		wait  time.Duration
	}
	naps := map[time.Duration]nap{}
	c.mu.Lock()
	for i, r := range next {
		switch {
		case r.ended != nil:
		case r.wait > 0 && c.draining || c.ctx.Err() != nil:
			next[i].ended = &Result{HandedBack: true}
		case r.wait > 0:
			tick := r.wait.Truncate(time.Millisecond)
			naps[tick] = nap{append(naps[tick].items, r.item), max(naps[tick].wait, r.wait)}
		default:
			ready = append(ready, r)
		}
	}
	c.enqueue(ready)
	for _, n := range naps {
		c.sleep(n.items, n.wait)
	}
	c.mu.Unlock()
	for _, r := range next {
		if r.ended != nil {
			c.finish(r.item, *r.ended)
		}
	}
}

// sleep needs c.mu.
func (c *Closer) sleep(items []*item, wait time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		woken := make(routes, len(c.sleepers[timer]))
		for i, it := range c.sleepers[timer] {
			woken[i] = route{item: it}
		}
		delete(c.sleepers, timer)
		c.enqueue(woken)
	})
	c.sleepers[timer] = items
}

// enqueue needs c.mu.
func (c *Closer) enqueue(ready routes) {
	heads := map[*lane][]*item{}
	for _, r := range ready {
		l := c.laneFor(r.item)
		if r.first || r.request.Urgent {
			heads[l] = append(heads[l], r.item)
		} else {
			l.items = append(l.items, r.item)
		}
	}
	for l, items := range heads {
		l.items = append(items, l.items...)
	}
	for _, l := range c.lanes {
		c.staff(l)
	}
}

// staff starts a worker if the lane has keys and room for one. It needs c.mu.
func (c *Closer) staff(l *lane) {
	if c.hasWork(l, l.workers) {
		l.workers++
		go c.work(l)
	}
}

// hasWork reports whether the lane has a batch for a worker beside these others. It needs c.mu.
func (c *Closer) hasWork(l *lane, others int) bool {
	switch {
	case len(l.items) == 0:
		return false
	case others == 0:
		return true
	}
	return l.name == mainLane && others < workers && (l.items[0].request.Urgent || len(l.items) >= c.sizer.least())
}

func (c *Closer) laneFor(it *item) *lane {
	name, waitFor := mainLane, it.rowsToWaitFor()
	for _, row := range waitFor {
		name += row.Error()
	}
	if c.lanes[name] == nil {
		c.lanes[name] = &lane{name: name, waitFor: waitFor}
	}
	return c.lanes[name]
}

// rowsToWaitFor returns the latest rows that were busy, in a fixed order.
//
// A transaction that holds one row and has written nothing is lighter than any
// checkout, so if waiting for a second deadlocks, it is the one aborted. It
// waits for more than two only when the order would otherwise starve.
func (it *item) rowsToWaitFor() []shop.BusyError {
	if it.skips < skipsBeforeWaiting || it.failure != nil {
		return nil
	}
	latest := it.busyRows[max(0, len(it.busyRows)-2-it.skips/20):]
	return slices.SortedFunc(slices.Values(latest), func(a, b shop.BusyError) int { return strings.Compare(a.Error(), b.Error()) })
}

// take returns what is waiting, up to a batch. When nothing is, the worker must stop.
func (c *Closer) take(l *lane) []*item {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(l.items), c.sizer.limit(l.name != mainLane))
	if !c.hasWork(l, l.workers-1) {
		if l.workers--; l.workers == 0 {
			delete(c.lanes, l.name)
		}
		return nil
	}
	batch, byKey := make([]*item, 0, n), make(map[string]*item, n)
	for _, it := range l.items[:n] {
		switch first := byKey[it.key]; {
		case first == nil:
			byKey[it.key], batch = it, append(batch, it)
		case it.failure == nil && it.answer == nil && !it.hasSlot && it.request.Urgent == first.request.Urgent:
			first.twins = append(first.twins, it)
		default: // it carries news of its own, or would not end as the other does
			l.items = append(l.items, it)
		}
	}
	clear(l.items[:n])
	l.items = l.items[n:]
	c.staff(l)
	return batch
}

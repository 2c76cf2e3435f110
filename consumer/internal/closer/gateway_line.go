package closer

import "sync"

// gatewayLine hands out the slots for calls. A timer is leased only once its
// call has a slot, so no lease runs out in the line.
type gatewayLine struct {
	mu      sync.Mutex
	free    int
	waiting []*item
	isShut  bool
}

func (g *gatewayLine) take() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free == 0 {
		return false
	}
	g.free--
	return true
}

func (g *gatewayLine) length() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.waiting)
}

// shut ends the line and returns those who were in it.
func (g *gatewayLine) shut() []*item {
	g.mu.Lock()
	defer g.mu.Unlock()
	waiting := g.waiting
	g.waiting, g.isShut = nil, true
	return waiting
}

func (c *Closer) queueForSlot(it *item) {
	g := &c.gateway
	g.mu.Lock()
	switch {
	case g.isShut || it.request.Urgent:
		defer c.finish(it, Result{HandedBack: true})
	case g.free > 0:
		g.free, it.hasSlot = g.free-1, true
		defer c.send(routes{{item: it, first: true}})
	default:
		g.waiting = append(g.waiting, it)
	}
	g.mu.Unlock()
}

// freeSlot passes the item's slot, if it has one, to the next in line.
func (c *Closer) freeSlot(it *item) {
	if !it.hasSlot {
		return
	}
	it.hasSlot = false
	g := &c.gateway
	g.mu.Lock()
	if len(g.waiting) == 0 {
		g.free++
		g.mu.Unlock()
		return
	}
	next := g.waiting[0]
	g.waiting, next.hasSlot = g.waiting[1:], true
	g.mu.Unlock()
	c.send(routes{{item: next, first: true}})
}

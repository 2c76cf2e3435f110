package closer

import (
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

const (
	// mainWorkers is how many batches are under way. While one writes, the others lock and read.
	mainWorkers = 3
	// wakeStep rounds the end of a sleep up, so that tasks which are due together wake together.
	wakeStep = 250 * time.Microsecond
)

// queue is the tasks that wait for a worker. Closer.mu guards it.
type queue struct {
	ready []*task
	// troubled only have their trouble to record. They go in batches of their own, which the shop cannot fail.
	troubled []*task
	sleeping map[time.Time][]*task
	workers  int
	// gathered is not nil while a worker waits for more tasks, and no other starts meanwhile. Closing it ends the wait.
	gathered chan struct{}
}

// retry puts tasks at the head of the queue, because they have already had their wait.
func (c *Closer) retry(tasks ...*task) {
	if len(tasks) == 0 {
		return
	}
	if c.ctx.Err() != nil {
		c.handBack(tasks...)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueueFirstLocked(tasks)
}

// record has the tasks' trouble written to their timers.
func (c *Closer) record(tasks []*task, what trouble) {
	for _, t := range tasks {
		t.trouble = &what
	}
	c.retry(tasks...)
}

// retryAt has a task sleep first. A closer that is draining hands it back instead.
func (c *Closer) retryAt(t *task, at time.Time) {
	c.mu.Lock()
	draining := c.draining
	if !draining {
		c.sleepLocked(t, at)
	}
	c.mu.Unlock()
	if draining {
		c.handBack(t)
	}
}

func (c *Closer) sleepLocked(t *task, until time.Time) {
	tick := until.Add(wakeStep).Truncate(wakeStep)
	if c.queue.sleeping[tick] == nil {
		time.AfterFunc(time.Until(until)+tick.Sub(until), func() { c.wake(tick) })
	}
	c.queue.sleeping[tick] = append(c.queue.sleeping[tick], t)
}

func (c *Closer) wake(tick time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tasks := c.queue.sleeping[tick]
	delete(c.queue.sleeping, tick)
	c.enqueueLocked(tasks)
}

func (c *Closer) enqueueLocked(tasks []*task) {
	var first []*task
	for _, t := range tasks {
		if t.request.Urgent || t.busyTries > 0 {
			first = append(first, t)
		} else {
			c.queue.ready = append(c.queue.ready, t)
		}
	}
	c.enqueueFirstLocked(first)
}

func (c *Closer) enqueueFirstLocked(tasks []*task) {
	var first []*task
	for _, t := range tasks {
		if t.trouble != nil {
			c.queue.troubled = append(c.queue.troubled, t)
		} else {
			first = append(first, t)
		}
	}
	if len(first) > 0 {
		c.queue.ready = append(first, c.queue.ready...)
	}
	if c.queue.gathered != nil && c.queue.hasEnough(firstBatch) {
		c.queue.stopGathering()
	}
	c.startWorkerLocked()
}

func (c *Closer) startWorkerLocked() {
	hasRoom := c.queue.workers == 0 || c.queue.workers < mainWorkers && !c.rehearsing
	if hasRoom && c.queue.gathered == nil && len(c.queue.ready)+len(c.queue.troubled) > 0 {
		c.queue.workers++
		go c.work()
	}
}

func (c *Closer) work() {
	for {
		c.gather()
		tasks := c.take()
		if tasks == nil {
			return
		}
		c.process(batch{tasks: tasks})
	}
}

// take returns what is ready, up to a batch. When it returns nil the worker must stop.
func (c *Closer) take() []*task {
	limit := c.batchLimit()
	c.mu.Lock()
	defer c.mu.Unlock()
	from := &c.queue.ready
	if len(c.queue.troubled) > 0 {
		from = &c.queue.troubled
		limit = MaxBatch
	}
	if len(*from) == 0 || c.queue.gathered != nil {
		c.queue.workers--
		return nil
	}
	taken := (*from)[:min(len(*from), limit)]
	tasks, later := mergeDuplicates(taken)
	clear(taken)
	*from = append((*from)[len(taken):], later...)
	c.startWorkerLocked()
	return tasks
}

func (c *Closer) batchLimit() int {
	limit := c.sizer.limit(time.Now())
	if limiter, limits := c.Shop.(shop.Limiter); limits && limiter.BatchLimit() > 0 {
		return min(limit, limiter.BatchLimit())
	}
	return limit
}

// mergeDuplicates returns one task for each key, and the tasks that must wait for a later batch.
func mergeDuplicates(tasks []*task) (distinct, later []*task) {
	distinct = make([]*task, 0, len(tasks))
	byKey := make(map[string]*task, len(tasks))
	for _, t := range tasks {
		first := byKey[t.key]
		switch {
		case first == nil:
			byKey[t.key] = t
			distinct = append(distinct, t)
		case t.canFollow(first):
			first.duplicates = append(first.duplicates, t)
		default:
			later = append(later, t)
		}
	}
	return distinct, later
}

// Package closer decides what becomes of an order whose time may have come, and
// does it. Triggers only tell it which keys to look at.
//
// A key becomes a task (task.go) and waits in the queue (queue.go). A worker
// takes a batch of tasks and makes one attempt, which is one transaction
// (attempt.go). The attempt decides about each order (decide.go), has the shop
// close those that are due (close.go), and sends each task on after the commit
// (after_commit.go) or the rollback (after_rollback.go). A call to the gateway or
// to the shop's cancel code runs between two attempts (call.go).
package closer

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/relay"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// Capacity is how many keys the closer takes. Submit waits beyond it.
	Capacity = 2 * rabbit.MaxMessageKeys
	// horizon is the longest wait that the closer makes in memory. It covers what is too short for a wait queue.
	horizon = time.Second + 2*rabbit.Lead
)

// Config is what the closer works with. Every field is set.
type Config struct {
	Database Database
	Shop     shop.Shop
	Scope    string
	Events   *relay.Writer
	Gateway  GatewayConfig
	Cancel   CancelConfig
	// TakeOverFrom leaves the orders that fell due before it to the shop's old closer.
	TakeOverFrom time.Time
	MaxAttempts  int
	RetryDelay   time.Duration
	Report       func(Report)
	Log          *slog.Logger
}

// callConcurrency keeps both bounds, because one slot serves an order's call to the gateway and then to the cancel code.
func (c Config) callConcurrency() int {
	switch {
	case c.Cancel.Code == nil:
		return c.Gateway.Concurrency
	case c.Gateway.Gateway == nil:
		return c.Cancel.Concurrency
	default:
		return min(c.Gateway.Concurrency, c.Cancel.Concurrency)
	}
}

// Closer runs workers only while it has tasks, so an idle one has no goroutines.
type Closer struct {
	Config
	// rehearsing says that the closer tries one batch at a time, and takes every error for its order's own.
	rehearsing bool
	health     *background.Health
	room       *semaphore.Weighted
	sizer      *sizer
	load       loadGauge
	slots      *callSlots
	troubles   *troubleLog
	retries    retrySpacing
	slowRows   *recentSet
	// rowWaiters has the orders whose rows are always busy, and failedParts the parts of batches that failed.
	rowWaiters, failedParts *sideQueue
	// ctx ends when a drain runs out of time.
	ctx   context.Context
	abort context.CancelFunc

	mu       sync.Mutex
	queue    queue
	tasks    int
	draining bool
	drained  chan struct{}
}

// New returns an idle closer.
func New(config Config) *Closer {
	c := &Closer{
		Config:   config,
		health:   background.NewHealth("closer", config.Log),
		room:     semaphore.NewWeighted(Capacity),
		sizer:    newSizer(),
		slots:    newCallSlots(config.callConcurrency()),
		troubles: newTroubleLog(),
		slowRows: &recentSet{added: map[string]time.Time{}},
		queue:    queue{sleeping: map[time.Time][]*task{}},
		drained:  make(chan struct{}),
	}
	c.rowWaiters = &sideQueue{process: c.processWaiter, giveUp: c.giveUp, patience: longRowWait, maxWorkers: rowWaiters}
	c.failedParts = &sideQueue{process: c.process, giveUp: c.giveUp, patience: failedPartPatience, maxWorkers: failedPartWorkers}
	c.ctx, c.abort = context.WithCancel(context.Background())
	return c
}

// Submit takes keys, each to be looked at after its wait, and blocks while the
// closer is full. If it returns an error it took none.
func (c *Closer) Submit(ctx context.Context, request *Request, alarms []timers.Alarm) error {
	room := int64(len(alarms))
	if request.Urgent {
		room = 0
	} else if err := c.room.Acquire(ctx, room); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.draining {
		c.room.Release(room)
		return context.Canceled
	}
	c.tasks += len(alarms)
	now := time.Now()
	var ready []*task
	for _, alarm := range alarms {
		t := &task{key: alarm.Key, request: request}
		if alarm.In > 0 {
			c.sleepLocked(t, now.Add(alarm.In))
		} else {
			ready = append(ready, t)
		}
	}
	c.enqueueLocked(ready)
	return nil
}

// finish tells the trigger how a task ended.
func (c *Closer) finish(t *task, result Result) {
	c.releaseSlot(t)
	for _, duplicate := range t.duplicates {
		c.finish(duplicate, result)
	}
	t.request.Done(t.key, result)
	if !t.request.Urgent {
		c.room.Release(1)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tasks--
	if c.tasks == 0 && c.draining {
		close(c.drained)
	}
}

func (c *Closer) handBack(tasks ...*task) {
	for _, t := range tasks {
		c.finish(t, Result{HandedBack: true})
	}
}

// Backlog is the number of keys that are waiting for a worker or for a call.
func (c *Closer) Backlog() int {
	forCall := c.slots.queued()
	c.mu.Lock()
	defer c.mu.Unlock()
	return forCall + len(c.queue.ready)
}

// Err says why the closer cannot close anything, if that is so.
func (c *Closer) Err() error {
	if err := c.troubles.err(time.Now()); err != nil {
		return fmt.Errorf("closer: no order has closed lately, and the last one failed because %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tasks == 0 {
		return nil
	}
	return c.health.Err()
}

func (c *Closer) isDraining() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.draining
}

// Drain takes no more keys, finishes those that are ready within timeout, and
// hands back the rest. Call it once.
func (c *Closer) Drain(timeout time.Duration) {
	defer c.abort()
	defer time.AfterFunc(timeout, c.abort).Stop()
	c.mu.Lock()
	c.draining = true
	if c.tasks == 0 {
		close(c.drained)
	}
	sleeping := c.queue.sleeping
	c.queue.sleeping = nil
	c.mu.Unlock()
	for _, tasks := range sleeping {
		c.handBack(tasks...)
	}
	c.handBack(c.slots.shut()...)
	<-c.drained
}

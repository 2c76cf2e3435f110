// Package closer decides what becomes of an order whose time may have come, and
// does it. Triggers only tell it which keys to look at.
package closer

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/duty"
	"github.com/ordertimeout/ordertimeout/consumer/internal/relay"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// Capacity is how many keys the closer holds; Submit waits beyond it.
	Capacity = 2 * rabbit.MaxMessageKeys
	// Horizon is the longest wait that the closer makes in memory: what is too short for the ladder.
	Horizon = time.Second + 2*rabbit.Lead
)

// Config is what the closer works with. Every field is set.
type Config struct {
	DB          *gorm.DB
	Shop        shop.Shop
	Scope       string
	Events      *relay.Writer
	Gateway     GatewayConfig
	MaxAttempts int
	RetryDelay  time.Duration
	Report      func(Report)
	Log         *slog.Logger
}

// Request is a trigger's wish to have keys looked at.
type Request struct {
	Trigger string
	// Done is called once for each key, after any commit. It must not block.
	Done func(key string, result Result)
	// AwaitCommit looks again for a while at a key that has no timer, whose checkout may not have committed yet.
	AwaitCommit bool
	// Urgent keys go first, and are handed back sooner than kept waiting.
	Urgent bool
	// Shared keys are on offer to every replica, so one that is busy is being dealt with.
	Shared bool
}

// Result is how a look ended. Its zero value means that nothing is left to do.
type Result struct {
	// Again, if positive, is when the key needs another look.
	Again time.Duration
	// Missing means that the key has no timer.
	Missing bool
	// HandedBack means that the key was not dealt with.
	HandedBack bool
}

// Report is what one transaction did.
type Report struct {
	Started time.Time
	Closed  []ClosedOrder
	// Failed counts the orders whose close failed, and Parked those that were given up.
	Failed, Parked int
	// SkippedRows counts the rows that were gone and passed over.
	SkippedRows int
}

// ClosedOrder is an order that was closed.
type ClosedOrder struct {
	Key, Trigger string
	Cancelled    bool
	// Late is the time from the deadline to the commit, or zero for an order that was cancelled before it.
	Late time.Duration
	// TraceParent is the W3C trace context of the checkout, if it had one.
	TraceParent string
}

// item is a key on its way through the closer. One goroutine has it at a time.
type item struct {
	key     string
	request *Request
	// twins are other requests for the same key, which end when this one does.
	twins []*item
	// skips and misses count the looks that found something busy, or no timer.
	skips, misses int
	// busyRows are the rows that kept the order from closing, oldest first.
	busyRows []shop.BusyError
	// failure is an error of the shop's that has yet to be recorded.
	failure error
	gatewayVisit
}

// Closer runs workers only while it has keys, so an idle one has no goroutines.
type Closer struct {
	Config
	health  *duty.Health
	room    *semaphore.Weighted
	sizer   *sizer
	gateway gatewayLine
	// ctx ends when a drain runs out of time.
	ctx   context.Context
	abort context.CancelFunc

	mu       sync.Mutex
	lanes    map[string]*lane
	sleepers map[*time.Timer][]*item
	held     int
	draining bool
	drained  chan struct{}
	// patient bounds the transactions that are waiting for a busy row.
	patient chan struct{}
}

// New returns an idle closer.
func New(config Config) *Closer {
	c := &Closer{
		Config: config, health: duty.NewHealth("closer", config.Log), room: semaphore.NewWeighted(Capacity),
		sizer: newSizer(config.Shop), lanes: map[string]*lane{}, sleepers: map[*time.Timer][]*item{},
		drained: make(chan struct{}), patient: make(chan struct{}, patientWorkers),
	}
	c.gateway.free = config.Gateway.Concurrency
	c.ctx, c.abort = context.WithCancel(context.Background())
	return c
}

// Submit takes keys, each to be looked at after its wait, and blocks while the
// closer is full. If it returns an error it took none.
func (c *Closer) Submit(ctx context.Context, request *Request, alarms []timers.Alarm) error {
	if !request.Urgent {
		if err := c.room.Acquire(ctx, int64(len(alarms))); err != nil {
			return err
		}
	}
	next := make(routes, len(alarms))
	for i, alarm := range alarms {
		next[i] = route{item: &item{key: alarm.Key, request: request}, wait: alarm.In}
	}
	c.mu.Lock()
	if c.draining {
		c.mu.Unlock()
		if !request.Urgent {
			c.room.Release(int64(len(alarms)))
		}
		return context.Canceled
	}
	c.held += len(alarms)
	c.mu.Unlock()
	c.send(next)
	return nil
}

// finish ends the looks at a key.
func (c *Closer) finish(it *item, result Result) {
	c.freeSlot(it)
	for _, twin := range it.twins {
		c.finish(twin, result)
	}
	it.request.Done(it.key, result)
	if !it.request.Urgent {
		c.room.Release(1)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held--; c.held == 0 && c.draining {
		close(c.drained)
	}
}

// Backlog is the number of keys that are waiting for a worker or for the gateway.
func (c *Closer) Backlog() int {
	backlog := c.gateway.length()
	c.mu.Lock()
	defer c.mu.Unlock()
	if main := c.lanes[mainLane]; main != nil {
		backlog += len(main.items)
	}
	return backlog
}

// Err says why the closer cannot close anything, if that is so.
func (c *Closer) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == 0 {
		return nil
	}
	return c.health.Err()
}

// Drain takes no more keys, finishes those that are ready within timeout, and
// hands back the rest. Call it once.
func (c *Closer) Drain(timeout time.Duration) {
	defer c.abort()
	defer time.AfterFunc(timeout, c.abort).Stop()
	c.mu.Lock()
	c.draining = true
	if c.held == 0 {
		close(c.drained)
	}
	var idle []*item
	for timer, items := range c.sleepers {
		timer.Stop()
		idle = append(idle, items...)
	}
	clear(c.sleepers)
	c.mu.Unlock()
	for _, it := range append(idle, c.gateway.shut()...) {
		c.finish(it, Result{HandedBack: true})
	}
	<-c.drained
}

package closer

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ratelimit"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/relay"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Rehearsal runs the closer on orders as if each had a timer that is due. It
// reads and writes none of our tables. `ordertimeout preview` and the tests of
// recipes use it, so what they show is what a consumer does.
type Rehearsal struct {
	Shop shop.Shop
	// Transact runs work, and undoes its changes if it returns an error. It is never called twice at a time.
	Transact func(ctx context.Context, work func(tx *gorm.DB) error) error
	// BatchLimit, if positive, is the most orders that the closer is given at once.
	BatchLimit int
}

// Rehearsed is what a rehearsal came to.
type Rehearsed struct {
	Results map[string]Result
	// Reports are those of the transactions that closed or failed an order, in the order of their commits.
	Reports []Report
}

// Run gives each order one attempt, and returns when all are dealt with. An
// order whose row stays busy is handed back.
func (r Rehearsal) Run(ctx context.Context, keys []string) Rehearsed {
	rehearsed := Rehearsed{Results: map[string]Result{}}
	var mu sync.Mutex
	var unfinished sync.WaitGroup
	c := New(Config{
		Database:    &rehearsalDatabase{run: r.Transact},
		Shop:        r.Shop,
		Events:      new(relay.Writer),
		MaxAttempts: 1,
		Log:         slog.New(slog.DiscardHandler),
		Report: func(report Report) {
			mu.Lock()
			defer mu.Unlock()
			rehearsed.Reports = append(rehearsed.Reports, report)
		},
	})
	c.rehearsing = true
	c.failedParts.maxWorkers = 1
	defer c.abort()
	defer context.AfterFunc(ctx, c.abort)()
	request := &Request{Urgent: true, Done: func(key string, result Result) {
		defer unfinished.Done()
		mu.Lock()
		defer mu.Unlock()
		rehearsed.Results[key] = result
	}}
	var alarms []timers.Alarm
	for i, key := range keys {
		alarms = append(alarms, timers.Alarm{Key: key})
		if len(alarms) == r.BatchLimit || i == len(keys)-1 {
			unfinished.Add(len(alarms))
			// Only a closer that is draining refuses urgent keys.
			_ = c.Submit(ctx, request, alarms)
			unfinished.Wait()
			alarms = nil
		}
	}
	return rehearsed
}

type rehearsalDatabase struct {
	mu  sync.Mutex
	run func(ctx context.Context, work func(tx *gorm.DB) error) error
}

func (d *rehearsalDatabase) transact(ctx context.Context, _ *slog.Logger, work func(context.Context, transaction) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.run(ctx, func(tx *gorm.DB) error {
		return work(ctx, transaction{db: tx, timers: dueTimers{}, setLimits: func(limits) {}})
	})
}

func (*rehearsalDatabase) isUp(context.Context) bool { return true }

// A rehearsal makes no calls.
func (*rehearsalDatabase) rates() *ratelimit.Limiter { return nil }

// dueTimers is a timerStore in which every key has a timer that is due, and which keeps no change.
type dueTimers struct{}

func (dueTimers) LockDue(_ context.Context, keys []string) ([]*timers.Timer, error) {
	now := time.Now()
	due := make([]*timers.Timer, len(keys))
	for i, key := range keys {
		due[i] = &timers.Timer{Key: key, State: timers.Waiting, Deadline: now, ReadAt: now}
	}
	return due, nil
}

func (dueTimers) Read(context.Context, ...string) ([]*timers.Timer, error)            { return nil, nil }
func (dueTimers) Finish(context.Context, timers.Move, []string, string, string) error { return nil }
func (dueTimers) Save(context.Context, ...*timers.Timer) error                        { return nil }
func (dueTimers) Record(context.Context, ...timers.Entry) error                       { return nil }
func (dueTimers) AwaitingClose(context.Context, []string) ([]string, error)           { return nil, nil }
func (dueTimers) refundClosed(context.Context, []string) error                        { return nil }
func (dueTimers) LetsClose(context.Context, *timers.Timer, string) (bool, error)      { return false, nil }
func (dueTimers) leaveToPerson(context.Context, []timers.Payment) error               { return nil }
func (dueTimers) LastFoundPayment(context.Context, string) (string, error)            { return "", nil }
func (dueTimers) FarthestLook(context.Context) (time.Time, error)                     { return time.Time{}, nil }
func (dueTimers) TakeTurn(context.Context) error                                      { return nil }

func (dueTimers) AddMismatches(context.Context, ...timers.Mismatch) ([]timers.Mismatch, error) {
	return nil, nil
}

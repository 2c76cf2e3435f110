// Package operator is what the command line, the HTTP API, the dashboard and
// the metrics know of a scope's orders, and what they can do to them.
package operator

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/semaphore"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// maxWriters leaves half of the binary's pool to the closer, however many requests wait for locks.
	maxWriters = 12
	// contentionPatience is how long a transaction is tried again after deadlocks and lock timeouts.
	contentionPatience = 5 * time.Second
)

// Operator serves one scope. It is safe for concurrent use.
type Operator struct {
	// Action is what happens to an order at its deadline, such as "confirmed", if the timeout is not about payment.
	// Explanations then do not speak of buyers or stock. Set it before the first call.
	Action string

	db       *gorm.DB
	store    timers.Store
	producer *producer.Producer
	writers  *semaphore.Weighted

	status   *cached[Status]
	upcoming *cached[Upcoming]
	activity *cached[Activity]
}

// New returns an operator for the scope that the producer serves. It starts nothing.
func New(db *gorm.DB, scope string, p *producer.Producer) *Operator {
	o := &Operator{db: db, store: timers.Store{Conn: dbconn.Of(db), Scope: scope}, producer: p, writers: semaphore.NewWeighted(maxWriters)}
	o.status = newCached(func(ctx context.Context, _ Status) (Status, error) { return o.Count(ctx, CountLimit) })
	o.upcoming = newCached(func(ctx context.Context, _ Upcoming) (Upcoming, error) { return o.readUpcoming(ctx) })
	o.activity = newCached(o.readActivity)
	return o
}

// Scope is the scope that the operator serves.
func (o *Operator) Scope() string { return o.store.Scope }

func (o *Operator) storeIn(tx *gorm.DB) timers.Store {
	return timers.Store{Conn: dbconn.Of(tx), Scope: o.store.Scope}
}

// transact runs work in a transaction, and again if it loses to another.
func (o *Operator) transact[T any](ctx context.Context, work func(tx *gorm.DB) (T, error)) (result T, err error) {
	if err := o.writers.Acquire(ctx, 1); err != nil {
		return result, err
	}
	defer o.writers.Release(1)
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = 5 * time.Millisecond
	result, err = backoff.Retry(ctx, func() (result T, err error) {
		err = dbconn.Transaction(ctx, o.db, func(tx *gorm.DB) (err error) {
			result, err = work(tx)
			return err
		})
		if err != nil && !dbconn.IsContention(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(contentionPatience))
	return result, backoff.LastError(err)
}

// SetPaused stops or resumes closing on every replica. Payments are taken either way.
func (o *Operator) SetPaused(ctx context.Context, paused bool) error {
	defer o.status.expire()
	return o.store.SetPaused(ctx, paused)
}

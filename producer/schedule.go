package producer

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Option changes the timer that Schedule or Reopen sets.
type Option func(*options)

type options struct {
	delay        time.Duration
	remindBefore time.Duration
}

// After gives this order its own time to pay, from 100 ms to a year.
func After(delay time.Duration) Option {
	return func(o *options) { o.delay = roundUp(delay) }
}

// RemindBefore asks for a reminder event this long before the order's deadline.
// Zero asks for none, and an order that has no more time than this to pay gets none.
func RemindBefore(before time.Duration) Option {
	return func(o *options) { o.remindBefore = roundUp(before) }
}

func (p *Client[T]) plan(given []Option) (timers.Plan, error) {
	o := options{delay: p.config.Timeout, remindBefore: p.config.RemindBefore}
	for _, option := range given {
		option(&o)
	}
	if err := timers.CheckDelay("the time to pay", o.delay); err != nil {
		return timers.Plan{}, err
	}
	if o.remindBefore < 0 {
		return timers.Plan{}, fmt.Errorf("%w: the reminder is %s before the deadline; it must not be negative", ErrInvalid, o.remindBefore)
	}
	return timers.Plan{Delay: o.delay, RemindBefore: timers.FittingReminder(o.remindBefore, o.delay)}, nil
}

// Schedule starts the order's timer, with one INSERT in tx. The deadline is
// counted on the database's clock. If tx rolls back there is no timer, and the
// message that was sent for it does nothing.
//
// Repeating it changes nothing. On a finished timer it returns [ErrFinished];
// [Client.Reopen] starts such a timer again.
func (p *Client[T]) Schedule(ctx context.Context, tx T, key string, options ...Option) error {
	return p.call("schedule", tx, key, func(store timers.Store) error {
		plan, err := p.plan(options)
		if err != nil {
			return err
		}
		plan.Armed = p.publishing()
		span := trace.SpanContextFromContext(ctx)
		if span.IsValid() {
			plan.TraceParent = fmt.Sprintf("00-%s-%s-%s", span.TraceID(), span.SpanID(), span.TraceFlags())
		}
		created, err := store.Insert(ctx, key, plan)
		if created && plan.Armed {
			p.publisher.Offer(rabbit.Request{Key: key, In: plan.Delay - plan.RemindBefore})
		}
		return err
	})
}

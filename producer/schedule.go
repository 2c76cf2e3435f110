package producer

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/trace"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Option changes the timer that Schedule or Reopen sets.
type Option func(*options)

type options struct {
	delay  time.Duration
	remind *time.Duration
}

// After gives this order its own time to pay, from 100 ms to a year.
func After(delay time.Duration) Option {
	return func(o *options) { o.delay = roundUp(delay) }
}

// RemindBefore asks for a reminder event this long before the order's deadline. Zero asks for none.
func RemindBefore(before time.Duration) Option {
	before = roundUp(before)
	return func(o *options) { o.remind = &before }
}

func (p *Producer) plan(given []Option) (timers.Plan, error) {
	o := options{delay: p.config.Timeout}
	for _, option := range given {
		option(&o)
	}
	plan := timers.Plan{Delay: o.delay}
	if err := timers.CheckDelay("the time to pay", o.delay); err != nil {
		return plan, err
	}
	if o.remind != nil {
		plan.RemindBefore = *o.remind
	} else if p.config.RemindBefore < o.delay {
		plan.RemindBefore = p.config.RemindBefore
	}
	return plan, checkReminder("the reminder", plan.RemindBefore, plan.Delay)
}

func checkReminder(what string, before, delay time.Duration) error {
	if before < 0 || before >= delay {
		return fmt.Errorf("%w: %s is %s before the deadline; it must be from 0 to less than the %s to pay", ErrInvalid, what, before, delay)
	}
	return nil
}

// Schedule starts the order's timer, with one INSERT in tx. The deadline is
// counted on the database's clock. If tx rolls back there is no timer, and the
// message that was sent for it does nothing.
//
// Repeating it changes nothing. On a finished timer it returns [ErrFinished].
func (p *Producer) Schedule(ctx context.Context, tx *gorm.DB, key string, options ...Option) error {
	return p.call("schedule", tx, key, func(store timers.Store) error {
		plan, err := p.plan(options)
		if err != nil {
			return err
		}
		plan.Armed = p.publishing()
		if span := trace.SpanContextFromContext(ctx); span.IsValid() {
			plan.TraceParent = fmt.Sprintf("00-%s-%s-%s", span.TraceID(), span.SpanID(), span.TraceFlags())
		}
		created, err := store.Insert(ctx, key, plan)
		if created && plan.Armed {
			p.publisher.Offer(rabbit.Request{Alarm: timers.Alarm{Key: key, In: plan.Delay - plan.RemindBefore}})
		}
		return err
	})
}

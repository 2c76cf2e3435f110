package operator

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// change makes a change, and returns the order as it is committed.
func (o *Operator) change(ctx context.Context, key string, work func(tx *gorm.DB) error) (Order, error) {
	return o.transact(ctx, func(tx *gorm.DB) (Order, error) {
		if err := work(tx); err != nil {
			return Order{}, err
		}
		return o.readOrder(ctx, o.storeIn(tx), key)
	})
}

// Plan is the timer that Schedule or Reopen sets. What is nil comes from the settings.
type Plan struct {
	After        *time.Duration
	RemindBefore *time.Duration
}

func (p Plan) options() (options []producer.Option) {
	if p.After != nil {
		options = append(options, producer.After(*p.After))
	}
	if p.RemindBefore != nil {
		options = append(options, producer.RemindBefore(*p.RemindBefore))
	}
	return options
}

// Schedule is [producer.Producer.Schedule] in a transaction of its own.
func (o *Operator) Schedule(ctx context.Context, key string, plan Plan) (Order, error) {
	return o.change(ctx, key, func(tx *gorm.DB) error { return o.producer.Schedule(ctx, tx, key, plan.options()...) })
}

// Reopen is [producer.Producer.Reopen] in a transaction of its own.
func (o *Operator) Reopen(ctx context.Context, key string, plan Plan) (Order, error) {
	return o.change(ctx, key, func(tx *gorm.DB) error { return o.producer.Reopen(ctx, tx, key, plan.options()...) })
}

// Reschedule moves the deadline to at, or to a time from now on the database's clock. Exactly one must be given.
func (o *Operator) Reschedule(ctx context.Context, key string, at *time.Time, after *time.Duration) (Order, error) {
	if (at == nil) == (after == nil) {
		return Order{}, fmt.Errorf("%w: give either deadline or after", timers.ErrInvalid)
	}
	return o.change(ctx, key, func(tx *gorm.DB) error {
		if at != nil {
			return o.producer.Reschedule(ctx, tx, key, *at)
		}
		now, err := o.storeIn(tx).Now(ctx)
		if err != nil {
			return err
		}
		return o.producer.Reschedule(ctx, tx, key, now.Add(*after))
	})
}

// Cancel is [producer.Producer.Cancel] in a transaction of its own.
func (o *Operator) Cancel(ctx context.Context, key string) (Order, error) {
	return o.change(ctx, key, func(tx *gorm.DB) error { return o.producer.Cancel(ctx, tx, key) })
}

// Forget is [producer.Producer.Forget] in a transaction of its own.
func (o *Operator) Forget(ctx context.Context, key string) (Order, error) {
	return o.change(ctx, key, func(tx *gorm.DB) error { return o.producer.Forget(ctx, tx, key) })
}

package operator

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// retryStep is how many parked orders one transaction sends back.
const retryStep = 1000

// Retry gives a parked order's close a fresh set of attempts.
func (o *Operator) Retry(ctx context.Context, key string) (Order, error) {
	if err := timers.CheckKey(key); err != nil {
		return Order{}, err
	}
	defer o.status.expire()
	return o.change(ctx, key, func(tx *gorm.DB) error {
		timer, err := o.storeIn(tx).Lock(ctx, key)
		if err == nil {
			err = retry(ctx, o.storeIn(tx), timer)
		}
		if err != nil {
			return fmt.Errorf("retry %q: %w", key, err)
		}
		return nil
	})
}

// RetryAll retries every order that is parked now, and returns how many. It leaves those whose
// timers were born overdue, because whoever has fixed a failing close has not agreed to close them.
func (o *Operator) RetryAll(ctx context.Context) (int, error) { return o.retryParked(ctx, false) }

// RetryBornOverdue has every order closed that is parked because its timer was born overdue, and returns how many.
func (o *Operator) RetryBornOverdue(ctx context.Context) (int, error) {
	return o.retryParked(ctx, true)
}

func (o *Operator) retryParked(ctx context.Context, unconfirmed bool) (retried int, err error) {
	defer o.status.expire()
	began, err := o.store.Now(ctx)
	if err != nil {
		return 0, err
	}
	for {
		// An order that is parked again meanwhile is left, or this might never end.
		keys, err := o.store.ParkedBy(ctx, began, unconfirmed, retryStep)
		if err != nil || len(keys) == 0 {
			return retried, err
		}
		n, err := o.transact(ctx, func(tx *gorm.DB) (int, error) {
			locked, err := o.storeIn(tx).LockParked(ctx, keys)
			if err != nil {
				return 0, err
			}
			return len(locked), retry(ctx, o.storeIn(tx), locked...)
		})
		if err != nil {
			return retried, err
		}
		retried += n
	}
}

func retry(ctx context.Context, store timers.Store, locked ...*timers.Timer) error {
	history := make([]timers.Entry, len(locked))
	for i, timer := range locked {
		if err := timer.Apply(timers.Retry); err != nil {
			return err
		}
		history[i] = timers.Entry{Key: timer.Key, What: timers.WasRetried}
	}
	if err := store.Save(ctx, locked...); err != nil {
		return err
	}
	return store.Record(ctx, history...)
}

package producer

import (
	"context"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/ledger"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// change locks the timer and saves what edit makes of it, with the history that edit returns.
//
// It publishes nothing: a message could arrive before the commit and see the
// old deadline. The move leaves the timer without an alarm, for a consumer to set.
func (p *Client[T]) change(ctx context.Context, move timers.Move, tx T, key string, edit func(*timers.Timer) ([]timers.Entry, error)) error {
	return p.callOnPrimary(ctx, string(move), tx, key, func(store timers.Store) error {
		timer, err := store.Lock(ctx, key)
		if err != nil {
			return err
		}
		before := *timer
		history, err := edit(timer)
		if err != nil || *timer == before {
			return err
		}
		if move == timers.Reopen {
			if err := ledger.EndSale(ctx, store, &before); err != nil {
				return err
			}
		}
		if err := store.Save(ctx, timer); err != nil {
			return err
		}
		return store.Record(ctx, history...)
	})
}

func newDeadline(timer *timers.Timer, what timers.HistoryKind) timers.Entry {
	return timers.Entry{Key: timer.Key, What: what, Detail: timer.Deadline.Format(time.RFC3339Nano)}
}

// Reschedule moves the deadline, later or earlier, and an unsent reminder with
// it. A deadline in the past closes the order at once. It returns [ErrClosing]
// once the close has begun and [ErrFinished] after it. It also restarts a timer
// that was parked because it was long overdue when it was made.
func (p *Client[T]) Reschedule(ctx context.Context, tx T, key string, deadline time.Time) error {
	return p.change(ctx, timers.Reschedule, tx, key, func(timer *timers.Timer) ([]timers.Entry, error) {
		if deadline.Sub(timer.ReadAt).Abs() > timers.MaxDelay {
			return nil, fmt.Errorf("%w: the deadline %s is more than a year from now", ErrInvalid, deadline.Format(time.RFC3339))
		}
		timer.Deadline = timers.RoundUp(deadline)
		return []timers.Entry{newDeadline(timer, timers.WasRescheduled)}, timer.Apply(timers.Reschedule)
	})
}

// Cancel is the buyer giving up. From the commit on, Pay says [Refund], and a
// consumer closes the order just as it would at the deadline. Leave the order's
// own row alone: one that is no longer unpaid is not released, and then
// the cancel counts for nothing.
//
// Repeating it changes nothing. If a payment or the deadline won, it returns [ErrFinished].
func (p *Client[T]) Cancel(ctx context.Context, tx T, key string) error {
	return p.change(ctx, timers.Cancel, tx, key, func(timer *timers.Timer) ([]timers.Entry, error) {
		if timer.Cancelled {
			return nil, nil
		}
		return []timers.Entry{{Key: key, What: timers.WasCancelled}}, timer.Apply(timers.Cancel)
	})
}

// Forget stops the timer and releases nothing: the order is the shop's to deal
// with. Repeating it changes nothing. It returns [ErrClosing] after a Cancel,
// and [ErrFinished] if a payment or the close won.
func (p *Client[T]) Forget(ctx context.Context, tx T, key string) error {
	return p.change(ctx, timers.Forget, tx, key, func(timer *timers.Timer) ([]timers.Entry, error) {
		if timer.State == timers.Forgotten {
			return nil, nil
		}
		return nil, timer.Apply(timers.Forget)
	})
}

// Reopen starts a finished timer again with a new deadline, however it finished.
// It serves an order that is put back on sale, and a key that is used again. In
// the same transaction the shop makes the order unpaid, and reserves its stock
// again if that was given back.
//
// A timer that is running, a reopened one included, gives [ErrNotClosed], so that
// stock is not reserved twice. Refunds that were recorded stay due. If the order
// was paid, those payments stay accepted and no longer pay for it.
func (p *Client[T]) Reopen(ctx context.Context, tx T, key string, options ...Option) error {
	return p.change(ctx, timers.Reopen, tx, key, func(timer *timers.Timer) ([]timers.Entry, error) {
		plan, err := p.plan(options)
		if err != nil {
			return nil, err
		}
		ending := timer.Ending()
		timer.Deadline = timers.RoundUp(timer.ReadAt.Add(plan.Delay))
		timer.RemindBefore = plan.RemindBefore
		return []timers.Entry{ending, newDeadline(timer, timers.WasReopened)}, timer.Apply(timers.Reopen)
	})
}

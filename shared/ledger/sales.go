package ledger

import (
	"context"
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// A key that is reopened can be sold more than once. This file keeps the payments of each sale apart.

// EndSale is for a locked timer that is about to be reopened. If its order was paid, those payments no longer count for it.
func EndSale(ctx context.Context, store timers.Store, timer *timers.Timer) error {
	// Most orders that are reopened were closed, and are spared a gap lock.
	if timer.State == timers.Closed {
		return nil
	}
	order := newOrder(timer.Key, timer, timer.ReadAt)
	payments, err := store.LockPayments(ctx, timer.Key)
	if err != nil {
		return err
	}
	order.include(payments...)
	if !order.has(paysAlone) && !order.seenPaid() {
		return nil
	}
	for _, p := range order.payments {
		if p.Taken() {
			p.Reason = timers.EarlierSale
		}
	}
	return Save(ctx, store, order)
}

func paysAlone(p timers.Payment) bool { return p.Counts() && !p.Partial }

// follows reports whether a whole payment came after a part, and so completed it.
func follows(p, part *timers.Payment) bool {
	return paysAlone(*p) && !p.ReceivedAt.Before(part.ReceivedAt)
}

// wasCompleted reports whether a part's order was paid in full before it had a timer.
func (o *Order) wasCompleted(part *timers.Payment) bool {
	return slices.ContainsFunc(o.payments, func(p *timers.Payment) bool { return follows(p, part) })
}

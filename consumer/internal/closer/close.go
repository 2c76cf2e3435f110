package closer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/duty"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// shopperGap lets a checkout that queued behind one large batch finish before the next claims the same rows.
	shopperGap = 8 * time.Millisecond
	// claimGrace lets a checkout that is about to commit do so, which is quicker than a second transaction.
	claimGrace = 4 * time.Millisecond
)

// close has the shop close orders that are locked, overdue and unpaid.
func (p *pass) close(ctx context.Context, closing []*look) error {
	if len(closing) == 0 {
		return nil
	}
	// The timers go first, so that this is not part of the time for which stock
	// is held. Those of the few orders that leave the batch are written back.
	if err := p.finishTimers(ctx, timers.Close, closing, ""); err != nil {
		return err
	}
	if len(closing) >= turnSize {
		farthest, err := p.store.FarthestLook(ctx)
		if err != nil {
			return err
		}
		p.sizer.sight(farthest)
	}
	batch := shop.NewBatch(p.tx, keysOf(closing))
	batch.Quiet = p.sizer.mayWriteAhead(len(closing))
	p.holdBegan = time.Now()
	batch.BeforeClaim = func(ctx context.Context) error {
		if p.tally.hadTurn = p.sizer.needsTurn(len(closing)); p.tally.hadTurn {
			asked := time.Now()
			if err := p.store.TakeTurn(ctx); err != nil {
				return ownError{err}
			}
			if batch.WroteAhead() && time.Since(asked) > shopperGap/4 {
				duty.Sleep(ctx, shopperGap)
			}
		}
		// A batch in a crowded drain gives up at once: that is how it learns of the crowd.
		if closing[0].skips == 0 && (!p.tally.hadTurn || batch.WroteAhead()) {
			batch.Grace = claimGrace
		}
		p.holdBegan = time.Now()
		return nil
	}
	err := p.callShop(func() error { return p.Shop.Close(ctx, batch) })
	if err = cmp.Or(batch.Err(), err); err != nil {
		return err
	}
	p.report.SkippedRows = batch.Skipped
	for _, l := range closing {
		if cause := batch.Left()[l.key]; cause != nil {
			p.leave(l, cause)
			continue
		}
		p.closed = append(p.closed, l)
		if l.timer.Cancelled {
			p.emit(l, outbox.Closed, "cancelled")
		} else {
			p.emit(l, outbox.Closed, "timeout")
		}
	}
	p.tally.closed = len(p.closed)
	return nil
}

// leave deals with an order that the shop left untouched.
func (p *pass) leave(l *look, cause error) {
	var busy shop.BusyError
	switch {
	case errors.As(cause, &busy):
		l.next, l.row = skip, &busy
		p.tally.busy++
	case errors.Is(cause, shop.ErrDeferred):
		l.next = deferred
		p.tally.deferred++
	default:
		p.fail(l, cause)
		p.tally.failed++
		return
	}
	p.changed = append(p.changed, l.timer)
}

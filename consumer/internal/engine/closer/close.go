package closer

import (
	"context"
	"errors"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/claim"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// From turnSize on, batches take turns at the shop's rows, across all replicas.
	// Side by side, two of them would mostly find each other's rows busy.
	turnSize = 32
	// claimGrace lets a checkout that is about to commit do so, which is quicker than a second attempt.
	claimGrace = 4 * time.Millisecond
)

var (
	errNoTurn  = errors.New("another batch keeps the turn")
	errResting = errors.New("the closer rests, so that checkouts have their rows")
)

// close has the shop close orders that are locked, overdue and unpaid.
func (a *attempt) close(ctx context.Context, closing []*task) error {
	if len(closing) == 0 {
		return nil
	}
	// A batch that already has a row that checkouts want must not wait for its turn.
	a.sample.hadTurn = len(closing) >= turnSize && len(a.waitFor) == 0 && a.sizer.turnsWork(time.Now())
	if a.sample.hadTurn {
		farthest, err := a.tx.timers.FarthestLook(ctx)
		if err != nil {
			return err
		}
		a.sizer.noteFarthestLook(farthest, time.Now())
	}
	a.stockLocked = time.Now()
	options := claim.Options{RunAlone: a.takeTurn, WantsLines: a.Events.Wants(outbox.Closed)}
	whileClaimed := limits{total: a.timeLimit(), stall: stallLimit(closing)}
	if len(a.waitFor) > 0 {
		a.tx.setLimits(whileClaimed)
	}
	options.BeforeClaim = func(ctx context.Context) (err error) {
		if a.sample.hadTurn {
			err = a.takeTurn(ctx)
		}
		// Another attempt may have stalled since this one began.
		if err == nil && a.troubles.restLeft(time.Now()) > 0 {
			return ownError{errResting}
		}
		a.tx.setLimits(whileClaimed)
		a.stockLocked = time.Now()
		return err
	}
	if !a.sample.hadTurn && closing[0].busyTries == 0 {
		options.Grace = claimGrace
	}
	orders := claim.NewBatch(a.tx.db, keysOf(closing), options)
	if err := a.callShop(ctx, func() error { return a.Shop.Close(ctx, (*shop.Batch)(orders)) }); err != nil {
		return err
	}
	a.report.SkippedRows = orders.SkippedRows()
	for _, t := range closing {
		a.noteOutcome(t, orders)
	}
	return nil
}

func (a *attempt) takeTurn(ctx context.Context) error {
	// The wait is not the shop's doing, and the lock timeout bounds it.
	a.tx.setLimits(limits{})
	defer a.tx.setLimits(limits{total: a.timeLimit()})
	err := a.tx.timers.TakeTurn(ctx)
	switch {
	case dbconn.IsContention(err):
		return ownError{errNoTurn}
	case err != nil:
		return ownError{err}
	default:
		return nil
	}
}

// noteOutcome deals with an order that the shop has closed, or has left untouched for a cause.
func (a *attempt) noteOutcome(t *task, orders *claim.Batch) {
	cause := orders.WhyLeft(t.key)
	row, busy := errors.AsType[claim.BusyRow](cause)
	switch {
	case cause == nil:
		a.noteClosed(t, orders.Lines(t.key))
	case busy:
		t.next = retryBusy
		t.busyRow = &row
		a.sample.busy++
		a.changed = append(a.changed, t.timer)
	default:
		a.fail(t, cause)
	}
}

func (a *attempt) noteClosed(t *task, released []outbox.Line) {
	t.result.Closed = true
	if event := a.emit(t, outbox.Closed, closeReason(t.timer)); event != nil {
		event.Released = released
	}
}

func closeReason(timer *timers.Timer) string {
	if timer.Cancelled {
		return "cancelled"
	}
	return "timeout"
}

package closer

import (
	"context"
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	causeOnHold      = "the shop has the order on hold"
	causeGone        = "the shop has no such order"
	causeOldCloser   = "it fell due before the take-over, so it is left to the old closer"
	causeNoDeadline  = "the order's row gives no deadline"
	causeUnconfirmed = "its deadline had long passed when its timer was made, as with a wrong clock or time zone"
)

// decide asks the shop about the orders whose timers have work to do. It deals
// with all that Shop.Close is not to close now, and returns the rest.
func (a *attempt) decide(ctx context.Context, due []*task) (closing []*task, err error) {
	asking := slices.DeleteFunc(due, a.decideByTimer)
	if len(asking) == 0 {
		return nil, nil
	}
	a.tx.setLimits(limits{total: a.timeLimit()})
	statuses, err := a.askShop(ctx, asking, a.Shop.Lock)
	if err != nil {
		return nil, err
	}
	for _, t := range asking {
		t.result.Status = statuses[t.key]
	}
	if err := a.noteStrandedMoney(ctx, asking); err != nil {
		return nil, err
	}
	deadlines, err := a.readDeadlines(ctx, asking)
	if err != nil {
		return nil, err
	}
	var unpaid []*task
	for _, t := range asking {
		if deadlines != nil && t.followsRow() && a.followDeadline(t, deadlines[t.key]) {
			continue
		}
		if !a.decideByStatus(t) {
			unpaid = append(unpaid, t)
		}
	}
	closing, err = a.callsFirst(ctx, unpaid)
	if err != nil {
		return nil, err
	}
	return closing, a.describeCalls(ctx, asking)
}

// followsRow reports whether the order's deadline is whatever its row says, and matters now.
func (t *task) followsRow() bool {
	open := t.result.Status == shop.Unpaid || t.result.Status == shop.OnHold
	return open && t.timer.Discovered && !t.timer.Cancelled
}

// readDeadlines returns nil if the timers' own deadlines stand.
func (a *attempt) readDeadlines(ctx context.Context, tasks []*task) (map[string]time.Time, error) {
	var following []*task
	for _, t := range tasks {
		if t.followsRow() {
			following = append(following, t)
		}
	}
	reader, reads := a.Shop.(shop.DeadlineReader)
	if !reads || len(following) == 0 {
		return nil, nil
	}
	return a.askShop(ctx, following, reader.Deadlines)
}

// followDeadline gives the timer the row's deadline, which is zero for never. It reports whether that means "not now".
func (a *attempt) followDeadline(t *task, deadline time.Time) bool {
	timer := t.timer
	if deadline.IsZero() || deadline.Sub(timer.ReadAt) > timers.MaxDelay {
		a.end(t, timers.End, causeNoDeadline)
		return true
	}
	if !deadline.After(timer.Deadline) || !deadline.After(timer.ReadAt) {
		return false
	}
	timer.FollowDeadline(deadline)
	a.note(t, timers.WasRescheduled, timer.Deadline.Format(time.RFC3339Nano))
	a.postpone(t, timer.FirstLook().Sub(timer.ReadAt))
	return true
}

// decideByStatus deals with an order that is not both unpaid and due, and reports whether it did.
func (a *attempt) decideByStatus(t *task) bool {
	switch status := t.result.Status; {
	case status == shop.Busy:
		t.next = retryBusy
	case status == shop.Paid:
		a.end(t, timers.EndPaid, "")
	case !t.timer.Overdue():
		a.remind(t, status)
	case status == shop.OnHold:
		a.putOff(t, causeOnHold, onHoldDelay(t.timer.ReadAt.Sub(t.timer.Deadline)))
	case a.mayBeOurCancel(t, status):
		a.confirmCancel(t, status)
	case status == shop.Gone:
		a.Log.Warn("a timer names no order, so it ends", "key", t.key)
		a.end(t, timers.End, causeGone)
	case status != shop.Unpaid:
		a.end(t, timers.End, "")
	case t.timer.Deadline.Before(a.TakeOverFrom) && !t.timer.Cancelled:
		a.putOff(t, causeOldCloser, onHoldDelay(t.timer.ReadAt.Sub(t.timer.Deadline)))
	case t.timer.Unconfirmed:
		a.park(t, causeUnconfirmed)
	default:
		return false
	}
	return true
}

// decideByTimer deals with a task for which the shop need not be asked, and reports whether it did.
func (a *attempt) decideByTimer(t *task) bool {
	timer := t.timer
	switch {
	case t.trouble != nil && t.trouble.kind == blocked && timer.Overdue():
		a.putOff(t, t.trouble.cause.Error(), blockedDelay(timer.ReadAt.Sub(timer.Deadline)))
	case t.trouble != nil && t.trouble.kind == blocked:
		a.postpone(t, min(shortestPutOff, timer.Deadline.Sub(timer.ReadAt)))
	case t.trouble != nil && timer.Overdue():
		a.fail(t, t.trouble.cause)
	case t.trouble != nil:
		a.note(t, timers.WasFailed, "no reminder: "+t.trouble.cause.Error())
		timer.RemindBefore = 0
		a.postpone(t, timer.Deadline.Sub(timer.ReadAt))
	case timer.FirstLook().After(timer.ReadAt):
		// The deadline was moved with plain SQL, which leaves the old alarm in place.
		a.postpone(t, timer.FirstLook().Sub(timer.ReadAt))
	default:
		return false
	}
	return true
}

func (a *attempt) remind(t *task, status shop.Status) {
	if status == shop.Unpaid || status == shop.OnHold {
		a.note(t, timers.WasReminded, "")
		a.emit(t, outbox.Reminder, "")
	}
	t.timer.RemindBefore = 0
	a.postpone(t, t.timer.Deadline.Sub(t.timer.ReadAt))
}

// putOff postpones the close for a reason, which goes into the history when it is new.
func (a *attempt) putOff(t *task, cause string, delay time.Duration) {
	if t.timer.Cause != cause {
		a.note(t, timers.WasPutOff, cause)
	}
	t.timer.Cause = cause
	a.postpone(t, delay)
}

// fail records that the order's own close went wrong.
func (a *attempt) fail(t *task, cause error) {
	a.report.Failed++
	t.result.Failure = cause
	t.timer.Failures++
	if t.timer.Failures >= a.MaxAttempts {
		a.park(t, cause.Error())
		return
	}
	t.timer.Cause = cause.Error()
	a.note(t, timers.WasFailed, cause.Error())
	a.postpone(t, backOff(a.RetryDelay, t.timer.Failures, longestRetry)+a.retries.extraWait(time.Now()))
}

func (a *attempt) park(t *task, cause string) {
	a.move(t, timers.Park)
	t.timer.Cause = cause
	t.next = finish
	a.changed = append(a.changed, t.timer)
	a.report.Parked++
	a.note(t, timers.WasParked, cause)
	a.emit(t, outbox.Parked, cause)
}

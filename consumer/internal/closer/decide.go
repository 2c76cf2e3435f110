package closer

import (
	"context"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	longestRetry = time.Minute
	// An order on hold is looked at less often the longer it has been overdue.
	shortestHold, longestHold = time.Second, 5 * time.Minute

	causeOnHold = "the shop has the order on hold"
	causeGone   = "the shop has no such order"
)

// decide asks the shop about the orders whose timers have work to do, deals
// with all that will not be closed now, and returns the rest.
func (p *pass) decide(ctx context.Context, due []*look) (closing []*look, err error) {
	var asking []*look
	for _, l := range due {
		switch timer := l.timer; {
		case !timer.Overdue() && (timer.FirstLook().After(timer.ReadAt) || l.failure != nil):
			// Its deadline was moved with plain SQL, or its reminder cannot be checked.
			if l.failure != nil {
				p.note(l, timers.WasFailed, "no reminder: "+l.failure.Error())
				timer.RemindBefore = 0
			}
			p.postpone(l, timer.FirstLook().Sub(timer.ReadAt))
		case l.failure != nil:
			p.fail(l, l.failure)
		default:
			asking = append(asking, l)
		}
	}
	if len(asking) == 0 {
		return nil, nil
	}
	var statuses map[string]shop.Status
	err = p.callShop(func() (err error) {
		statuses, err = p.Shop.Lock(ctx, p.tx, keysOf(asking))
		return err
	})
	if err != nil {
		return nil, err
	}
	var settled, gone []*look
	for _, l := range asking {
		switch status := statuses[l.key]; {
		case status == shop.Busy:
			l.next = skip
		case !l.timer.Overdue():
			p.remind(l, status == shop.Unpaid || status == shop.OnHold)
		case status == shop.OnHold:
			p.putOff(l, causeOnHold, min(max(l.timer.ReadAt.Sub(l.timer.Deadline)/4, shortestHold), longestHold))
		case status == shop.Gone:
			p.Log.Warn("a timer names no order, so it ends", "key", l.key)
			gone = append(gone, l)
		case status != shop.Unpaid:
			settled = append(settled, l)
		default:
			cleared, err := p.clearWithGateway(ctx, l)
			if err != nil {
				return nil, err
			}
			if cleared {
				closing = append(closing, l)
			}
		}
	}
	if err := p.finishTimers(ctx, timers.End, settled, ""); err != nil {
		return nil, err
	}
	return closing, p.finishTimers(ctx, timers.End, gone, causeGone)
}

func (p *pass) finishTimers(ctx context.Context, move timers.Move, looks []*look, cause string) error {
	byTrigger := map[string][]string{}
	for _, l := range looks {
		byTrigger[l.request.Trigger] = append(byTrigger[l.request.Trigger], l.key)
	}
	for trigger, keys := range byTrigger {
		if err := p.store.Finish(ctx, move, keys, trigger, cause); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) remind(l *look, unpaid bool) {
	if unpaid {
		p.note(l, timers.WasReminded, "")
		p.emit(l, outbox.Reminder, "")
	}
	l.timer.RemindBefore = 0
	p.postpone(l, l.timer.Deadline.Sub(l.timer.ReadAt))
}

// postpone saves the timer with its next look some time away.
func (p *pass) postpone(l *look, d time.Duration) {
	l.timer.LookIn(d)
	p.changed = append(p.changed, l.timer)
	p.wait(l)
}

// putOff postpones the close for a reason, which goes into the history when it is new.
func (p *pass) putOff(l *look, cause string, d time.Duration) {
	if l.timer.Cause != cause {
		p.note(l, timers.WasPutOff, cause)
	}
	l.timer.Cause = cause
	p.postpone(l, d)
}

// fail records that the order's own close went wrong.
func (p *pass) fail(l *look, cause error) {
	p.report.Failed++
	if l.timer.Failures++; l.timer.Failures >= p.MaxAttempts {
		p.park(l, cause.Error())
		return
	}
	l.timer.Cause = cause.Error()
	p.note(l, timers.WasFailed, cause.Error())
	p.postpone(l, backOff(p.RetryDelay, l.timer.Failures, longestRetry))
}

func (p *pass) park(l *look, cause string) {
	p.move(l, timers.Park)
	l.timer.Cause, l.next = cause, done
	p.changed = append(p.changed, l.timer)
	p.report.Parked++
	p.note(l, timers.WasParked, cause)
	p.emit(l, outbox.Parked, cause)
}

// move makes a move that the closer has already found to be allowed.
func (p *pass) move(l *look, move timers.Move) {
	if err := l.timer.Apply(move); err != nil {
		p.Log.Error("the closer tried a move that is not allowed", "key", l.key, "move", move, "error", err)
	}
}

// backOff is first after one try, and doubles with each further one.
func backOff(first time.Duration, tries int, longest time.Duration) time.Duration {
	return max(first, min(first<<min(tries-1, 16), longest))
}

func (p *pass) note(l *look, what timers.Happening, detail string) {
	p.history = append(p.history, timers.Entry{Key: l.key, What: what, Trigger: l.request.Trigger, Detail: detail})
}

func (p *pass) emit(l *look, kind outbox.Type, reason string) {
	if !p.Events.Wants(kind) {
		return
	}
	event := outbox.New(kind, p.Scope, l.key, l.timer.ReadAt)
	event.Deadline, event.Reason, event.Trigger = l.timer.Deadline, reason, l.request.Trigger
	if kind == outbox.PaymentFound {
		event.PaymentID = l.answer.PaymentID
	}
	p.events = append(p.events, event)
}

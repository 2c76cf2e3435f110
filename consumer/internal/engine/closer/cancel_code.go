package closer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	causeLater    = "the shop's cancel code says: later"
	causeSaidPaid = "the shop's cancel code says that the order is paid"
)

var errStillUnpaid = errors.New("the shop's cancel code answered closed, but the order's row is still unpaid")

// CancelConfig is the shop's own cancel code, if Code is not nil, and the bounds on calling it.
type CancelConfig struct {
	Code        shop.CancelCode
	Timeout     time.Duration
	Concurrency int
	// Unchecked says that the shop has no row that we can read, so the code's answer is all there is.
	Unchecked bool
}

// callCancelCode runs outside any transaction.
func (c *Closer) callCancelCode(order shop.TradeRequest) (result shop.CancelResult, err error) {
	request := shop.CancelRequest{Key: order.Key, Scope: order.Scope, Deadline: order.Deadline, Reason: order.Reason, Order: order.Order}
	err = c.withinRate(shop.Rate{Name: "cancel-code"}, func() (err error) {
		result, err = callWithin(c.ctx, c.Log, c.Cancel.Timeout, func(ctx context.Context) (shop.CancelResult, error) {
			return c.Cancel.Code.CancelOrder(ctx, request)
		})
		return err
	})
	if err == nil && result != shop.CancelClosed && result != shop.CancelPaid && result != shop.CancelLater {
		err = fmt.Errorf("the result %.40q is not closed, paid or later", result)
	}
	return result, err
}

func (a *answer) calledCancelCode() bool { return a.cancelled != "" || a.cancelErr != nil }

// mayBeOurCancel reports whether an order that is no longer unpaid may have been closed by our own call.
func (a *attempt) mayBeOurCancel(t *task, status shop.Status) bool {
	// A payment that is accepted and rejected during the call leaves the timer waiting again.
	justCalled := t.answer != nil && t.answer.calledCancelCode()
	if a.Cancel.Code == nil || t.timer.State == timers.Waiting && !justCalled {
		return false
	}
	// Some shops delete an order when they cancel it.
	deleted := status == shop.Gone && t.hasAnswer() && t.answer.cancelled == shop.CancelClosed
	return status == shop.Settled || deleted
}

// confirmCancel finds out whether our call closed such an order. If the answer
// was lost, as in a crash, the code is called again, so that the event is not lost with it.
func (a *attempt) confirmCancel(t *task, status shop.Status) {
	switch {
	case a.waitIfRefused(t):
	case t.hasAnswer() && t.answer.calledCancelCode():
		a.takeCancelAnswer(t, status)
	default:
		a.planCall(t, shop.OrderTrade{}, true)
	}
}

// takeCancelAnswer weighs the answer against what the order's row says now.
func (a *attempt) takeCancelAnswer(t *task, status shop.Status) {
	overdue := t.timer.ReadAt.Sub(t.timer.Deadline)
	switch answer := t.answer; {
	case answer.cancelErr != nil:
		a.afterCancelFailed(t, fmt.Errorf("the shop's cancel code gave no clear answer: %w", answer.cancelErr))
	case answer.cancelled == shop.CancelPaid:
		a.end(t, timers.EndPaid, causeSaidPaid)
	case answer.cancelled == shop.CancelLater && status == shop.Unpaid:
		a.putOff(t, causeLater, onHoldDelay(overdue))
	case answer.cancelled == shop.CancelLater:
		a.end(t, timers.End, "")
	case status == shop.Unpaid && !a.Cancel.Unchecked:
		a.fail(t, errStillUnpaid)
	default:
		a.end(t, timers.Close, "")
		a.noteClosed(t, nil)
	}
}

// afterCancelFailed uses up an attempt only if other orders close meanwhile. Otherwise the shop's service is down.
func (a *attempt) afterCancelFailed(t *task, cause error) {
	now := time.Now()
	a.troubles.noteFailed([]*task{t}, cause, true, now)
	if a.troubles.judge(t.key, true, now) == failed {
		a.fail(t, cause)
		return
	}
	a.putOff(t, cause.Error(), blockedDelay(t.timer.ReadAt.Sub(t.timer.Deadline)))
}

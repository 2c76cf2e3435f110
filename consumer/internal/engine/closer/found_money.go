package closer

import (
	"context"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// This file keeps track of a payment that the gateway has and the shop has not reported, however the order's row changes.

// earlierTrade stands for a trade that the order's row no longer names.
var earlierTrade = shop.OrderTrade{Reference: "an earlier trade"}

// heldCause names the trade too, so that a later look can tell whether the row still names the same one.
func heldCause(paymentID string, trade shop.OrderTrade) string {
	if name := strings.TrimSpace(trade.Provider + " " + trade.Reference); name != "" {
		paymentID += " (" + name + ")"
	}
	return "the gateway has payment " + paymentID + ", which the shop has yet to pass to Pay"
}

// holdForPayment holds the order and tells the shop, unless the payment is no reason to keep it open. It reports whether it did.
func (a *attempt) holdForPayment(ctx context.Context, t *task, paymentID string, trade shop.OrderTrade) (bool, error) {
	letsClose, err := a.tx.timers.LetsClose(ctx, t.timer, paymentID)
	if err != nil || letsClose {
		return false, err
	}
	cause := heldCause(paymentID, trade)
	if t.timer.State != timers.Held {
		t.timer.Asks = 0
	}
	if !t.timer.IsHeldBecause(cause) {
		a.note(t, timers.WasFoundPaid, paymentID)
	}
	a.move(t, timers.Hold)
	t.timer.Cause = cause
	if event := a.emit(t, outbox.PaymentFound, ""); event != nil {
		event.PaymentID = paymentID
	}
	t.timer.Asks++
	a.retellLater(t)
	return true, nil
}

// answeredPaid reports whether the gateway has just said that it has the order's money.
func (t *task) answeredPaid() bool {
	return t.hasAnswer() && t.answer.tradeErr == nil && t.answer.trade.Result == shop.TradePaid
}

// foundPayment returns the id of the payment that the gateway is known to have, or "".
func (a *attempt) foundPayment(ctx context.Context, t *task) (string, error) {
	switch {
	case t.answeredPaid():
		return t.answer.trade.PaymentID, nil
	case t.timer.State == timers.Held:
		return a.tx.timers.LastFoundPayment(ctx, t.key)
	default:
		return "", nil
	}
}

// holdForEarlierTrade reports whether it has held the order for money in a trade that the row no longer names.
// A buyer who sees the order still unpaid opens a new trade, and the gateway would close that one without a word.
func (a *attempt) holdForEarlierTrade(ctx context.Context, t *task, row shop.OrderTrade) (bool, error) {
	if t.answeredPaid() && t.answer.row == row {
		return false, nil
	}
	paymentID, err := a.foundPayment(ctx, t)
	if err != nil || paymentID == "" || t.timer.IsHeldBecause(heldCause(paymentID, row)) {
		return false, err
	}
	return a.holdForPayment(ctx, t, paymentID, earlierTrade)
}

// noteStrandedMoney finds the money of orders that the shop has closed or deleted itself, since their timers end now.
func (a *attempt) noteStrandedMoney(ctx context.Context, tasks []*task) error {
	teller, canTell := a.Shop.(shop.PaidTeller)
	for _, t := range tasks {
		// A shop that cannot tell paid from closed has most likely taken the payment.
		isClosed := t.result.Status == shop.Settled && canTell && teller.TellsPaid()
		if !isClosed && t.result.Status != shop.Gone {
			continue
		}
		paymentID, err := a.foundPayment(ctx, t)
		if err != nil {
			return err
		}
		if paymentID != "" {
			a.stranded = append(a.stranded, timers.Payment{Key: t.key, ID: paymentID})
		}
	}
	return nil
}

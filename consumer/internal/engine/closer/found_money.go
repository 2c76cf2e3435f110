package closer

import (
	"context"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// This file is about a payment that the gateway has received and the shop has not reported.
// We must not forget that payment, even if the shop changes the order's row.

// earlierTrade stands for a trade that the order's row no longer names.
var earlierTrade = shop.OrderTrade{Reference: "an earlier trade"}

// heldCause is the cause that is stored with a held timer. It includes the trade,
// so that the next look can tell whether the order's row now has a different trade.
func heldCause(paymentID string, trade shop.OrderTrade) string {
	if name := strings.TrimSpace(trade.Provider + " " + trade.Reference); name != "" {
		paymentID += " (" + name + ")"
	}
	return "the gateway has payment " + paymentID + ", which the shop has yet to pass to Pay"
}

// holdForPayment keeps the order open, tells the shop about the payment, and returns true.
// It returns false if the order may close in spite of the payment, for example because that is already a refund.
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

// holdForEarlierTrade holds the order if the gateway found a payment and the row now has a different trade.
// It returns true if it did. A buyer who has paid, but still sees an unpaid order, may open a new trade.
// If we asked only about that trade, the gateway would answer "closed", and we would close a paid order.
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

// noteStrandedMoney collects the found payments of orders that the shop has closed or deleted itself.
// Their timers end now, so a person must decide about these payments.
func (a *attempt) noteStrandedMoney(ctx context.Context, tasks []*task) error {
	teller, canTell := a.Shop.(shop.PaidTeller)
	for _, t := range tasks {
		// Without order.paid, a paid order is also Settled. Then the shop has probably taken the payment.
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

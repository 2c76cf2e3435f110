package ledger

import (
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// This file has the calls by which a shop or a person changes what a payment came to.

// Reject makes a payment a refund that is due, unless it is a refund already or has bounced.
func (o *Order) Reject(news News) {
	p := o.receive(news)
	if p.Outcome == timers.Refund || p.Outcome == timers.Reversed {
		p.Mismatch = ""
		return
	}
	wasAccepted := p.Outcome == timers.Accepted && p.Counts()
	o.owe(p, timers.ReasonRejected)
	o.note(timers.PaymentRejected, p)
	if wasAccepted && o.timerIs(timers.Paid) {
		o.runAgainWithout(p, timers.Reject)
	}
}

// Keep accepts a payment after all.
func (o *Order) Keep(id string) error {
	p := o.find(id)
	switch {
	case p == nil:
		return timers.ErrNoPayment
	case p.Outcome == timers.Reversed:
		return timers.ErrReversed
	case p.RefundSettled():
		return settledError(p)
	case p.Outcome == timers.Accepted:
		p.Mismatch = ""
		return nil
	case p.Partial && o.timerIs(timers.Closed):
		return fmt.Errorf("%w: a part does not pay a closed order; reopen it, or keep its last payment first", timers.ErrFinished)
	default:
		o.keep(p)
		return nil
	}
}

func (o *Order) keep(p *timers.Payment) {
	o.accept(p)
	o.note(timers.PaymentKept, p)
	// The shop has vouched for the order, so its key needs no check.
	p.Unchecked = false
}

// Reverse records that a payment has bounced, so that nothing is owed for it.
func (o *Order) Reverse(id string) error {
	p := o.find(id)
	switch {
	case p == nil:
		return timers.ErrNoPayment
	case p.Outcome == timers.Reversed:
		p.Mismatch = ""
		return nil
	case p.RefundSettled():
		return settledError(p)
	case p.RefundDue():
		o.withdrawRefund(p, reasonReversed)
	}
	counted := p.Counts() || isNew(p)
	o.decide(p, timers.Reversed)
	o.note(timers.PaymentReversed, p)
	o.askGatewayAgain()
	if counted {
		o.runAgainWithout(p, timers.Reverse)
	}
	return nil
}

// runAgainWithout restarts the timer of an order that has lost one of its payments, unless another still pays for it.
func (o *Order) runAgainWithout(lost *timers.Payment, move timers.Move) {
	if !lost.Partial && o.has(paysAlone) {
		return
	}
	// The payment that completed the sum no longer does, so it too is owed back if the order closes.
	// It may have been reported before the part, but then it has stopped the timer.
	for _, p := range o.payments {
		if follows(p, lost) || paysAlone(*p) && o.timerIs(timers.Paid) {
			p.Partial = true
		}
	}
	o.move(move)
}

// Settle records that a refund has been paid back. It returns when that was, and whether it was known before.
func (o *Order) Settle(id string) (at time.Time, already bool, err error) {
	p := o.find(id)
	switch {
	case p != nil && p.Outcome == timers.Undecided && p.Reason == timers.ReasonCancelled:
		// Pay has told the shop that this is a refund, and the shop has not waited for the close.
		o.decide(p, timers.Refund)
		p.Reason = timers.ReasonCancelled
		return p.SettledAt, false, nil
	case p == nil || p.Outcome != timers.Refund:
		return time.Time{}, false, timers.ErrNoRefund
	case p.RefundSettled():
		return p.SettledAt, true, nil
	default:
		p.SettledAt = o.now
		return p.SettledAt, false, nil
	}
}

func settledError(p *timers.Payment) error {
	return fmt.Errorf("%w, at %s", timers.ErrRefundSettled, p.SettledAt.Format(time.RFC3339))
}

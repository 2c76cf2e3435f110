package ledger

import (
	"time"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Stance is what the shop has done about a payment when it tells us of it.
type Stance int

// The stances.
const (
	// Asking means that the shop has not touched the order, and will go by the answer. This is Pay.
	Asking Stance = iota
	// NotApplied means that the shop's UPDATE changed no row.
	NotApplied
	// Applied means that the shop has written the payment on the order's row.
	Applied
	// Revived is Applied, and the shop has reserved the stock again if the order was closed.
	Revived
	// Bounced means that the money never came, or has been taken back.
	Bounced
)

// News is what a shop says of one payment.
type News struct {
	PaymentID string
	timers.Details
	Partial bool
	Stance  Stance
	// At is when the shop said it, or zero for now.
	At time.Time
}

// Judge decides what a payment comes to, and returns the answer for a shop that is asking.
// It goes by the timer and the payments on record. What only the shop's row can settle is left to [Order.Check].
func (o *Order) Judge(news News) timers.Outcome {
	p := o.receive(news)
	switch news.Stance {
	case Asking:
		return o.answer(p)
	case NotApplied:
		if isNew(p) && !o.oweIfTooLate(p) {
			p.Unchecked = true
			o.askGatewayAgain()
		}
	case Applied, Revived:
		o.judgeApplied(p, news.Stance == Revived)
	case Bounced:
		if o.Reverse(p.ID) != nil {
			flag(p, timers.ReversedAfterRefund)
		}
	}
	return p.Outcome
}

// oweIfTooLate makes the payment a refund if we closed the order or another payment won it, and reports whether it did.
func (o *Order) oweIfTooLate(p *timers.Payment) bool {
	switch {
	case o.timerIs(timers.Closed):
		o.oweForClose(p)
	case o.timerIs(timers.Paid):
		o.owe(p, timers.ReasonPaidTwice)
	default:
		return false
	}
	return true
}

func (o *Order) answer(p *timers.Payment) timers.Outcome {
	switch {
	case p.Outcome == timers.Accepted:
		return timers.Duplicate
	case p.Outcome == timers.Reversed:
		// A callback that does not know this answer goes on to mark the order paid, so a consumer looks at the row.
		p.Unchecked = p.Mismatch == ""
		return timers.Reversed
	case p.Outcome != timers.Undecided:
		return p.Outcome
	case p.Mismatch == timers.PaidAfterClose:
		// The shop's row bears this payment, so it must not become a refund behind a person's back.
		return timers.Untracked
	case o.oweIfTooLate(p):
		return timers.Refund
	case o.beingCancelled():
		// The shop may have taken this very payment by another path, and then the cancel will close nothing.
		// So the shop is told to leave the order alone, but nothing is due until the close has happened.
		p.Reason = timers.ReasonCancelled
		p.Mismatch = ""
		p.Unchecked = true
		o.askGatewayAgain()
		return timers.Refund
	case o.timerIs(timers.Open...):
		o.accept(p)
		return timers.Accepted
	default:
		o.decide(p, timers.Untracked)
		p.Unchecked = true
		return timers.Untracked
	}
}

func (o *Order) judgeApplied(p *timers.Payment, revived bool) {
	closed := o.timerIs(timers.Closed)
	switch {
	case p.Outcome == timers.Accepted:
		// This is a repeat.
	case p.Outcome == timers.Refund && p.Partial && closed && !revived:
		// This is a repeat of a part that the close has made a refund.
	case p.Outcome == timers.Reversed || p.RefundSettled():
		flag(p, timers.MoneyIsGone)
	case closed && p.Partial && !revived:
		// The part came before the close, and its report after it.
		o.oweForClose(p)
	case closed && (p.Partial || !revived), p.Reason == timers.ReasonRejected && !revived:
		flag(p, timers.PaidAfterClose)
	case closed || p.RefundDue():
		o.keep(p)
	default:
		o.accept(p)
	}
}

// Closed makes a refund of each payment that was waiting for the close, which has now happened.
func (o *Order) Closed() {
	if !o.timerIs(timers.Closed) {
		return
	}
	for _, p := range o.payments {
		waiting := p.Outcome == timers.Undecided && p.Reason == timers.ReasonCancelled
		if waiting || p.Partial && p.Counts() && !o.wasCompleted(p) {
			o.oweForClose(p)
		}
	}
}

package ledger

import "github.com/ordertimeout/ordertimeout/shared/timers"

// Row is what the shop's own row says about an order.
type Row int

// What a row can say.
const (
	// RowUnclear means that the order is unpaid or on hold, or that the shop cannot tell paid from closed.
	RowUnclear Row = iota
	// RowGone means that there is no such order.
	RowGone
	// RowPaid means that the shop has taken the buyer's money.
	RowPaid
	// RowClosed means that the order is neither paid nor unpaid: the shop has closed it itself.
	RowClosed
)

// CloseUnderWay reports whether an undecided payment has to wait, because the close may yet decide it.
func CloseUnderWay(timer *timers.Timer) bool {
	return timer != nil && !timer.State.IsFinished() && (timer.Cancelled || timer.State == timers.Closing)
}

// Check finishes the payments that were waiting for a look at the shop's row.
func (o *Order) Check(row Row) {
	for _, p := range o.payments {
		switch {
		case !p.Unchecked:
		case p.Outcome == timers.Undecided:
			o.checkUndecided(p, row)
		case p.Outcome == timers.Reversed && row == RowPaid && !o.has(timers.Payment.Taken):
			flag(p, timers.MoneyIsGone)
		case p.Partial && p.Counts() && o.timerIs(timers.Closed):
			// The timer was made, and closed, while this part was being recorded.
			o.oweForClose(p)
		case p.Taken() && row == RowGone:
			flag(p, timers.NoOrder)
		default:
			p.Unchecked = false
		}
	}
}

// checkUndecided judges a payment that the shop has not applied.
func (o *Order) checkUndecided(p *timers.Payment, row Row) {
	switch {
	case o.oweIfTooLate(p), CloseUnderWay(o.timer):
	case row == RowGone:
		flag(p, timers.NoOrder)
	case row == RowPaid && !o.has(timers.Payment.Taken):
		// The shop took it by another path, such as the buyer's return page.
		o.accept(p)
		p.Unchecked = false
	case row == RowPaid && o.has(o.paidTheOrder):
		o.owe(p, timers.ReasonPaidTwice)
	case row == RowClosed && !o.seenPaid():
		o.owe(p, timers.ReasonClosed)
	default:
		flag(p, timers.NotApplied)
	}
}

func (o *Order) has(matches func(timers.Payment) bool) bool {
	for _, p := range o.payments {
		if matches(*p) {
			return true
		}
	}
	return false
}

// paidTheOrder reports whether a payment is why the row is paid, though no timer says so.
// An accepted payment would have stopped a running timer, so beside one it belongs to an earlier use of the key.
func (o *Order) paidTheOrder(p timers.Payment) bool {
	untimed := o.timer == nil || o.timerIs(timers.Forgotten)
	return paysAlone(p) && (p.Outcome == timers.Untracked || untimed)
}

// seenPaid reports whether the row was once paid. The shop has then closed a paid order, and may have refunded it itself.
func (o *Order) seenPaid() bool {
	return o.timerIs(timers.Ended) && o.timer.EndedAs == timers.SeenPaid
}

package ledger

import (
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// A key that is reopened can be sold more than once. This file tells to which sale a part payment belongs.

func paysAlone(p timers.Payment) bool { return p.Taken() && !p.Partial }

// completes reports whether a payment finished the sale to which a part belongs, or a later one.
func completes(p, part *timers.Payment) bool {
	return paysAlone(*p) && !p.JudgedAt.Before(part.ReceivedAt)
}

// wasCompleted reports whether a part's sale was made before the key was used again.
func (o *Order) wasCompleted(part *timers.Payment) bool {
	return slices.ContainsFunc(o.payments, func(p *timers.Payment) bool { return completes(p, part) })
}

// winner returns the payment that has stopped the timer, or nil if the timer is not paid.
func (o *Order) winner() (last *timers.Payment) {
	if !o.timerIs(timers.Paid) {
		return nil
	}
	for _, p := range o.payments {
		if paysAlone(*p) && (last == nil || !p.JudgedAt.Before(last.JudgedAt)) {
			last = p
		}
	}
	return last
}

// addPartToSale is for a part that is reported after the payment that completed it. The sale is whole only now.
func (o *Order) addPartToSale() {
	if winner := o.winner(); winner != nil {
		winner.JudgedAt = o.now
	}
}

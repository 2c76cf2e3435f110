// Package ledger decides what becomes of each payment. The producer's Pay, the reports that shops insert
// and the closer all come here, so the rules are written once. It is not part of the public API.
//
// An [Order] is a locked timer with its payments, in memory. Its methods only decide; [Save] writes what they changed.
package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Why a refund that was due is withdrawn.
const (
	reasonKept     = "kept"
	reasonReversed = "reversed"
)

// Order is one order's timer and payments, locked by a transaction.
type Order struct {
	key string
	// timer is nil if the key has none.
	timer    *timers.Timer
	payments []*timers.Payment
	now      time.Time

	// These say what Save has to write.
	stored       map[string]timers.Payment
	timerChanged bool
	// untroubled means that the timer was simply waiting when it was locked.
	untroubled bool
	history    []timers.Entry
	notices    []notice
}

// notice is an event about a payment, before it has an id.
type notice struct {
	kind    outbox.Type
	at      time.Time
	reason  string
	payment timers.Payment
}

func newOrder(key string, timer *timers.Timer, now time.Time) *Order {
	o := &Order{key: key, timer: timer, now: now.Truncate(time.Millisecond), stored: map[string]timers.Payment{}}
	o.untroubled = o.timerIs(timers.Waiting) && !timer.Cancelled && timer.Failures == 0 && timer.Asks == 0
	return o
}

// Key is the order's key.
func (o *Order) Key() string { return o.key }

// include adds payments that are on record, unless the order has them already.
func (o *Order) include(payments ...timers.Payment) {
	for _, payment := range payments {
		if o.find(payment.ID) == nil {
			o.stored[payment.ID] = payment
			o.payments = append(o.payments, &payment)
		}
	}
}

func (o *Order) find(id string) *timers.Payment {
	for _, payment := range o.payments {
		if payment.ID == id {
			return payment
		}
	}
	return nil
}

// receive returns the payment, which is undecided if it is new. A repeat may add details, but changes none.
func (o *Order) receive(news News) *timers.Payment {
	p := o.find(news.PaymentID)
	if p == nil {
		p = &timers.Payment{Key: o.key, ID: news.PaymentID, Outcome: timers.Undecided, ReceivedAt: cmp.Or(news.At, o.now), JudgedAt: o.now, SettledAt: o.now}
		o.payments = append(o.payments, p)
	}
	if isNew(p) {
		p.Partial = news.Partial
	}
	p.Amount = cmp.Or(p.Amount, news.Amount)
	p.Currency = cmp.Or(p.Currency, news.Currency)
	p.Channel = cmp.Or(p.Channel, news.Channel)
	return p
}

// isNew reports whether no rule has been applied to a payment yet.
func isNew(p *timers.Payment) bool {
	return p.Outcome == timers.Undecided && !p.Unchecked && p.Mismatch == ""
}

func (o *Order) timerIs(states ...timers.State) bool {
	return o.timer != nil && slices.Contains(states, o.timer.State)
}

// beingCancelled reports whether a cancel has yet to close the order. A cancel that closed nothing does not count.
func (o *Order) beingCancelled() bool {
	return o.timerIs(timers.Open...) && o.timer.Cancelled
}

// move makes the move if there is a timer and its state allows it.
func (o *Order) move(move timers.Move) {
	if o.timer == nil {
		return
	}
	ending := o.timer.Ending()
	wasClosed := o.timerIs(timers.Closed)
	if o.timer.Apply(move) != nil {
		return
	}
	o.timerChanged = true
	if wasClosed {
		// Until now only the timer's own row told of the close.
		o.history = append(o.history, ending)
	}
}

// note adds to the history, which is kept only for as long as there is a timer.
func (o *Order) note(what timers.HistoryKind, p *timers.Payment) {
	if o.timer != nil {
		o.history = append(o.history, timers.Entry{Key: o.key, What: what, Detail: p.ID})
	}
}

// decide gives a payment an outcome, and ends any doubt about it.
func (o *Order) decide(p *timers.Payment, outcome timers.Outcome) {
	p.Outcome = outcome
	p.Reason = ""
	p.Mismatch = ""
	p.Unchecked = false
	p.JudgedAt = o.now
	p.SettledAt = o.now
}

// accept records that the shop keeps a payment. A whole payment stops the timer, and a part leaves it running.
func (o *Order) accept(p *timers.Payment) {
	if p.RefundDue() {
		o.withdrawRefund(p, reasonKept)
	}
	o.decide(p, timers.Accepted)
	// Without a timer that has been running, nothing shows that the key names an order.
	p.Unchecked = o.timer == nil || o.timerIs(timers.Ended)
	if p.Partial {
		o.askGatewayAgain()
		return
	}
	o.move(timers.Accept)
}

// owe makes a payment a refund that is due.
func (o *Order) owe(p *timers.Payment, reason string) {
	o.decide(p, timers.Refund)
	p.Reason = reason
	p.SettledAt = time.Time{}
	o.notices = append(o.notices, notice{kind: outbox.RefundDue, at: o.now, reason: reason, payment: *p})
	o.askGatewayAgain()
}

// oweForClose makes a payment for a closed order a refund.
func (o *Order) oweForClose(p *timers.Payment) {
	if o.timer.Cancelled {
		o.owe(p, timers.ReasonCancelled)
		return
	}
	o.owe(p, timers.ReasonClosed)
}

// withdrawRefund takes back the notice of a refund, or adds one that says that the refund is no longer due.
func (o *Order) withdrawRefund(p *timers.Payment, reason string) {
	unsent := slices.IndexFunc(o.notices, func(n notice) bool { return n.kind == outbox.RefundDue && n.payment.ID == p.ID })
	if unsent >= 0 {
		o.notices = slices.Delete(o.notices, unsent, unsent+1)
		return
	}
	o.notices = append(o.notices, notice{kind: outbox.RefundWithdrawn, at: o.now, reason: reason, payment: *p})
}

// askGatewayAgain wakes a held timer, since the money that held the close may now be accounted for.
func (o *Order) askGatewayAgain() {
	if o.timerIs(timers.Held) {
		o.timer.LookAt = time.Time{}
		o.timerChanged = true
	}
}

// flag leaves a payment as it is, for a person.
func flag(p *timers.Payment, mismatch timers.PaymentMismatch) {
	p.Mismatch = mismatch
	p.Unchecked = false
	if p.Outcome == timers.Undecided {
		p.Reason = ""
	}
}

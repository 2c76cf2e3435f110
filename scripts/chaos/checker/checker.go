package checker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/scripts/chaos/wire"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// Invariant is a promise that no fault may break.
type Invariant string

// The invariants.
const (
	NeverWrongly Invariant = "no paid order is closed, and none closes early"
	ClosesOnce   Invariant = "every unpaid order closes once, and the books balance"
	NoMoneyLost  Invariant = "every payment is accepted or has exactly one refund record"
	EventsArrive Invariant = "every event arrives at least once"
	CheckoutFree Invariant = "no checkout fails or waits because of the broker"
)

// Invariants lists them all.
var Invariants = []Invariant{NeverWrongly, ClosesOnce, NoMoneyLost, EventsArrive, CheckoutFree}

// Time in statements is left out of a checkout's wait, so a slow database counts for nothing.
// A busy machine holds up the odd checkout; a wait for the broker is either long or holds up most.
const (
	longestWait = 2 * time.Second
	usualWait   = 5 * time.Millisecond
	// fewestForUsual checkouts are needed before their median means anything.
	fewestForUsual = 20
)

// Violations lists what was found against each invariant.
type Violations map[Invariant][]string

func (v Violations) add(invariant Invariant, subject, what string) {
	v[invariant] = append(v[invariant], subject+": "+what)
}

// Check judges a run in which every deadline has passed and all work has had time to finish.
func Check(ctx context.Context, db *gorm.DB, evidence Evidence) (Violations, error) {
	rows, err := readOrders(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("read the shop's orders: %w", err)
	}
	found := Violations{}
	if err := sampleshop.CheckBooks(ctx, db); err != nil {
		found.add(ClosesOnce, "the books", err.Error())
	}
	for key := range rows {
		if evidence.Orders[key] == nil {
			found.add(ClosesOnce, key, "nobody placed it")
		}
	}
	for key, order := range evidence.Orders {
		if row, exists := rows[key]; exists {
			found.checkOrder(key, order, row)
		} else if order.Placed == wire.Done {
			found.add(ClosesOnce, key, "it was placed and is gone")
		}
	}
	found.checkPayments(evidence, rows)
	found.checkEvents(evidence, rows)
	found.checkCheckouts(evidence.Checkouts)
	return found, nil
}

func (v Violations) checkOrder(key string, order *Order, row row) {
	switch {
	case order.Placed == wire.Refused:
		v.add(ClosesOnce, key, "its checkout was rolled back, yet it exists")
	case row.status == sampleshop.Unpaid:
		v.add(ClosesOnce, key, "it is still open")
	case order.Cancelled && row.status != sampleshop.Closed:
		v.add(ClosesOnce, key, "it was cancelled and is not closed")
	}
	if row.status != sampleshop.Closed {
		return
	}
	paid := order.MarkedPaid != "" || row.paymentID != ""
	for _, outcomes := range order.Payments {
		paid = paid || slices.ContainsFunc(outcomes, isAccepted)
	}
	if paid {
		v.add(NeverWrongly, key, "it was paid and is closed")
	}
	earliest := row.createdAt.Add(order.Delay)
	if !order.ExtendedTo.IsZero() {
		earliest = order.ExtendedTo
	}
	if !order.CancelledAt.IsZero() && order.CancelledAt.Before(earliest) {
		earliest = order.CancelledAt
	}
	if early := earliest.Truncate(time.Millisecond).Sub(row.closedAt); early > 0 {
		v.add(NeverWrongly, key, fmt.Sprintf("it closed %s early", early))
	}
}

func isAccepted(outcome producer.Outcome) bool {
	return outcome == producer.Accepted || outcome == producer.Duplicate
}

// payment is one payment for one order. Its id is empty in the subject of an order's own event.
type payment struct{ key, id string }

func (p payment) String() string { return p.key + " " + p.id }

func (v Violations) checkPayments(evidence Evidence, rows map[string]row) {
	refunds := map[payment]int{}
	for _, refund := range evidence.Refunds {
		refunds[payment{refund.Key, refund.PaymentID}]++
	}
	for key, order := range evidence.Orders {
		row := rows[key]
		if row.status == sampleshop.Paid && row.paymentID != order.MarkedPaid && order.Payments[row.paymentID] == nil {
			v.add(NoMoneyLost, key, "it is paid with a payment that nobody made")
		}
		for id, outcomes := range order.Payments {
			p := payment{key, id}
			won, records := row.status == sampleshop.Paid && row.paymentID == id, refunds[p]
			delete(refunds, p)
			wrong := func(outcome producer.Outcome) bool {
				return won && !isAccepted(outcome) || !won && outcome != producer.Refund
			}
			switch {
			case won && records != 0 || !won && records != 1:
				v.add(NoMoneyLost, p.String(), fmt.Sprintf("won is %t, and it has %d refund records", won, records))
			case slices.ContainsFunc(outcomes, wrong) || slices.Contains(outcomes[1:], producer.Accepted):
				v.add(NoMoneyLost, p.String(), fmt.Sprintf("won is %t, and the caller was told %v", won, outcomes))
			}
		}
	}
	for p := range refunds {
		v.add(NoMoneyLost, p.String(), "it has a refund record and was never made")
	}
}

func (v Violations) checkEvents(evidence Evidence, rows map[string]row) {
	type news struct {
		kind    outbox.Type
		subject payment
	}
	// The value is the id under which the news arrived.
	due := map[news]string{}
	for key, row := range rows {
		if row.status == sampleshop.Closed {
			due[news{outbox.Closed, payment{key: key}}] = ""
		}
	}
	for _, refund := range evidence.Refunds {
		due[news{outbox.RefundDue, payment{refund.Key, refund.PaymentID}}] = ""
	}
	for _, event := range evidence.Events {
		told := news{event.Type, payment{event.Key, event.PaymentID}}
		switch id, happened := due[told]; {
		case !happened:
			v.add(EventsArrive, told.subject.String(), fmt.Sprintf("%s arrived and should not have (%s)", event.Type, event.Reason))
		case id != "" && id != event.ID:
			v.add(EventsArrive, told.subject.String(), fmt.Sprintf("%s arrived under two ids", event.Type))
		default:
			due[told] = event.ID
		}
	}
	for missing, id := range due {
		if id == "" {
			v.add(EventsArrive, missing.subject.String(), fmt.Sprintf("%s never arrived", missing.kind))
		}
	}
}

func (v Violations) checkCheckouts(checkouts []Checkout) {
	waits := map[string][]time.Duration{}
	for _, checkout := range checkouts {
		subject := fmt.Sprintf("a checkout (broker fault: %q)", checkout.BrokerFault)
		switch {
		case checkout.Result == wire.Failed || checkout.Result == wire.Hung:
			v.add(CheckoutFree, subject, string(checkout.Result)+": "+checkout.Error)
		case checkout.Waited > longestWait:
			v.add(CheckoutFree, subject, fmt.Sprintf("it waited %s", checkout.Waited))
		case checkout.Result == wire.Done:
			waits[subject] = append(waits[subject], checkout.Waited)
		}
	}
	for subject, all := range waits {
		if slices.Sort(all); len(all) >= fewestForUsual && all[len(all)/2] > usualWait {
			v.add(CheckoutFree, subject, fmt.Sprintf("the median wait is %s", all[len(all)/2]))
		}
	}
}

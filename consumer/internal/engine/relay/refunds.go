package relay

import (
	"context"
	"slices"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// screenRefunds keeps a receiver from hearing that a refund is due after it has heard that it was withdrawn.
// It drops the events that are no longer true, and holds a withdrawal back while an announcement is on its way.
//
// The rows must be leased already. Then either this pass sees a withdrawal's payment, or the withdrawal's pass sees the lease.
func (d *delivery) screenRefunds(ctx context.Context, rows []outbox.Row, result *outcome) (toSend []outbox.Row, err error) {
	var keys []string
	hasWithdrawal := false
	for _, row := range rows {
		if row.Event.Type == outbox.RefundDue || row.Event.Type == outbox.RefundWithdrawn {
			keys = append(keys, row.Event.Key)
		}
		hasWithdrawal = hasWithdrawal || row.Event.Type == outbox.RefundWithdrawn
	}
	if len(keys) == 0 {
		return rows, nil
	}
	payments, err := timers.Store{Conn: dbconn.Of(d.relay.DB), Scope: d.relay.Scope}.PaymentsOf(ctx, keys)
	if err != nil {
		return nil, err
	}
	var onTheirWay []string
	if hasWithdrawal {
		onTheirWay, err = d.relay.store(d.relay.DB).RefundsOnTheirWay(ctx, d.receiver.Name)
	}
	for _, row := range rows {
		switch {
		case isOutdated(row.Event, payments):
			result.taken = append(result.taken, row.ID)
		case row.Event.Type == outbox.RefundWithdrawn && slices.Contains(onTheirWay, row.Event.PaymentID):
			result.heldBack = append(result.heldBack, row.ID)
		default:
			toSend = append(toSend, row)
		}
	}
	return toSend, err
}

// isOutdated reports that an event about a refund says the opposite of what is on record now.
func isOutdated(event outbox.Event, payments []timers.Payment) bool {
	i := slices.IndexFunc(payments, func(p timers.Payment) bool { return p.Key == event.Key && p.ID == event.PaymentID })
	if i < 0 {
		return false
	}
	if payments[i].Outcome == timers.Refund {
		return event.Type == outbox.RefundWithdrawn
	}
	return event.Type == outbox.RefundDue
}

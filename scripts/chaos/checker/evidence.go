// Package checker holds a run to the five invariants. It reads the shop's own
// tables, what callers were told and what the event receiver got, and none of
// ordertimeout's tables.
package checker

import (
	"context"
	"database/sql"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/scripts/chaos/wire"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

// Evidence is what was seen from outside. Its times are from the clock of the database's machine.
type Evidence struct {
	Orders    map[string]*Order
	Checkouts []Checkout
	// Refunds is what Producer.RefundsDue lists.
	Refunds []producer.DueRefund
	Events  []outbox.Event
}

// Order is what the buyer of one order was told.
type Order struct {
	Placed wire.Result
	Delay  time.Duration
	// ExtendedTo is a later deadline that the shop confirmed.
	ExtendedTo time.Time
	// CancelledAt is when a cancel was first asked for, and Cancelled says that the shop confirmed it.
	CancelledAt time.Time
	Cancelled   bool
	// MarkedPaid is a payment that the shop took without telling ordertimeout.
	MarkedPaid string
	// Payments has every answer to each payment id.
	Payments map[string][]producer.Outcome
}

// Checkout is the answer to one checkout.
type Checkout struct {
	wire.Answer
	// BrokerFault names the broker's fault at the time, if it had one.
	BrokerFault string
}

// row is an order in the shop's table.
type row struct {
	status              int
	paymentID           string
	createdAt, closedAt time.Time
}

func readOrders(ctx context.Context, db *gorm.DB) (map[string]row, error) {
	const query = `SELECT id, status, IFNULL(payment_id, ''), FLOOR(UNIX_TIMESTAMP(created_at) * 1000),
		IFNULL(FLOOR(UNIX_TIMESTAMP(closed_at) * 1000), 0) FROM orders`
	orders := map[string]row{}
	err := dbconn.Each(ctx, dbconn.Of(db), query, func(rows *sql.Rows) error {
		var key string
		var order row
		var created, closed int64
		err := rows.Scan(&key, &order.status, &order.paymentID, &created, &closed)
		order.createdAt, order.closedAt = time.UnixMilli(created), time.UnixMilli(closed)
		orders[key] = order
		return err
	})
	return orders, err
}

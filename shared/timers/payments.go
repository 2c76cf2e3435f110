package timers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Outcome is what became of a payment.
type Outcome string

// The outcomes. Duplicate is never stored: it is Accepted, seen again.
const (
	Accepted  Outcome = "accepted"
	Duplicate Outcome = "duplicate"
	Refund    Outcome = "refund"
	Untracked Outcome = "untracked"
)

// Why a payment is to be refunded.
const (
	ReasonClosed    = "closed"
	ReasonCancelled = "cancelled"
	ReasonPaidTwice = "paid_twice"
	ReasonRejected  = "rejected"
)

// ErrNoRefund means that no refund is recorded for a key and payment id.
var ErrNoRefund = errors.New("no refund is recorded for this payment")

// Payment is one row of ordertimeout_payments.
type Payment struct {
	Key, ID    string
	Outcome    Outcome
	Reason     string
	ReceivedAt time.Time
	// SettledAt is zero exactly while a refund is due.
	SettledAt time.Time
}

func (s Store) byPayment(key, id string) string {
	return s.byKey(key) + " AND payment_id = " + sqltext.Bytes(id)
}

func (s Store) selectPayments(ctx context.Context, where string) ([]Payment, error) {
	var found []Payment
	query := "SELECT order_key, payment_id, outcome, reason, " + sqltext.Micros("received_at") + ", " +
		sqltext.Micros("settled_at") + " FROM ordertimeout_payments WHERE " + where
	err := dbconn.Each(ctx, s.Conn, query, func(rows *sql.Rows) error {
		var p Payment
		var received, settled int64
		err := rows.Scan(&p.Key, &p.ID, &p.Outcome, &p.Reason, &received, &settled)
		p.ReceivedAt, p.SettledAt = sqltext.FromMicros(received), sqltext.FromMicros(settled)
		found = append(found, p)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read payments: %w", err)
	}
	return found, nil
}

// RecordPayment stores the payment, unless it is known: then it returns the
// outcome that was stored. Inserting first locks no gap and is never stale.
func (s Store) RecordPayment(ctx context.Context, p Payment) (earlier Outcome, err error) {
	settledAt := "UTC_TIMESTAMP(3)"
	if p.Outcome == Refund {
		settledAt = "NULL"
	}
	err = s.exec(ctx, "INSERT INTO ordertimeout_payments (scope, order_key, payment_id, outcome, reason, received_at, settled_at) VALUES "+
		sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(p.Key), sqltext.Bytes(p.ID), sqltext.Text(string(p.Outcome)),
			sqltext.Bytes(p.Reason), "UTC_TIMESTAMP(3)", settledAt))
	if !dbconn.IsDuplicate(err) {
		return "", err
	}
	err = s.Conn.QueryRowContext(ctx, "SELECT outcome FROM ordertimeout_payments WHERE "+s.byPayment(p.Key, p.ID)+" LOCK IN SHARE MODE").Scan(&earlier)
	return earlier, err
}

// RejectPayment turns a stored payment into a refund that is due.
func (s Store) RejectPayment(ctx context.Context, key, id string) error {
	return s.exec(ctx, "UPDATE ordertimeout_payments SET outcome = 'refund', reason = "+sqltext.Bytes(ReasonRejected)+
		", settled_at = NULL WHERE "+s.byPayment(key, id))
}

// Payments returns the payments of one order, oldest first.
func (s Store) Payments(ctx context.Context, key string) ([]Payment, error) {
	return s.selectPayments(ctx, s.byKey(key)+" ORDER BY received_at")
}

// IsRefund reports whether the payment is recorded as a refund, due or settled.
func (s Store) IsRefund(ctx context.Context, key, id string) (bool, error) {
	found, err := s.selectPayments(ctx, s.byPayment(key, id)+" AND outcome = 'refund'")
	return len(found) > 0, err
}

// RefundsDue returns up to limit unsettled refunds in the order of key and
// payment id, starting after the given one.
func (s Store) RefundsDue(ctx context.Context, afterKey, afterID string, limit int) ([]Payment, error) {
	key := sqltext.Bytes(afterKey)
	return s.selectPayments(ctx, s.InScope()+" AND settled_at IS NULL AND (order_key > "+key+" OR order_key = "+key+
		" AND payment_id > "+sqltext.Bytes(afterID)+") ORDER BY order_key, payment_id LIMIT "+sqltext.Int(limit))
}

// SettleRefund marks a refund as paid back. Repeating it changes nothing.
func (s Store) SettleRefund(ctx context.Context, key, id string) error {
	// The plain read comes first because an UPDATE of a missing row locks a gap.
	known, err := s.IsRefund(ctx, key, id)
	if err != nil {
		return err
	}
	if !known {
		return ErrNoRefund
	}
	return s.exec(ctx, "UPDATE ordertimeout_payments SET settled_at = IFNULL(settled_at, UTC_TIMESTAMP(3)) WHERE "+s.byPayment(key, id))
}

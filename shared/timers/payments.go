package timers

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// This file reads payments. payment_writes.go locks and writes them.

var paymentColumns = strings.Join([]string{
	"order_key", "payment_id", "amount", "currency", "channel", "partial", "outcome", "reason", "mismatch", "awaits = 'check'",
	sqltext.Micros("received_at"), sqltext.Micros("IFNULL(judged_at, received_at)"), sqltext.Micros("settled_at"),
}, ", ")

// allRows overrides a sql_select_limit that the shop's session may have.
const allRows = " LIMIT 1000000000"

func (s Store) byPayment(key, id string) string {
	return s.byKey(key) + " AND payment_id = " + sqltext.Bytes(id)
}

func (s Store) selectPayments(ctx context.Context, index, where string) ([]Payment, error) {
	var found []Payment
	query := sqltext.KeepInLists + "SELECT " + paymentColumns + " FROM ordertimeout_payments FORCE INDEX (" + index + ") WHERE " + where
	err := dbconn.Each(ctx, s.Conn, query, func(rows *sql.Rows) error {
		var p Payment
		var received, judged, settled int64
		err := rows.Scan(&p.Key, &p.ID, &p.Amount, &p.Currency, &p.Channel, &p.Partial, &p.Outcome, &p.Reason, &p.Mismatch, &p.Unchecked,
			&received, &judged, &settled)
		p.ReceivedAt = sqltext.FromMicros(received)
		p.JudgedAt = sqltext.FromMicros(judged)
		p.SettledAt = sqltext.FromMicros(settled)
		found = append(found, p)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read payments: %w", err)
	}
	return found, nil
}

// pageAfter ends a query for the payments that follow one, in the order of key and payment id.
func pageAfter(after Payment, limit int) string {
	key := sqltext.Bytes(after.Key)
	return " AND (order_key > " + key + " OR order_key = " + key + " AND payment_id > " + sqltext.Bytes(after.ID) + ")" +
		" ORDER BY order_key, payment_id LIMIT " + strconv.Itoa(limit)
}

// columnBegins is the condition that a binary column begins with a text. UTF-8 never has the byte FF.
func columnBegins(column, text string) string {
	return column + " BETWEEN " + sqltext.Bytes(text) + " AND " + sqltext.Bytes(text+"\xff")
}

// Payments returns the payments of one order, oldest first.
func (s Store) Payments(ctx context.Context, key string) ([]Payment, error) {
	return s.selectPayments(ctx, "PRIMARY", s.byKey(key)+" ORDER BY received_at"+allRows)
}

// PaymentsOf returns the payments of several orders.
func (s Store) PaymentsOf(ctx context.Context, keys []string) ([]Payment, error) {
	return s.selectPayments(ctx, "PRIMARY", s.inScope()+" AND order_key IN "+sqltext.BytesList(keys)+allRows)
}

// LetsClose reports whether money that the gateway has is no reason to keep the timer's order open:
// it is a refund, it becomes one when the order closes, it has bounced, or it paid for an earlier sale.
func (s Store) LetsClose(ctx context.Context, timer *Timer, paymentID string) (bool, error) {
	found, err := s.selectPayments(ctx, "PRIMARY", s.byPayment(timer.Key, paymentID))
	if len(found) == 0 {
		return false, err
	}
	switch p := found[0]; p.Outcome {
	case Refund, Reversed:
		return true, nil
	case Undecided:
		return timer.Cancelled && p.Unchecked, nil
	default:
		return p.Partial || !p.Counts(), nil
	}
}

// RefundsDue returns up to limit unsettled refunds that follow after, in the order of key and payment id.
// A search that is not empty keeps only those whose key or payment id begins with it.
func (s Store) RefundsDue(ctx context.Context, search string, after Payment, limit int) ([]Payment, error) {
	where := s.inScope() + " AND settled_at IS NULL"
	if search != "" {
		where += " AND (" + columnBegins("order_key", search) + " OR " + columnBegins("payment_id", search) + ")"
	}
	return s.selectPayments(ctx, "by_settlement", where+pageAfter(after, limit))
}

// FindPayments returns up to limit payments, of any outcome, whose key or payment id is exactly the text.
func (s Store) FindPayments(ctx context.Context, text string, limit int) ([]Payment, error) {
	ofOrder, err := s.selectPayments(ctx, "PRIMARY", s.byKey(text)+" ORDER BY received_at LIMIT "+strconv.Itoa(limit))
	if err != nil {
		return nil, err
	}
	literal := sqltext.Bytes(text)
	withID, err := s.selectPayments(ctx, "by_payment", s.inScope()+" AND payment_id = "+literal+" AND order_key <> "+literal+
		" ORDER BY order_key LIMIT "+strconv.Itoa(limit-len(ofOrder)))
	return append(ofOrder, withID...), err
}

// UncheckedPayments returns up to limit payments that wait for a look at the shop's row and follow after.
func (s Store) UncheckedPayments(ctx context.Context, after Payment, limit int) ([]Payment, error) {
	return s.selectPayments(ctx, "by_awaits", s.inScope()+" AND awaits = 'check'"+pageAfter(after, limit))
}

// AwaitingClose returns the keys, among these, that have a payment which a close may turn into a refund.
// It is one short statement over an index range that is empty in a shop without part payments.
func (s Store) AwaitingClose(ctx context.Context, keys []string) ([]string, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	query := "SELECT order_key FROM ordertimeout_payments FORCE INDEX (by_awaits) WHERE " + s.inScope() + " AND awaits IN ('close', 'check') AND order_key"
	inRange, err := dbconn.Column[string](ctx, s.Conn, query+" BETWEEN "+sqltext.Bytes(slices.Min(keys))+" AND "+sqltext.Bytes(slices.Max(keys))+" LIMIT 1")
	if len(inRange) == 0 {
		return nil, err
	}
	found, err := dbconn.Column[string](ctx, s.Conn, sqltext.KeepInLists+query+" IN "+sqltext.BytesList(keys))
	slices.Sort(found)
	return slices.Compact(found), err
}

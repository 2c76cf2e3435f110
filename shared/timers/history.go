package timers

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// HistoryKind is the kind of a history entry. A timer that finishes adds one named after its state.
type HistoryKind string

// The kinds of history entry.
const (
	WasScheduled     HistoryKind = "scheduled"
	WasRescheduled   HistoryKind = "rescheduled"
	WasReminded      HistoryKind = "reminded"
	WasCancelled     HistoryKind = "cancelled"
	WasReopened      HistoryKind = "reopened"
	WasPutOff        HistoryKind = "put_off"
	WasFoundPaid     HistoryKind = "payment_found"
	WasFailed        HistoryKind = "failed"
	WasParked        HistoryKind = "parked"
	WasRetried       HistoryKind = "retried"
	PaymentReceived  HistoryKind = "payment_received"
	PaymentRejected  HistoryKind = "payment_rejected"
	RefundWasDue     HistoryKind = "refund_due"
	RefundWasSettled HistoryKind = "refund_settled"
)

// Entry is one thing that happened to an order.
type Entry struct {
	Key string
	// At is left zero, when recording, for now.
	At   time.Time
	What HistoryKind
	// Trigger is empty for what the shop or an operator did.
	Trigger string
	Detail  string
}

// Record adds to the history. The common path records nothing: when an order
// was scheduled, paid and closed is read from the rows that say so anyway.
func (s Store) Record(ctx context.Context, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	rows := make([]string, len(entries))
	for i, e := range entries {
		rows[i] = sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(e.Key), "IFNULL("+sqltext.Time(e.At)+", UTC_TIMESTAMP(3))",
			sqltext.Bytes(string(e.What)), sqltext.Bytes(e.Trigger), sqltext.Bytes(clip(e.Detail)))
	}
	err := s.exec(ctx, "INSERT INTO ordertimeout_history (scope, order_key, happened_at, what, via, detail) VALUES "+strings.Join(rows, ","))
	if err != nil {
		return fmt.Errorf("record history: %w", err)
	}
	return nil
}

// Ending is the entry for how a finished timer finished.
func (t *Timer) Ending() Entry {
	return Entry{Key: t.Key, At: t.LookAt, What: HistoryKind(t.State), Trigger: t.FinishedBy, Detail: t.Cause}
}

// endingWith is Ending, with the payment that won if the timer is paid.
func (t *Timer) endingWith(payments []Payment) Entry {
	ending := t.Ending()
	// A reopened timer has the payments of its earlier lives too, so the last one counts.
	for _, payment := range payments {
		if t.State == Paid && payment.Outcome == Accepted && !payment.Partial {
			// A timer is stamped when it is locked, a moment before its payment is.
			ending.At = payment.JudgedAt
			ending.Detail = payment.ID
		}
	}
	return ending
}

// LastFoundPayment returns the id of the payment that the gateway last reported for an order, or "".
func (s Store) LastFoundPayment(ctx context.Context, key string) (string, error) {
	ids, err := dbconn.Column[string](ctx, s.Conn, "SELECT detail FROM ordertimeout_history FORCE INDEX (by_order) WHERE "+s.byKey(key)+
		" AND what = "+sqltext.Bytes(string(WasFoundPaid))+" ORDER BY id DESC LIMIT 1")
	if len(ids) == 0 {
		return "", err
	}
	return ids[0], err
}

// History returns all that is known to have happened to an order, oldest first.
func (s Store) History(ctx context.Context, key string) ([]Entry, error) {
	var entries []Entry
	query := "SELECT 0 AS id, " + sqltext.Micros("created_at") + ", " + sqltext.Bytes(string(WasScheduled)) + ", '', '' FROM ordertimeout_timers WHERE " + s.byKey(key) +
		" UNION ALL SELECT id, " + sqltext.Micros("happened_at") + ", what, via, detail FROM ordertimeout_history WHERE " + s.byKey(key) + " ORDER BY id"
	err := dbconn.Each(ctx, s.Conn, query, func(rows *sql.Rows) error {
		entry := Entry{Key: key}
		var id, at int64
		err := rows.Scan(&id, &at, &entry.What, &entry.Trigger, &entry.Detail)
		entry.At = sqltext.FromMicros(at)
		entries = append(entries, entry)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read history: %w", err)
	}
	payments, err := s.Payments(ctx, key)
	if err != nil {
		return nil, err
	}
	for _, p := range payments {
		entries = append(entries, p.entries()...)
	}
	found, err := s.Read(ctx, key)
	if len(found) == 1 && found[0].State.IsFinished() {
		entries = append(entries, found[0].endingWith(payments))
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	return entries, err
}

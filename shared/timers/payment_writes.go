package timers

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// insertPayments is the statement that inserts payments. A payment with no ReceivedAt is stamped by the server.
func (s Store) insertPayments(payments ...Payment) string {
	rows := make([]string, len(payments))
	for i, p := range payments {
		received := sqltext.Time(p.ReceivedAt)
		settled := sqltext.Time(p.SettledAt)
		if p.ReceivedAt.IsZero() {
			received = "UTC_TIMESTAMP(3)"
			settled = received
		}
		rows[i] = sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(p.Key), sqltext.Bytes(p.ID),
			sqltext.Bytes(p.Amount), sqltext.Bytes(p.Currency), sqltext.Bytes(p.Channel), strconv.FormatBool(p.Partial),
			sqltext.Text(string(p.Outcome)), sqltext.Bytes(p.Reason), sqltext.Bytes(string(p.Mismatch)), sqltext.Text(p.awaits()),
			received, sqltext.Time(p.JudgedAt), settled)
	}
	return "INSERT INTO ordertimeout_payments (scope, order_key, payment_id, amount, currency, channel, partial, " +
		"outcome, reason, mismatch, awaits, received_at, judged_at, settled_at) VALUES " + strings.Join(rows, ",")
}

// AddPayments inserts payments. It fails if one of them is on record.
func (s Store) AddPayments(ctx context.Context, payments ...Payment) error {
	if len(payments) == 0 {
		return nil
	}
	if err := s.exec(ctx, s.insertPayments(payments...)); err != nil {
		return fmt.Errorf("record payments: %w", err)
	}
	return nil
}

// SavePayments writes payments that the transaction has locked.
func (s Store) SavePayments(ctx context.Context, payments ...Payment) error {
	if len(payments) == 0 {
		return nil
	}
	err := s.exec(ctx, s.insertPayments(payments...)+` ON DUPLICATE KEY UPDATE
		amount = VALUES(amount), currency = VALUES(currency), channel = VALUES(channel), partial = VALUES(partial),
		outcome = VALUES(outcome), reason = VALUES(reason), mismatch = VALUES(mismatch), awaits = VALUES(awaits),
		judged_at = VALUES(judged_at), settled_at = VALUES(settled_at)`)
	if err != nil {
		return fmt.Errorf("save payments: %w", err)
	}
	return nil
}

// OpenPayment locks a payment, and first records it as undecided if it is new.
// Inserting first locks no gap, and is not misled by an old snapshot.
func (s Store) OpenPayment(ctx context.Context, key, id string, now time.Time) ([]Payment, error) {
	fresh := Payment{Key: key, ID: id, Outcome: Undecided, ReceivedAt: now, SettledAt: now}
	if err := s.exec(ctx, s.insertPayments(fresh)+" ON DUPLICATE KEY UPDATE reason = reason"); err != nil {
		return nil, fmt.Errorf("record the payment: %w", err)
	}
	return s.LockPayment(ctx, key, id)
}

// LockPayment locks and returns the payment, if it is on record. If not, at REPEATABLE READ it locks a gap.
func (s Store) LockPayment(ctx context.Context, key, id string) ([]Payment, error) {
	return s.selectPayments(ctx, "PRIMARY", s.byPayment(key, id)+" FOR UPDATE")
}

// LockPayments locks and returns all payments of the orders. At REPEATABLE READ it locks the gaps beside them.
func (s Store) LockPayments(ctx context.Context, keys ...string) ([]Payment, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return s.selectPayments(ctx, "PRIMARY", s.byKeys(keys)+allRows+" FOR UPDATE")
}

// LockFree locks the timers among keys, in any state, passing over busy ones.
func (s Store) LockFree(ctx context.Context, keys []string) ([]*Timer, error) {
	return s.selectKeys(ctx, keys, " FOR UPDATE SKIP LOCKED")
}

// AcceptFirstPayment is the everyday payment in two statements: a new, whole payment for an order that
// is simply waiting on a writable server. It reports whether that was the case. If not, the caller must go on with [Store.Lock].
func (s Store) AcceptFirstPayment(ctx context.Context, key, id string, details Details) (bool, error) {
	// An UPDATE of a missing timer would lock a gap against checkouts, so this is Lock's upsert with the move added.
	// The system variable makes a MIXED binlog record the rows, so a read-only replica gets the same result.
	const simplyWaiting = "state = 'waiting' AND NOT cancelled AND failures = 0 AND asks = 0 AND cause = '' AND NOT " + sqltext.ReadOnly
	affected, err := dbconn.Exec(ctx, s.Conn, "INSERT INTO ordertimeout_timers (scope, order_key, deadline, state, finished_by) VALUES "+
		sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(key), "UTC_TIMESTAMP(3)", "'forgotten'", "'stand-in'")+
		" ON DUPLICATE KEY UPDATE look_at = IF("+simplyWaiting+", UTC_TIMESTAMP(3), look_at), state = IF("+simplyWaiting+", 'paid', state)")
	if err != nil {
		return false, fmt.Errorf("lock the timer: %w", err)
	}
	// An upsert counts 2 only when it has changed an existing row, whatever the connection's clientFoundRows says.
	if affected != 2 {
		return false, nil
	}
	err = s.AddPayments(ctx, Payment{Key: key, ID: id, Details: details, Outcome: Accepted})
	if !dbconn.IsDuplicate(err) {
		return err == nil, err
	}
	// The payment is on record, so its old outcome stands. The timer goes back, and a consumer sets its alarm again.
	return false, s.exec(ctx, "UPDATE ordertimeout_timers FORCE INDEX (PRIMARY) SET state = 'waiting', look_at = NULL WHERE "+s.byKey(key))
}

package timers

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Mismatch is an order on which the shop's row and our records disagree, in a way that only a person can settle.
// Key, Kind and PaymentID together name it.
type Mismatch struct {
	Key  string
	Kind MismatchKind
	// PaymentID is empty unless a payment is involved.
	PaymentID string
	// Since is when it was first seen. The store sets it.
	Since time.Time
	// Detail is what was seen, such as "status=1".
	Detail string
	// Dismissed says that a person has dealt with it.
	Dismissed bool
}

// Event is the order.mismatch event that announces it.
func (m Mismatch) Event(scope string) outbox.Event {
	event := outbox.New(outbox.Mismatch, scope, m.Key, m.Since)
	event.Reason = string(m.Kind)
	event.PaymentID = m.PaymentID
	return event
}

// AddMismatches stores mismatches and returns those that are new. Write
// the [Mismatch.Event] of each of those in the same transaction.
func (s Store) AddMismatches(ctx context.Context, found ...Mismatch) ([]Mismatch, error) {
	if len(found) == 0 {
		return nil, nil
	}
	now, err := s.Now(ctx)
	if err != nil {
		return nil, err
	}
	var added []Mismatch
	for _, m := range found {
		m.Since = now.Truncate(time.Millisecond)
		// One statement for each row tells exactly which are new, even when two consumers add the same one.
		err := s.exec(ctx, "INSERT INTO ordertimeout_mismatches (scope, order_key, kind, payment_id, since, detail) VALUES "+
			sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(m.Key), sqltext.Bytes(string(m.Kind)), sqltext.Bytes(m.PaymentID),
				sqltext.Time(m.Since), sqltext.Bytes(clip(m.Detail))))
		if dbconn.IsDuplicate(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("add a mismatch: %w", err)
		}
		added = append(added, m)
	}
	return added, nil
}

// ClearMismatches deletes mismatches that have been mended. It passes over those that are not stored.
func (s Store) ClearMismatches(ctx context.Context, mended ...Mismatch) error {
	if len(mended) == 0 {
		return nil
	}
	rows := make([]string, len(mended))
	for i, m := range mended {
		rows[i] = "(" + s.byPayment(m.Key, m.PaymentID) + " AND kind = " + sqltext.Bytes(string(m.Kind)) + ")"
	}
	if err := s.exec(ctx, "DELETE FROM ordertimeout_mismatches WHERE "+strings.Join(rows, " OR ")); err != nil {
		return fmt.Errorf("clear mismatches: %w", err)
	}
	return nil
}

// DismissMismatches records that a person has dealt with an order's mismatches, and returns how many were open.
// They are no longer counted or listed, and are not reported again while they last.
func (s Store) DismissMismatches(ctx context.Context, key string) (int, error) {
	dismissed, err := dbconn.Exec(ctx, s.Conn, "UPDATE ordertimeout_mismatches SET dismissed = TRUE WHERE "+s.byKey(key)+" AND NOT dismissed")
	return int(dismissed), err
}

// CountMismatches returns how many open mismatches there are of each kind that has any.
func (s Store) CountMismatches(ctx context.Context) (map[MismatchKind]int, error) {
	counts := map[MismatchKind]int{}
	query := "SELECT kind, COUNT(*) FROM ordertimeout_mismatches WHERE " + s.inScope() + " AND NOT dismissed GROUP BY kind"
	err := dbconn.Each(ctx, s.Conn, query, func(rows *sql.Rows) error {
		var kind MismatchKind
		var count int
		err := rows.Scan(&kind, &count)
		counts[kind] = count
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("count mismatches: %w", err)
	}
	return counts, nil
}

// CountMismatchedOrders returns how many orders have an open mismatch.
func (s Store) CountMismatchedOrders(ctx context.Context) (int, error) {
	var count int
	query := "SELECT COUNT(DISTINCT order_key) FROM ordertimeout_mismatches WHERE " + s.inScope() + " AND NOT dismissed"
	err := dbconn.Row(ctx, s.Conn, query, &count)
	return count, err
}

// ListMismatches returns up to limit open mismatches in the order of key, kind and payment id.
// It starts after the last one of an earlier page, or at the beginning if that is zero.
func (s Store) ListMismatches(ctx context.Context, after Mismatch, limit int) ([]Mismatch, error) {
	key := sqltext.Bytes(after.Key)
	rest := sqltext.Row(sqltext.Bytes(string(after.Kind)), sqltext.Bytes(after.PaymentID))
	return s.selectMismatches(ctx, s.inScope()+" AND NOT dismissed AND order_key >= "+key+
		" AND (order_key > "+key+" OR (kind, payment_id) > "+rest+")", " LIMIT "+sqltext.Int(limit))
}

// MismatchesOf returns the mismatches of these orders, dismissed ones included.
func (s Store) MismatchesOf(ctx context.Context, keys ...string) ([]Mismatch, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return s.selectMismatches(ctx, s.byKeys(keys), "")
}

// MismatchedKeys returns, in order, up to limit keys after the given one that have a mismatch, open or dismissed.
func (s Store) MismatchedKeys(ctx context.Context, after string, limit int) ([]string, error) {
	return dbconn.Column[string](ctx, s.Conn, "SELECT DISTINCT order_key FROM ordertimeout_mismatches WHERE "+s.inScope()+
		" AND order_key > "+sqltext.Bytes(after)+" ORDER BY order_key LIMIT "+sqltext.Int(limit))
}

func (s Store) selectMismatches(ctx context.Context, where, limit string) ([]Mismatch, error) {
	var found []Mismatch
	query := sqltext.KeepInLists + "SELECT order_key, kind, payment_id, " + sqltext.Micros("since") + ", detail, dismissed" +
		" FROM ordertimeout_mismatches WHERE " + where + " ORDER BY order_key, kind, payment_id" + limit
	err := dbconn.Each(ctx, s.Conn, query, func(rows *sql.Rows) error {
		var m Mismatch
		var since int64
		err := rows.Scan(&m.Key, &m.Kind, &m.PaymentID, &since, &m.Detail, &m.Dismissed)
		m.Since = sqltext.FromMicros(since)
		found = append(found, m)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read mismatches: %w", err)
	}
	return found, nil
}

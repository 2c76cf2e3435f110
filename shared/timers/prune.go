package timers

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// PruneTimers deletes up to limit timers that finished more than age ago, with
// their history, and returns how many. It must run in a transaction.
//
// A timer stays while its order has a mismatch that nobody has dismissed, since the remedy needs it.
// It also stays while a closed or paid order is unpaid, or else adopt would close that order again.
func (s Store) PruneTimers(ctx context.Context, age time.Duration, limit int) (int, error) {
	states, err := s.prunableStates(ctx)
	if err != nil {
		return 0, err
	}
	old := " AND " + inStates(states) + " AND look_at < " + sqltext.FromNow(-age)
	candidates, err := dbconn.Column[string](ctx, s.Conn, "SELECT order_key FROM ordertimeout_timers t FORCE INDEX (by_look) WHERE "+s.inScope()+old+
		" AND NOT EXISTS (SELECT 1 FROM ordertimeout_mismatches m WHERE m.scope = t.scope AND m.order_key = t.order_key"+
		" AND (NOT m.dismissed OR m.kind IN "+sqltext.BytesList([]string{string(ClosedButUnpaid), string(PaidButUnpaid)})+"))"+
		" LIMIT "+sqltext.Int(limit))
	if err != nil {
		return 0, err
	}
	locked, err := s.selectKeys(ctx, candidates, old+" FOR UPDATE SKIP LOCKED")
	if err != nil || len(locked) == 0 {
		return 0, err
	}
	keys := make([]string, len(locked))
	for i, timer := range locked {
		keys[i] = timer.Key
	}
	// The first condition of each is always true. With keys alone a DELETE may scan the
	// table in spite of FORCE INDEX, and would then wait for the new rows of open checkouts.
	for _, from := range []string{
		"ordertimeout_history t FORCE INDEX (by_order) WHERE what <> ''",
		"ordertimeout_mismatches t FORCE INDEX (PRIMARY) WHERE dismissed IN (FALSE, TRUE)",
		"ordertimeout_timers t FORCE INDEX (PRIMARY) WHERE deadline > '1970-01-01'",
	} {
		if err := s.exec(ctx, "DELETE t FROM "+from+" AND "+s.byKeys(keys)); err != nil {
			return 0, err
		}
	}
	return len(keys), nil
}

// prunableStates leaves out Forgotten where discovery is used, as only its timer keeps such an order from being discovered again.
func (s Store) prunableStates(ctx context.Context) ([]State, error) {
	discoveries, err := dbconn.Column[int64](ctx, s.Conn, "SELECT 1 FROM ordertimeout_discovery WHERE "+s.inScope())
	if len(discoveries) > 0 {
		return []State{Paid, Closed, Ended}, err
	}
	return Finished, err
}

// PrunePayments deletes up to limit payments that were settled more than age
// ago and whose timer is gone, and returns how many. A refund that is due stays.
// So does a part that nothing has completed, since its order may yet get a timer and close.
func (s Store) PrunePayments(ctx context.Context, age time.Duration, limit int) (int, error) {
	old := s.inScope() + " AND settled_at < " + sqltext.FromNow(-age) + " AND awaits NOT IN ('check', 'person')"
	var rows []string
	query := "SELECT order_key, payment_id FROM ordertimeout_payments p FORCE INDEX (by_settlement) WHERE " + old +
		" AND NOT EXISTS (SELECT 1 FROM ordertimeout_timers t WHERE t.scope = p.scope AND t.order_key = p.order_key)" +
		" AND (awaits <> 'close' OR EXISTS (SELECT 1 FROM ordertimeout_payments w WHERE w.scope = p.scope AND w.order_key = p.order_key" +
		" AND NOT w.partial AND w.outcome IN ('accepted', 'untracked'))) LIMIT " + sqltext.Int(limit)
	err := dbconn.Each(ctx, s.Conn, query, func(row *sql.Rows) error {
		var key, id string
		err := row.Scan(&key, &id)
		rows = append(rows, "("+s.byPayment(key, id)+")")
		return err
	})
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	return len(rows), s.exec(ctx, "DELETE p FROM ordertimeout_payments p FORCE INDEX (PRIMARY) WHERE "+old+" AND ("+strings.Join(rows, " OR ")+")")
}

package claim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// pollInterval is the pause between tries for a busy row.
const pollInterval = 500 * time.Microsecond

// BusyRow is why an order left a batch when another transaction had a row that it needs.
type BusyRow struct {
	Table *shopdb.Keyed
	Row   shopdb.Row
}

func (e BusyRow) Error() string {
	return fmt.Sprintf("the row %s of %s is locked by another transaction", e.Row, e.Table.Name())
}

// Need says that closing an order changes a row.
type Need struct {
	Key string
	Row shopdb.Row
}

// Claim locks the rows that the orders need, and returns the needs whose row
// does not exist. An order whose row is busy leaves the batch.
//
// It never queues for a row. In a deadlock InnoDB aborts the smaller
// transaction, and that would be the checkout.
func (b *Batch) Claim(ctx context.Context, table *shopdb.Keyed, needs []Need) (missing []Need, err error) {
	needs = slices.DeleteFunc(slices.Clone(needs), func(need Need) bool { return !b.Has(need.Key) })
	if len(needs) == 0 {
		return nil, nil
	}
	if err := b.BeginClaims(ctx); err != nil {
		return nil, err
	}
	missing, err = b.lock(ctx, table, needs)
	if err != nil || len(missing) == 0 || len(missing) == len(needs) {
		return missing, err
	}
	// A key in the wrong letter case looks missing while another order asks for its row by the right one.
	return b.lock(ctx, table, missing)
}

// BeginClaims tells the closer that rows which checkouts use are about to be
// locked. Claim calls it. Code that locks such rows in another way must too.
func (b *Batch) BeginClaims(ctx context.Context) error {
	before := b.options.BeforeClaim
	if before == nil {
		return nil
	}
	b.options.BeforeClaim = nil
	return before(ctx)
}

func (b *Batch) lock(ctx context.Context, table *shopdb.Keyed, needs []Need) (missing []Need, err error) {
	rows := make([]shopdb.Row, 0, len(needs))
	wanted := map[shopdb.Row]bool{}
	for _, need := range needs {
		if !wanted[need.Row] {
			wanted[need.Row] = true
			rows = append(rows, need.Row)
		}
	}
	found, err := b.tryLock(ctx, table, rows)
	if err != nil {
		return nil, err
	}
	for row := range found {
		if !wanted[row] {
			return nil, fmt.Errorf("the row %s of %s matches a key only if letter case or spaces are ignored", row, table.Name())
		}
	}
	// The check above misses two spellings of a key if each is wanted by some order.
	hasLookalikes, err := table.HasLookalikes(ctx, dbconn.Of(b.Tx), slices.Collect(maps.Keys(found)))
	if err != nil {
		return nil, err
	}
	if hasLookalikes {
		return nil, fmt.Errorf("some rows of %s have the same key if letter case or spaces are ignored", table.Name())
	}
	for _, need := range needs {
		if found[need.Row].Busy {
			b.Leave(need.Key, BusyRow{table, need.Row})
		}
	}
	return slices.DeleteFunc(needs, func(need Need) bool { return found[need.Row].Rows > 0 || !b.Has(need.Key) }), nil
}

// tryLock polls, because a lock that is only tried for cannot be part of a deadlock.
func (b *Batch) tryLock(ctx context.Context, table *shopdb.Keyed, rows []shopdb.Row) (map[shopdb.Row]shopdb.Found, error) {
	found, err := table.TryLock(ctx, dbconn.Of(b.Tx), rows)
	until := time.Now().Add(b.options.Grace)
	for err == nil && time.Now().Before(until) {
		rows = slices.DeleteFunc(rows, func(row shopdb.Row) bool { return !found[row].Busy })
		if len(rows) == 0 {
			break
		}
		time.Sleep(pollInterval)
		var freed map[shopdb.Row]shopdb.Found
		freed, err = table.TryLock(ctx, dbconn.Of(b.Tx), rows)
		maps.Copy(found, freed)
	}
	return found, err
}

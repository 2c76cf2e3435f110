package shop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// BusyError is why an order left a batch when another transaction had a row that it needs.
type BusyError struct {
	Table *Table
	Row   Row
}

func (e BusyError) Error() string {
	return fmt.Sprintf("the row %s of %s is locked by another transaction", e.Row, e.Table.Name())
}

// Need says that closing an order changes a row.
type Need struct {
	Key string
	Row Row
}

// Claim locks the rows that the orders need, and returns the needs whose row
// does not exist. An order whose row is busy leaves the batch, to be taken up
// again at once.
//
// It never queues for a row. In a deadlock InnoDB aborts the smaller
// transaction, and that would be the checkout.
func (b *Batch) Claim(ctx context.Context, table *Table, needs []Need) (missing []Need, err error) {
	needs = slices.DeleteFunc(slices.Clone(needs), func(need Need) bool { return !b.Has(need.Key) })
	if len(needs) == 0 {
		return nil, nil
	}
	if before := b.BeforeClaim; before != nil {
		b.BeforeClaim = nil
		if err := before(ctx); err != nil {
			return nil, err
		}
	}
	missing, err = b.lock(ctx, table, needs)
	if err != nil || len(missing) == 0 || len(missing) == len(needs) {
		return missing, err
	}
	// A key in the wrong letter case looks missing while another order asks for its row by the right one.
	return b.lock(ctx, table, missing)
}

func (b *Batch) lock(ctx context.Context, table *Table, needs []Need) (missing []Need, err error) {
	rows := make([]Row, 0, len(needs))
	wanted := map[Row]bool{}
	for _, need := range needs {
		if !wanted[need.Row] {
			wanted[need.Row], rows = true, append(rows, need.Row)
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
	for _, need := range needs {
		if found[need.Row].Busy {
			b.Leave(need.Key, BusyError{table, need.Row})
		}
	}
	return slices.DeleteFunc(needs, func(need Need) bool { return found[need.Row].Rows > 0 || !b.Has(need.Key) }), b.Err()
}

// tryLock polls, since a lock that is only tried for cannot be part of a deadlock.
func (b *Batch) tryLock(ctx context.Context, table *Table, rows []Row) (map[Row]Found, error) {
	const pause = 500 * time.Microsecond
	found, err := table.TryLock(ctx, dbconn.Of(b.Tx), rows)
	for until := time.Now().Add(b.Grace); err == nil && time.Now().Before(until); {
		if rows = slices.DeleteFunc(rows, func(row Row) bool { return !found[row].Busy }); len(rows) == 0 {
			break
		}
		time.Sleep(pause)
		var freed map[Row]Found
		freed, err = table.TryLock(ctx, dbconn.Of(b.Tx), rows)
		maps.Copy(found, freed)
	}
	return found, err
}

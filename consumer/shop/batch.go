package shop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// Batch is the orders that one transaction is closing. An order can leave it
// only before anything has been written for that order, or see [Batch.WriteAhead].
type Batch struct {
	// Tx is the transaction.
	Tx *gorm.DB
	// BeforeClaim, if set, runs once before the first rows are locked.
	BeforeClaim func(context.Context) error
	// Quiet says that Claim is unlikely to find a row busy.
	Quiet bool
	// Skipped counts the missing rows that the shop chose to pass over.
	Skipped int

	keys []string
	left map[string]error
	// wroteAhead and spoiled say that WriteAhead was granted, and that an order left after that.
	wroteAhead, spoiled bool
}

// ErrSpoiled says that an order left a batch after [Batch.WriteAhead].
var ErrSpoiled = errors.New("an order left the batch after it was written")

// ErrDeferred is why an order left a batch when it is to go in the next one.
var ErrDeferred = errors.New("the order must go in a later batch")

// BusyError is why an order left a batch when another transaction had a row that it needs.
type BusyError struct {
	Table *Table
	Row   Row
}

func (e BusyError) Error() string {
	return fmt.Sprintf("the row %s of %s is locked by another transaction", e.Row, e.Table.Name())
}

// NewBatch returns a batch of orders that are locked and unpaid in tx. The
// consumer calls it; a shop needs it only to test its own code.
func NewBatch(tx *gorm.DB, keys []string) *Batch {
	return &Batch{Tx: tx, keys: keys, left: map[string]error{}}
}

// Keys returns the orders that are still in the batch. There may be none.
func (b *Batch) Keys() []string {
	return slices.DeleteFunc(slices.Clone(b.keys), func(key string) bool { return !b.Has(key) })
}

// Has reports whether one of the batch's orders is still in it.
func (b *Batch) Has(key string) bool { return b.left[key] == nil }

// Leave takes an order out of the batch, untouched. Unless cause is
// [ErrDeferred] or a [BusyError], it counts as a failure of that order.
func (b *Batch) Leave(key string, cause error) {
	if b.Has(key) {
		b.left[key], b.spoiled = cause, b.wroteAhead
	}
}

// WriteAhead reports whether the shop may change its order rows before it
// claims the others, which shortens the time for which those are held. If an
// order leaves after that, the batch is rolled back and run again without.
func (b *Batch) WriteAhead() bool {
	b.wroteAhead = b.Quiet
	return b.wroteAhead
}

// WroteAhead reports whether WriteAhead has said yes.
func (b *Batch) WroteAhead() bool { return b.wroteAhead }

// Err returns [ErrSpoiled] if the batch must be rolled back.
func (b *Batch) Err() error {
	if b.spoiled {
		return ErrSpoiled
	}
	return nil
}

// Left returns why each order that left did so.
func (b *Batch) Left() map[string]error { return b.left }

// Need says that closing an order changes a row.
type Need struct {
	Key string
	Row Row
}

// Claim locks the rows that the orders need, and returns the needs whose row
// does not exist. An order whose row is busy leaves the batch, to be taken up
// again at once.
//
// It never waits for a row. In a deadlock InnoDB aborts the smaller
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
	found, err := table.TryLock(ctx, dbconn.Of(b.Tx), rows)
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

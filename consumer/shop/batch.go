package shop

import (
	"context"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"
)

// Batch is the orders that one transaction is closing. An order can leave it
// only before anything has been written for that order, except under [Batch.WriteAhead].
type Batch struct {
	// Tx is the transaction.
	Tx *gorm.DB
	// BeforeClaim, if set, runs once before the first rows are locked.
	BeforeClaim func(context.Context) error
	// Quiet says that Claim is unlikely to find a row busy.
	Quiet bool
	// Grace is how long Claim goes on trying for a busy row.
	Grace time.Duration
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
	b.wroteAhead = b.wroteAhead || b.Quiet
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

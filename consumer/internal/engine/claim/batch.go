// Package claim holds the orders that one transaction is closing, and locks the
// rows that they need without waiting for any. It is the inside of shop.Batch,
// which the closer and the recipes share.
package claim

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

// Batch is the orders that one transaction is closing.
type Batch struct {
	// Tx is the transaction.
	Tx *gorm.DB

	options Options
	keys    []string
	left    map[string]error
	// noted holds what Need was told, until ClaimNeeds locks it.
	noted       []tableNeeds
	skippedRows int
	lines       map[string][]outbox.Line
}

// Options are the closer's part in a batch. The zero value works.
type Options struct {
	// BeforeClaim runs once, before the first row is locked.
	BeforeClaim func(context.Context) error
	// RunAlone returns when no other batch that called it is under way, on any replica.
	RunAlone func(context.Context) error
	// Grace is how long Claim goes on trying for a busy row.
	Grace time.Duration
	// WantsLines says that the orders' events are to carry what was released.
	WantsLines bool
}

// NewBatch returns a batch of orders that are locked and unpaid in tx.
func NewBatch(tx *gorm.DB, keys []string, options Options) *Batch {
	return &Batch{Tx: tx, options: options, keys: keys, left: map[string]error{}, lines: map[string][]outbox.Line{}}
}

// Keys returns the orders that are still in the batch.
func (b *Batch) Keys() []string {
	return slices.DeleteFunc(slices.Clone(b.keys), func(key string) bool { return !b.Has(key) })
}

// Has reports whether one of the batch's orders is still in it.
func (b *Batch) Has(key string) bool { return b.left[key] == nil }

// Leave takes an order out of the batch, before anything is written for it.
// Unless cause is a [BusyRow], that counts as a failure of the order.
func (b *Batch) Leave(key string, cause error) {
	if b.Has(key) {
		b.left[key] = cause
	}
}

// WhyLeft returns the cause for which an order left, or nil if it is still in the batch.
func (b *Batch) WhyLeft(key string) error { return b.left[key] }

// RunAlone is for a close that depends on what other closes write.
// Transactions that run side by side would not see each other's changes.
func (b *Batch) RunAlone(ctx context.Context) error {
	if b.options.RunAlone == nil {
		return nil
	}
	return b.options.RunAlone(ctx)
}

// SkipRow counts a row that is gone, and that the recipe passes over.
func (b *Batch) SkipRow() { b.skippedRows++ }

// SkippedRows is the number of calls to SkipRow.
func (b *Batch) SkippedRows() int { return b.skippedRows }

// WantsLines reports whether anyone reads what [Batch.Released] is told.
func (b *Batch) WantsLines() bool { return b.options.WantsLines }

// Released notes, for the order's event, something that its close gives back.
func (b *Batch) Released(key string, line outbox.Line) { b.lines[key] = append(b.lines[key], line) }

// Lines returns what Released was told about an order.
func (b *Batch) Lines(key string) []outbox.Line { return b.lines[key] }

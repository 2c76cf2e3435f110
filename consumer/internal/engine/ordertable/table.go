// Package ordertable is how background work reads the shop's order table: by key,
// from end to end, or only where new orders can be. It locks and changes nothing.
//
// The reconciler, discovery, shadow mode, adopt and audit read the shop's orders through a [Table] and in no other way.
package ordertable

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// schemaLife is how soon a new index is noticed.
const schemaLife = time.Minute

// Order is one row of the table.
type Order = shopdb.Order

// Table is the order table as a recipe sees it, with all its shards as one. It follows changes of the schema, and is safe for use by several goroutines.
type Table struct {
	conn   dbconn.Conn
	recipe shopdb.OrderSQL
	// shards has one entry for a table that is not sharded.
	shards []shopdb.OrderSQL

	mu          sync.Mutex
	described   []*shopdb.Orders
	describedAt time.Time
	// refreshed is the shard that was described last.
	refreshed int
}

// New returns the recipe's table. It reads nothing yet.
func New(conn dbconn.Conn, recipe shopdb.OrderSQL) *Table {
	table := &Table{conn: conn, recipe: recipe, shards: recipe.Shards}
	if len(table.shards) == 0 {
		table.shards = []shopdb.OrderSQL{recipe}
	}
	return table
}

// Identity is what the keys of a scope name when a recipe serves it.
func Identity(recipe shopdb.OrderSQL) timers.OrderTable {
	if recipe.Table == "" {
		return timers.OutsideOrders
	}
	parts := strings.Split(recipe.Table, ".")
	for i, part := range parts {
		parts[i] = shopdb.Unquote(part)
	}
	return timers.OrderTable{Name: strings.Join(parts, "."), KeyColumn: shopdb.Unquote(recipe.Key)}
}

// Identity is what the keys of the table's scope name.
func (t *Table) Identity() timers.OrderTable { return Identity(t.recipe) }

// HasDeadline reports whether the recipe has order.deadline.
func (t *Table) HasDeadline() bool { return t.shards[0].Deadline != "" }

// KnowsPaid reports whether the recipe has order.paid.
func (t *Table) KnowsPaid() bool { return t.shards[0].Paid != "" }

// IsAboutPayment is false for a timeout such as confirming receipt.
func (t *Table) IsAboutPayment() bool { return !t.recipe.NotAboutPayment }

// Read returns the orders that exist, under exactly these keys.
func (t *Table) Read(ctx context.Context, keys []string) (found map[string]Order, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	err = t.use(ctx, func(shards []*shopdb.Orders) (err error) {
		found, err = shopdb.ReadOrders(ctx, t.conn, shards, keys)
		return err
	})
	return found, err
}

// Estimate is about how many rows the table has.
func (t *Table) Estimate(ctx context.Context) (total int, err error) {
	err = t.use(ctx, func(shards []*shopdb.Orders) error {
		for _, shard := range shards {
			rows, err := shard.Estimate(ctx, t.conn)
			if err != nil {
				return err
			}
			total += rows
		}
		return nil
	})
	return total, err
}

// PageRows is how many rows of the table one page of EachUnpaid covers.
const PageRows = shopdb.PageRows

// EachUnpaid reads the whole table, and gives visit each page's unpaid orders that have a deadline.
func (t *Table) EachUnpaid(ctx context.Context, visit func([]Order) error) error {
	return t.use(ctx, func(shards []*shopdb.Orders) error {
		for _, shard := range shards {
			for walk := shard.Walk(); !walk.Done; {
				page, err := walk.Next(ctx, t.conn)
				if err != nil {
					return err
				}
				if err := visit(page); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// use gives read the columns and indexes of each shard. After an error they are read afresh, since an ALTER may be the cause.
func (t *Table) use(ctx context.Context, read func([]*shopdb.Orders) error) error {
	shards, err := t.describe(ctx)
	if err != nil {
		return err
	}
	if err := read(shards); err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.described = nil
		return err
	}
	return nil
}

// describe returns a slice that never changes. It refreshes the shards in turn, so that many cost no more than one.
func (t *Table) describe(ctx context.Context) ([]*shopdb.Orders, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.described != nil && time.Since(t.describedAt) < schemaLife {
		return t.described, nil
	}
	shards := make([]*shopdb.Orders, len(t.shards))
	copy(shards, t.described)
	t.refreshed = (t.refreshed + 1) % len(shards)
	for i, recipe := range t.shards {
		if shards[i] != nil && i != t.refreshed {
			continue
		}
		described, err := shopdb.OpenOrders(ctx, t.conn, recipe)
		if err != nil {
			return nil, err
		}
		shards[i] = described
	}
	t.described = shards
	t.describedAt = time.Now()
	return shards, nil
}

// Keys returns the key of each order.
func Keys(orders []Order) []string {
	keys := make([]string, len(orders))
	for i, order := range orders {
		keys[i] = order.Key
	}
	return keys
}

// WithoutTimer returns the orders that have no timer, open or finished, under either spelling of their key.
func WithoutTimer(ctx context.Context, store timers.Store, orders []Order) ([]Order, error) {
	keys := Keys(orders)
	for _, order := range orders {
		if order.PaddedKey != "" {
			keys = append(keys, order.PaddedKey)
		}
	}
	known, err := store.HaveTimers(ctx, keys)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(orders), func(order Order) bool { return known[order.Key] || known[order.PaddedKey] }), nil
}

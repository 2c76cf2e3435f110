// Package recipe turns a description of how a shop closes an order into a
// shop.Shop, so that the shop writes no Go code for it.
//
// A recipe names the order table, says which rows are unpaid and how one is
// closed, and lists what each order gives back:
//
//	[order]
//	table  = "orders"
//	key    = "id"
//	unpaid = "status = 0"
//	paid   = "status = 1"
//	close  = "status = 2"
//
//	[[release]]
//	select = "SELECT order_id, sku_id, quantity FROM order_items WHERE order_id IN @keys"
//	table  = "skus"
//	key    = "id"
//	set    = "available = available + @amount"
//
// Read it with [Load] or [Parse], or fill in a [Recipe]. [Recipe.Bind] checks
// it against the database and returns the [Shop] for consumer.Config. A shop
// that has its own Go code can embed that Shop and write only Close.
//
// docs/recipes.md is the reference for the format.
package recipe

import (
	"context"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
)

// Recipe is how one shop closes an order. It has the fields Order, an [Order], and Release, a list of [Step].
type Recipe sqlshop.Recipe

// Order is the [order] table of a recipe. It has a field for each key: the
// strings Table, Key, Unpaid, Paid, Close, CloseURL, Hold, Deadline, Scope,
// Action, Pending, Timeout and RemindBefore, the [Names] Event, the list of
// strings Shards, and the *bool Batch.
type Order = sqlshop.Order

// Trade is the [trade] table of a recipe. It has the strings Provider, Reference and NeverOpened.
type Trade = sqlshop.Trade

// Step is one [[release]] table of a recipe. It has a field for each key: the
// strings Name, Select, Table, Set, Require, Missing and SQL, and the [Names] Key.
type Step = sqlshop.Step

// Names is a list of columns. In TOML it is an array, or one string with commas.
type Names = sqlshop.Names

// Load reads the recipe in a file, and checks it as [Parse] does.
func Load(path string) (*Recipe, error) {
	loaded, err := sqlshop.Load(path)
	return (*Recipe)(loaded), err
}

// Parse reads a recipe, and checks all that can be checked without the database.
func Parse(text []byte) (*Recipe, error) {
	parsed, err := sqlshop.Parse(text)
	return (*Recipe)(parsed), err
}

// Bind checks the recipe against the live tables and grants, and returns it
// ready to close orders. It changes nothing. The Shop keeps db, to read the
// tables again when their schema changes.
func (r *Recipe) Bind(ctx context.Context, db *gorm.DB) (*Shop, error) {
	bound, err := (*sqlshop.Recipe)(r).Bind(ctx, db)
	if err != nil {
		return nil, err
	}
	return &Shop{sqlshop.NewHandle(bound)}, nil
}

package recipe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

var shardedRecipe = strings.NewReplacer("'orders'", "'orders_{shard}'\nshards = 3\nevent = '{shard} AS shard'", "FROM items", "FROM items_{shard}").Replace(stockRecipe) +
	rawStep("log", "INSERT INTO log (order_id, note) SELECT id, '{shard}' FROM orders_{shard} WHERE id IN @keys")

// shardedShop has the orders 100 to 399, each with one unit of SKU 1. The third shard also has 1000 to 1099.
func shardedShop(t *testing.T) rig {
	r := newRig(t, smallShop+"DELETE FROM orders").with("multiStatements=true")
	r.run("INSERT INTO orders (id) VALUES (" + strings.Join(append(shoptest.Keys(100, 399), shoptest.Keys(1000, 1099)...), "), (") + ")")
	for shard := range 3 {
		r.run(strings.ReplaceAll(`CREATE TABLE orders_# (id BIGINT, status INT, UNIQUE KEY own_name_# (id));
			CREATE TABLE items_# LIKE items;
			INSERT INTO orders_# SELECT id, 0 FROM orders WHERE IF(id < 1000, id % 3, 2) = #;
			INSERT INTO items_# SELECT id, 1, 1 FROM orders_#`, "#", fmt.Sprint(shard)))
	}
	return r
}

func TestOneBatchClosesOrdersOfAllShards(t *testing.T) {
	r := shardedShop(t)
	bound := r.Bind(shardedRecipe)
	for name, keys := range map[string][]string{
		"neighbours":           shoptest.Keys(100, 129),
		"far apart":            {"130", "131", "132", "397", "398", "399"},
		"of unequal length":    {"133", "134", "135", "1000"},
		"all in the one shard": shoptest.Keys(1001, 1090),
	} {
		if o := r.close(bound, keys...); o.commits != 1 || len(o.failures) > 0 {
			t.Errorf("keys %s: %d transactions, failures %v", name, o.commits, o.failures)
		}
	}
	r.want(stock, "0, 130, 0")
	r.want("SELECT COUNT(*), COUNT(DISTINCT order_id) FROM log WHERE note = IF(order_id < 1000, order_id % 3, 2)", "130 130")
	if o := r.close(bound, "100", "7", "x"); o.statuses["100"] != shop.Settled || o.statuses["7"] != shop.Gone || o.statuses["x"] != shop.Gone {
		t.Errorf("got %v", o.statuses)
	}
	described, err := bound.Describe(t.Context(), r.DB, []string{"200", "7"})
	r.Must(err)
	if len(described) != 1 || string(described["200"]) != `{"shard": 2}` {
		t.Errorf("got %s", described)
	}
}

func TestAKeyInTwoShardsFailsAlone(t *testing.T) {
	r := shardedShop(t)
	r.run("INSERT INTO orders_0 VALUES (101, 0)")
	o := r.close(r.Bind(shardedRecipe), shoptest.Keys(100, 109)...)
	wantError(t, o.failures["101"], "`orders_0`", "`orders_2`")
	r.want(stock, "0, 9, 0")
}

func TestOrdersOfAllShardsTakeTheirTurnsAtASharedRow(t *testing.T) {
	r := shardedShop(t)
	r.closeAll(shardedRecipe+rawStep("ledger", "INSERT INTO items SELECT i.order_id, s.id, s.stock FROM items_{shard} i JOIN skus s ON s.id = i.sku_id WHERE i.order_id IN @keys"),
		"100", "101", "102", "103")
	r.want("SELECT ROUND(quantity) FROM items ORDER BY 1", "1, 2, 3, 4")
}

func TestShardsWhoseKeysAreOfDifferentKindsAreRefused(t *testing.T) {
	r := shardedShop(t)
	r.run("ALTER TABLE orders_2 MODIFY id VARCHAR(32)")
	parsed, err := recipe.Parse([]byte(shardedRecipe))
	r.Must(err)
	_, err = parsed.Bind(t.Context(), r.DB)
	wantError(t, err, "order.key: ", "`orders_0`", "`orders_2`")
}

func TestEveryShardIsBoundAndFollowed(t *testing.T) {
	r := shardedShop(t)
	bound := r.Bind(shardedRecipe)
	r.run("ALTER TABLE orders_2 RENAME INDEX own_name_2 TO renamed")
	testservers.Eventually(t, "the order to close", func() bool { return len(r.close(bound, "101").failures) == 0 })
	r.run("DROP TABLE items_2")
	parsed, err := recipe.Parse([]byte(shardedRecipe))
	r.Must(err)
	_, err = parsed.Bind(t.Context(), r.DB)
	wantError(t, err, `release "stock": select: `, "items_2")
}

package recipe_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/claim"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	statuses = "SELECT status FROM orders ORDER BY id"
	stock    = "SELECT stock FROM skus ORDER BY id"
	logged   = "SELECT order_id, note FROM log ORDER BY id"
)

var stockRecipe = orderPart + stockStep(lines, addStock)

func TestLinesAreSummedForEachRow(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 2), (1, 1, 3), (1, 2, 1), (2, 2, 10), (2, 1, 20), (3, 0, 7), (3, NULL, 9)")
	if o := r.closeAll(stockRecipe, "1", "2", "3"); o.commits != 1 {
		t.Errorf("%d transactions, want 1", o.commits)
	}
	r.want(stock, "7, 25, 11") // zero is a key, and NULL is passed over
}

func TestManyDifferentAmountsReachTheirOwnRows(t *testing.T) {
	r := newRig(t, smallShop)
	for _, n := range shoptest.Keys(10, 109) {
		r.run(strings.ReplaceAll("INSERT INTO skus (id, stock) VALUES (#, 0);\nINSERT INTO items VALUES (1, #, #)", "#", n))
	}
	r.closeAll(stockRecipe, "1")
	r.want("SELECT COUNT(*) FROM skus WHERE id >= 10 AND stock = id", "100")
}

func TestOnlyLockedUnpaidOrdersAreReleased(t *testing.T) {
	r := newRig(t, smallShop+`INSERT INTO orders VALUES (4, 1, NULL), (5, NULL, NULL), (6, 5, NULL), (7, 5, 'paying');
		INSERT INTO items SELECT id, 1, POW(2, id) FROM orders`)
	r.begin().run("SELECT 1 FROM orders WHERE id = 2 FOR UPDATE")
	// Without its parentheses the OR would reach order 6, which is not asked for.
	text := strings.Replace(stockRecipe, "'status = 0'", `'status = 0 OR status = 5 -- new, or in review'`+"\nhold = \"note = 'paying'\"", 1)
	o := r.closeAll(text, "1", "2", "4", "5", "7", "8")
	want := map[string]shop.Status{"1": shop.Unpaid, "2": shop.Busy, "4": shop.Settled, "5": shop.Settled, "7": shop.OnHold, "8": shop.Gone}
	if !maps.Equal(o.statuses, want) {
		t.Errorf("got %v, want %v", o.statuses, want)
	}
	r.want(statuses, "2, 0, 0, 1, NULL, 5, 5")
	r.want(stock, "0, 2, 0")
}

func TestSelectsComeBeforeTheCloseAndWritesAfterItInFileOrder(t *testing.T) {
	r := newRig(t, smallShop)
	const note = "INSERT INTO log (order_id, note) SELECT o.id, CONCAT(o.status, '/', s.stock) FROM orders o JOIN skus s ON s.id = 1 WHERE o.id IN @keys"
	r.closeAll(orderPart+rawStep("before", note)+stockStep("SELECT id, 1, 5 FROM orders WHERE id IN @keys AND status = 0", addStock)+rawStep("after", note), "1", "2")
	r.want(logged, "1 2/0, 1 2/5, 2 2/5, 2 2/10")
}

func TestKeyRunsOnceAnOrderAndMayHaveALimit(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 2), (1, 2, 3), (2, 1, 4), (2, 2, 5)")
	r.closeAll(orderPart+stockStep("SELECT order_id, sku_id, quantity FROM items WHERE order_id = @key ORDER BY sku_id LIMIT 1", addStock)+
		rawStep("count", "UPDATE skus SET weight = weight + 1 WHERE id = 0 AND @KEY > 0;"), "1", "2")
	r.want("SELECT stock, ROUND(weight) FROM skus", "0 2, 6 0, 0 0")
}

func TestNothingIsReleasedIfTheCloseChangesNoRow(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 1), (2, 1, 10)")
	o := r.close(r.Bind(strings.Replace(stockRecipe, "status = 2", "status = IF(id = 2, 0, 2)", 1)), "1", "2")
	wantError(t, o.failures["2"], "order.close: it changed 0 rows of the 1")
	r.want(stock, "0, 1, 0")
}

func TestAnOrderThatCannotBeReleasedStaysWholeAndTheOthersClose(t *testing.T) {
	for name, c := range map[string]struct{ line, recipe, cause string }{
		"NULL amount":  {"(2, 2, NULL)", stockRecipe, "the amount is NULL"},
		"fraction":     {"(2, 2, 1.5)", stockRecipe, "the amount 1.5 has a fraction that the int column `stock` cannot hold"},
		"not a number": {"(2, 2, 3)", orderPart + stockStep("SELECT order_id, sku_id, IF(sku_id = 2, '3 kg', quantity) FROM items WHERE order_id IN @keys", addStock), `the amount "3 kg" is not a decimal number`},
		"missing row":  {"(2, 9, 1)", stockRecipe, "`skus` has no row with id = 9"},
		"require":      {"(2, 2, 7)", stockRecipe + "require = 'stock + @amount <= 6'", "does not meet require (stock + @amount <= 6)"},
		"NULL require": {"(2, 2, 1)", stockRecipe + "require = 'NULLIF(id, 2)'", "does not meet require"},
		"out of range": {"(2, 2, 3000000000)", stockRecipe, "Out of range"},
		"foreign key":  {"(2, 2, 1)", orderPart + stockStep("SELECT IF(sku_id = 2, 77, order_id), sku_id, quantity FROM items WHERE order_id IN @keys", addStock), `the order key "77", which was not asked for`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 1), (2, 1, 2), (3, 1, 3), "+c.line)
			wantError(t, r.close(r.Bind(c.recipe), "1", "2", "3").failures["2"], `release "stock": `, c.cause)
			r.want(statuses, "2, 0, 2")
			r.want(stock, "0, 4, 0")
		})
	}
}

func TestSkipPassesOverAMissingRowButNotABusyOne(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 1), (1, 9, 1), (2, 2, 1)")
	r.begin().run("SELECT 1 FROM skus WHERE id = 2 FOR UPDATE")
	o := r.close(r.Bind(stockRecipe+"missing = ' Skip'"), "1", "2")
	if busy := (claim.BusyRow{}); o.skipped != 1 || !errors.As(o.failures["2"], &busy) || busy.Row != "2" {
		t.Errorf("%d rows skipped, failures %v", o.skipped, o.failures)
	}
	r.want(statuses, "2, 0, 0")
	r.want(stock, "0, 1, 0")
}

func TestAmountsAreExact(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 0.1), (2, 1, 0.2), (3, 1, 9007199254740993.0000000001), (3, 2, -0.0000000001)")
	r.closeAll(orderPart+stockStep(lines, "weight = weight + @amount"), "1", "2", "3")
	r.want("SELECT weight FROM skus WHERE id > 0", "9007199254740993.3000000001, -0.0000000001")
}

func TestAFloatingPointColumnWithAScaleLosesNoFraction(t *testing.T) {
	r := newRig(t, smallShop+`ALTER TABLE skus MODIFY weight DOUBLE(10, 2) DEFAULT 0;
		INSERT INTO items VALUES (1, 1, 0.25), (2, 1, 0.124)`)
	o := r.close(r.Bind(orderPart+stockStep(lines, "weight = weight + @amount")), "1", "2")
	wantError(t, o.failures["2"], "the amount 0.124 has a fraction that the double column `weight` cannot hold")
	r.want("SELECT CAST(weight AS CHAR) FROM skus WHERE id = 1", "0.25")
}

func TestATriggerAndAProcedureRunForEachOrder(t *testing.T) {
	r := newRig(t, smallShop+`INSERT INTO items VALUES (1, 1, 2), (2, 1, 3);
		CREATE TRIGGER audit AFTER UPDATE ON skus FOR EACH ROW INSERT INTO log (order_id, note) VALUES (0, NEW.stock);
		CREATE PROCEDURE note_close(k BIGINT) INSERT INTO log (order_id, note) VALUES (k, 'called')`)
	r.closeAll(stockRecipe, "1", "2")
	calling := orderPart + rawStep("call", "CALL note_close(@key)")
	r.closeAll(calling, "3")
	r.want(logged, "0 2, 0 5, 3 called")
	for text, want := range map[string]int{orderPart: 0, orderPart + "batch = true": 0, orderPart + "batch = false": 1, calling: 0} {
		if got := r.Bind(text).BatchLimit(); got != want {
			t.Errorf("%s\nhas the batch limit %d, want %d", text, got, want)
		}
	}
}

func TestALostTableIsNoOrdersFault(t *testing.T) {
	r := newRig(t, smallShop)
	bound := r.Bind(stockRecipe)
	r.run("DROP TABLE items")
	if err := r.close(bound, "1").failures["1"]; !errors.Is(err, shop.ErrOutage) {
		t.Errorf("got %v, want an outage", err)
	}
}

func TestEventsCarryTheNamedColumnsInTheRecipesScope(t *testing.T) {
	r := newRig(t, smallShop+`UPDATE orders SET note = 'say "hi"' WHERE id = 1`)
	bound := r.Bind(orderPart + "event = ['status', 'note']\nscope = 'web'")
	described, err := bound.Describe(t.Context(), r.DB, []string{"1", "9", "x"})
	r.Must(err)
	var order struct {
		Status *int
		Note   string
	}
	if r.Must(json.Unmarshal(described["1"], &order)); len(described) != 1 || order.Status == nil || order.Note != `say "hi"` {
		t.Errorf("got %s", described)
	}
	r.Must(consumer.Migrate(t.Context(), r.DB))
	r.run("INSERT INTO ordertimeout_timers (scope, order_key, deadline) VALUES ('', '2', UTC_TIMESTAMP(3)), ('web', '1', UTC_TIMESTAMP(3))")
	r.Start(consumer.Config{Shop: bound})
	r.Await(timers.Closed, "1")
	r.want(statuses, "2, 0, 0")
}

// Side by side, each of two split orders would see the other unpaid, and neither give the coupon back.
func TestOrdersThatReadEachOtherTakeTurnsAcrossConsumers(t *testing.T) {
	r := newRig(t, smallShop+"DELETE FROM orders")
	keys := shoptest.Keys(2, 81)
	r.Must(consumer.Migrate(t.Context(), r.DB))
	r.run("INSERT INTO orders (id) VALUES (" + strings.Join(keys, "), (") + ")")
	text := orderPart + rawStep("last of its pair", `INSERT INTO log (order_id) SELECT o.id FROM orders o WHERE o.id IN @keys
		AND NOT EXISTS (SELECT 1 FROM orders x WHERE x.id = o.id ^ 1 AND x.status = 0)`)
	r.Start(consumer.Config{Shop: r.Bind(text)})
	r.Start(consumer.Config{Shop: r.Bind(text)})
	r.run("INSERT INTO ordertimeout_timers (order_key, deadline) SELECT id, UTC_TIMESTAMP(3) + INTERVAL 1 SECOND FROM orders")
	r.Await(timers.Closed, keys...)
	r.want("SELECT COUNT(*), COUNT(DISTINCT order_id DIV 2) FROM log", "40 40")
}

func TestAnOrderWaitsIfAnotherCloseTookWhatItsSelectFound(t *testing.T) {
	r := newRig(t, smallShop)
	bound := r.Bind(orderPart + stockStep("SELECT o.id, MIN(s.id), 1 FROM orders o JOIN skus s ON s.stock = 0 WHERE o.id IN @keys GROUP BY o.id", addStock))
	tx := r.begin()
	var options claim.Options
	options.BeforeClaim = func(context.Context) error {
		r.close(bound, "2")
		return nil
	}
	batch := claim.NewBatch(tx.DB, []string{"1"}, options)
	r.Must(bound.Close(t.Context(), (*shop.Batch)(batch)))
	if _, busy := errors.AsType[claim.BusyRow](batch.WhyLeft("1")); !busy {
		t.Errorf("the order left with %v, want it tried again", batch.WhyLeft("1"))
	}
	tx.close(bound, "1")
	tx.want(stock, "1, 1, 0")
}

func TestALongOrderCountsOnceOnEachRowHoweverItsLinesAreSpread(t *testing.T) {
	r := newRig(t, smallShop+`INSERT INTO skus (id, stock) VALUES (3, 0), (4, 0), (5, 0), (6, 0);
		INSERT INTO items SELECT o.id, s.id, s.id FROM orders o, skus s, (SELECT 1 UNION SELECT 2) twice`)
	r.closeAll(orderPart+stockStep(lines+" ORDER BY quantity DESC", addStock+", weight = weight + 1"), "1", "2", "3")
	r.want("SELECT stock, CAST(weight AS SIGNED) FROM skus ORDER BY id", "0 3, 6 3, 12 3, 18 3, 24 3, 30 3, 36 3")
}

func TestACloseThatLeavesTheOrderUnpaidGivesNothingBack(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 1), (2, 1, 10), (3, 1, 100)").with("multiStatements=true")
	batch, err := r.closeOnce(strings.Replace(stockRecipe, "status = 2", "status = IF(id = 2, 0, 2), note = id", 1), "1", "2", "3")
	r.Must(err)
	wantError(t, batch.WhyLeft("2"), "still meets order.unpaid")
	r.want("SELECT status, note FROM orders", "2 1, 0 NULL, 2 3")
	r.want(stock, "0, 101, 0")
}

func TestAnErrorNamesItsStepWhenManyStatementsAreSentAtOnce(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO log (id) VALUES (2)").with("multiStatements=true")
	text := orderPart + rawStep("before", "UPDATE skus SET stock = stock + @key WHERE id = 1") +
		rawStep("clash", "INSERT INTO log (id) VALUES (@key)") + rawStep("after", "DELETE FROM items WHERE order_id = @key")
	err := r.close(r.Bind(text), "1", "2", "3").failures["2"]
	if err == nil || !strings.HasPrefix(err.Error(), `release "clash": Error 1062`) {
		t.Errorf("got %v", err)
	}
	r.want(stock, "0, 4, 0")
}

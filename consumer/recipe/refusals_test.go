package recipe_test

import (
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
)

func inOrder(old, replacement string) string { return strings.Replace(orderPart, old, replacement, 1) }

func inStock(old, replacement string) string {
	return orderPart + strings.Replace(stockStep(lines, addStock), old, replacement, 1)
}

// refusedByParse has each recipe with the start of its error.
var refusedByParse = [][2]string{
	{"", "order.table is missing"},
	{inOrder("key = 'id'", ""), "order.key is missing"},
	{inOrder("'status = 0'", "' '"), "order.unpaid is missing"},
	{inOrder("close = 'status = 2'", ""), "order.close is missing"},
	{inOrder("status = 0", "-- soon"), "order.unpaid: it has no SQL"},
	{inOrder("status = 0", "status = 0) OR (1"), "order.unpaid: a ) has no ("},
	{inOrder("status = 0", "(status = 0"), "order.unpaid: a ( is never closed"},
	{inOrder("status = 0", `status = "new`), `order.unpaid: a " is never closed`},
	{inOrder("status = 0", "status = 0 /* soon"), "order.unpaid: a /* is never closed"},
	{inOrder("status = 0", "status = 0 /*! OR 1 */"), "order.unpaid: write the SQL out"},
	{inOrder("status = 0", "status = ?"), "order.unpaid: ? has no value"},
	{inOrder("status = 0", "status = ‘new’"), `order.unpaid: "\u2018new\u2019" has a full-width or typographic sign`},
	{inOrder("status = 0", "id = @key"), "order.unpaid: unknown name @key; no @name can be used here"},
	{inOrder("status = 2", "status = 2 WHERE id > 0"), "order.close: write only the assignments, without WHERE"},
	{inOrder("status = 2", "SET status = 2"), "order.close: write only the assignments, without SET"},
	{inOrder("status = 2", "status = 2,"), `order.close: "" is not of the form column = value`},
	{inOrder("status = 2", "status = 2; DELETE FROM log"), "order.close: only one statement"},
	{orderPart + "hold = '@paying'", "order.hold: unknown name @paying"},
	{orderPart + "deadline = 'created_at + @timeout'", "order.deadline: unknown name @timeout"},
	{orderPart + "event = ['LENGTH(note)']", "order.event: write an expression with a name"},
	{orderPart + "[trade]\nreference = '@key'", "trade.reference: unknown name @key"},
	{orderPart + "CONFIRM_unpaid = 'Is it?'", "this recipe is a draft with guesses that nobody has confirmed (CONFIRM_unpaid)"},
	{orderPart + "close_url = 'http://shop/cancel'", "order.close_url takes the place of order.close"},
	{"[order]\nclose_url = 'shop/cancel'", "order.close_url must be an http:// or https:// address"},
	{"[order]\nclose_url = 'http://shop/cancel'\nunpaid = 'status = 0'", "order.table is missing; without it"},
	{"[order]\nclose_url = 'http://shop/cancel'\ntable = 'orders'", "order.key is missing"},
	{orderPart + "shards = 2", "order.shards: order.table must have {shard}"},
	{orderPart + "shards = 0", "order.shards must be a count from 1 to 1024"},
	{inOrder("'orders'", "'orders_{shard}'"), "order.shards is missing"},
	{inOrder("'orders'", "'orders_{shard}'") + "shards = ['a', 'b c']", `order.shards: "b c" is given twice, or is not`},
	{inOrder("unpaid", "pending"), "order.pending: it takes the place of order.unpaid"},
	{orderPart + "action = 'confirmed'\npaid = 'status = 1'", "order.action: it marks a timeout that is not about payment"},
	{orderPart + "scope = 'two words'", "order.scope: "},
	{orderPart + "unpayed = '1'", `line 6: unknown key "order.unpayed"`},
	{orderPart + "batch = 'no'", "line 6, column "},
	{orderPart + "[[releases]]\nsql = 'x'", `line 6: unknown key "releases"`},
	{"release = [{name = 'a'}, {sett = '', name = 'b'}]\n" + orderPart, `line 1: unknown key "sett"`},
	{"'order.hold' = '1'\n" + orderPart, `line 1: unknown key "order.hold"`},
	{"table = 'orders", "line 1, column "},
	{inStock("set =", "sett ="), `line 11: unknown key "release.sett"`},
	{inStock("@amount", "@amout"), `release "stock": set: unknown name @amout; here you can use @amount`},
	{inStock("@amount", "@orders"), `release "stock": set: unknown name @orders`},
	{inStock("@keys", "@ids"), `release "stock": select: unknown name @ids; here you can use @keys or @key`},
	{inStock("IN @keys", "> 0"), `release "stock": select: it has neither @keys nor @key`},
	{inStock("IN @keys", "> 0 AND '@keys' <> '' -- @keys\n"), `release "stock": select: it has neither @keys nor @key`},
	{inStock("IN @keys", "= @keys"), `release "stock": select: @keys is a list; write it as IN @keys`},
	{inStock("@keys", "(@keys, 7)"), `release "stock": select: @keys is a list`},
	{inStock("@keys", "@keys OR order_id = @key"), `release "stock": select: it has both`},
	{inStock("@keys", "@keys LIMIT 1"), `release "stock": select: LIMIT beside @keys`},
	{inStock("SELECT order_id, sku_id, quantity", "DELETE"), `release "stock": select: it must be a SELECT`},
	{inStock("table = 'skus'", ""), `release "stock": table is missing`},
	{inStock("key = 'id'", "key = []"), `release "stock": key is missing`},
	{inStock(addStock, ""), `release "stock": set is missing`},
	{inStock(lines, ""), `release "stock": select (or sql) is missing`},
	{inStock("", "") + "require = 'id IN @keys'", `release "stock": require: unknown name @keys`},
	{inStock("", "") + "missing = 'ignore'", `release "stock": missing is "ignore"; it must be "skip" or "fail"`},
	{inStock("", "") + "sql = 'DELETE FROM log WHERE id = @key'", `release "stock": a step has either sql, or select`},
	{inStock("", "") + stockStep(lines, addStock), `release "stock": another step has this name`},
	{orderPart + "[[release]]\nsql = 'DELETE FROM log'", "release 1: sql: it has neither @keys nor @key"},
	{orderPart + rawStep("raw", "UPDATE skus SET stock = 1 WHERE id IN @keys"), `release "raw": sql: UPDATE with @keys changes a row once`},
	{orderPart + rawStep("raw", "DELETE FROM items WHERE order_id IN @keys"), `release "raw": sql: DELETE with @keys`},
	{orderPart + rawStep("raw", "UPDATE skus SET stock = @amount WHERE id = @key"), `release "raw": sql: unknown name @amount`},
	{orderPart + rawStep("raw", "COMMIT @key"), `release "raw": sql: it must be an INSERT`},
	{orderPart + strings.Repeat("[[release]]\n", sqlshop.MaxSteps+1), "the recipe has 65 release steps; the limit is 64"},
	{orderPart + "#" + strings.Repeat(" ", sqlshop.MaxBytes), "the recipe is larger than the limit of 256 KiB"},
}

func TestAFaultyRecipeIsRefusedByName(t *testing.T) {
	for _, c := range refusedByParse {
		if _, err := recipe.Parse([]byte(c[0])); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.400s\n got: %v\nwant: %s", c[0], err, c[1])
		}
	}
}

func TestARecipeThatDoesNotFitTheDatabaseIsRefusedByName(t *testing.T) {
	r := newRig(t, smallShop+"CREATE TABLE old_log (id INT PRIMARY KEY, stock INT, status INT) ENGINE = MyISAM")
	const noRollback = "uses MyISAM, which cannot roll back"
	for _, c := range [][3]string{
		{inOrder("'orders'", "'order'"), "order.table: ", "the table `order` does not exist"},
		{inOrder("'orders'", "'old_log'"), "order.table: ", noRollback},
		{inOrder("'id'", "'number'"), "order.key: ", "has no column `number`"},
		{inOrder("status = 0", "state = 0"), "order.unpaid: ", "'state'"},
		{inOrder("status = 0", "status == 0"), "order.unpaid: ", "syntax"},
		{inOrder("status = 2", "state = 2"), "order.close: ", "'state'"},
		{orderPart + "hold = 'paying'", "order.hold: ", "'paying'"},
		{orderPart + "deadline = 'created + 1800'", "order.deadline: ", "'created'"},
		{orderPart + "event = ['note', 'buyer']", "order.event: ", "'buyer'"},
		{inStock("'skus'", "'sku'"), `release "stock": `, "the table `sku` does not exist"},
		{inStock("'skus'", "'old_log'"), `release "stock": `, noRollback},
		{inStock("'id'", "'code'"), `release "stock": `, "has no column `code`"},
		{inStock("FROM items", "FROM item"), `release "stock": select: `, "item' doesn't exist"},
		{inStock(", quantity", ""), `release "stock": select: `, "it returns 2 columns and must return 3"},
		{inStock("@amount", "1"), `release "stock": select: `, "it returns 3 columns and must return 2"},
		{inStock("stock +", "stok +"), `release "stock": set: `, "'stok'"},
		{inStock("", "") + "require = 'stok > @amount'", `release "stock": require: `, "'stok'"},
		{orderPart + rawStep("log", "INSERT INTO log (nope) VALUES (@key)"), `release "log": sql: `, "'nope'"},
		{orderPart + rawStep("log", "INSERT INTO `old_log` (id) VALUES (@key)"), `release "log": `, noRollback},
		{orderPart + rawStep("log", "UPDATE "+r.text("SELECT DATABASE()")+".old_log l SET l.stock = 1 WHERE l.id = @key"), `release "log": `, noRollback},
		{orderPart + rawStep("log", "CALL no_such_procedure(@key)"), `release "log": `, "no_such_procedure"},
	} {
		parsed, err := recipe.Parse([]byte(c[0]))
		r.Must(err)
		if _, err = parsed.Bind(t.Context(), r.DB); err == nil || !strings.HasPrefix(err.Error(), c[1]) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s\n got: %v\nwant: %s… %s", c[0], err, c[1], c[2])
		}
	}
	r.want("SELECT (SELECT SUM(status) FROM orders), (SELECT COUNT(*) FROM log)", "0 0")
}

package recipe_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/claim"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// In this shop each order has the buyer with its own number.
const shopWithBuyers = smallShop + `CREATE TABLE users (id BIGINT PRIMARY KEY, points INT DEFAULT 0);
	INSERT INTO users (id) VALUES (1), (2), (3);
	ALTER TABLE orders ADD user_id BIGINT;
	UPDATE orders SET user_id = id;
	INSERT INTO items VALUES (1, 1, 1), (2, 1, 10), (3, 1, 100);
	`

const logToUsers = "ALTER TABLE log ADD user_id BIGINT, ADD FOREIGN KEY (user_id) REFERENCES users (id)"

// closeOnce gives the orders to Close as one batch, and commits. An error from Close would have cost a rollback.
func (r rig) closeOnce(text string, keys ...string) (*claim.Batch, error) {
	bound := r.Bind(text)
	tx := r.begin()
	// A close that waits fails the test, and does not hang it.
	tx.run("SET innodb_lock_wait_timeout = 1")
	_, err := bound.Lock(r.T.Context(), tx.DB, keys)
	r.Must(err)
	batch := claim.NewBatch(tx.DB, keys, claim.Options{WantsLines: true})
	if err := bound.Close(r.T.Context(), (*shop.Batch)(batch)); err != nil {
		tx.DB.Rollback()
		return batch, err
	}
	return batch, tx.DB.Commit().Error
}

func TestAnOrderLeavesItsBatchRatherThanWaitForARowThatNoSelectNames(t *testing.T) {
	const logSelect = "INSERT INTO log (order_id, user_id) SELECT id, user_id FROM orders WHERE id IN @keys"
	for name, c := range map[string]struct{ schema, step string }{
		"parent of an inserted row":                 {logToUsers, rawStep("log", logSelect)},
		"parent in VALUES":                          {logToUsers, rawStep("log", "INSERT INTO log VALUES (NULL, @key, 'closed', @key)")},
		"parent found after the close":              {logToUsers, rawStep("log", logSelect+" AND status = 2")},
		"parent that an UPDATE names":               {logToUsers + ";\nINSERT INTO log (order_id) VALUES (1), (2), (3)", rawStep("log", "UPDATE log SET user_id = order_id WHERE id = @key")},
		"parent in the index of the order's status": {"ALTER TABLE orders ADD KEY (user_id, status), ADD FOREIGN KEY (user_id) REFERENCES users (id)", ""},
		"parent in the index of a step's column": {
			logToUsers + ", ADD KEY (user_id, note);\nINSERT INTO log (id, user_id) VALUES (1, 1), (2, 2), (3, 3)",
			rowStep("log", "SELECT id, id FROM orders WHERE id IN @keys", "log", "id", "note = 'void'"),
		},
		"UPDATE by the order's key":   {"", rawStep("points", "UPDATE users SET points = 5 WHERE id = @key")},
		"UPDATE by a sub-query":       {"", rawStep("points", "UPDATE users SET points = 5 WHERE id = (SELECT user_id FROM orders WHERE id = @key)")},
		"UPDATE with a join":          {"", rawStep("points", "UPDATE orders o JOIN users u ON u.id = o.user_id SET u.points = 5 WHERE o.id = @key")},
		"table that an UPDATE reads":  {"", rawStep("note", "UPDATE orders o JOIN users u ON u.id = o.user_id SET o.note = u.points WHERE o.id = @key")},
		"UPDATE with a derived table": {"", rawStep("points", "UPDATE users u JOIN (SELECT user_id FROM orders WHERE id = @key) o ON o.user_id = u.id AND EXTRACT(DAY FROM NOW()) > 0 SET u.points = 5")},
		"DELETE":                      {"", rawStep("guest", "DELETE FROM users WHERE id = @key")},
		"upsert":                      {"", rawStep("points", "INSERT INTO users (id) SELECT user_id FROM orders WHERE id IN @keys ON DUPLICATE KEY UPDATE points = 5")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, shopWithBuyers+c.schema).with("multiStatements=true")
			r.begin().run("UPDATE users SET points = -1 WHERE id = 2")
			batch, err := r.closeOnce(stockRecipe+c.step, "1", "2", "3")
			r.Must(err)
			busy, _ := errors.AsType[claim.BusyRow](batch.WhyLeft("2"))
			if busy.Row != "2" || busy.Table.Name() != "`users`" {
				t.Errorf("order 2 left with %v", batch.WhyLeft("2"))
			}
			r.want(statuses, "2, 0, 2")
			r.want(stock, "0, 101, 0")
		})
	}
}

func TestAParentIsSharedWithCheckoutsThatOnlyReferToIt(t *testing.T) {
	r := newRig(t, shopWithBuyers+logToUsers)
	r.begin().run("INSERT INTO log (user_id) VALUES (1)")
	r.closeAll(stockRecipe+rawStep("log", "INSERT INTO log (order_id, user_id) VALUES (@key, 1)"), "1", "2")
	r.want(statuses, "2, 2, 0")
}

func TestABusyRowWithoutAUniqueKeyIsNotWaitedFor(t *testing.T) {
	r := newRig(t, shopWithBuyers)
	r.begin().run("UPDATE items SET sku_id = 2 WHERE order_id = 2")
	o := r.close(r.Bind(orderPart+rawStep("lines", "DELETE FROM items WHERE order_id = @key")), "1", "2", "3")
	if !dbconn.IsContention(o.failures["2"]) {
		t.Errorf("order 2 came to %v", o.failures["2"])
	}
	r.want("SELECT order_id FROM items", "2")
}

func TestOrdersThatFailRequireLeaveWithoutARollback(t *testing.T) {
	r := newRig(t, smallShop+"DELETE FROM orders;\nUPDATE skus SET stock = id * 5").with("multiStatements=true")
	keys := shoptest.Keys(1, 300)
	r.run("INSERT INTO orders (id) VALUES (" + strings.Join(keys, "), (") + ")")
	// SKU 0 has nothing, SKU 1 has enough for five of its orders, and SKU 2 has enough.
	r.run("INSERT INTO items SELECT id, IF(id > 295, 2, id % 2), 1 FROM orders")
	batch, err := r.closeOnce(orderPart+stockStep(lines, "stock = stock - @amount")+"require = 'stock >= @amount'", keys...)
	r.Must(err)
	wantError(t, batch.WhyLeft("2"), `release "stock": the row 0 of `+"`skus` does not meet require")
	wantError(t, batch.WhyLeft("295"), "the row 1 of `skus` does not meet require")
	r.want(stock, "0, 0, 5")
	r.want("SELECT COUNT(*) FROM orders WHERE status = 2", "10")
}

// restocksFirst is Go code that gives stock back before it calls the recipe's Close.
type restocksFirst struct{ *recipe.Shop }

func (s restocksFirst) Close(ctx context.Context, batch *shop.Batch) error {
	if err := batch.Tx.Exec("UPDATE skus SET stock = stock + ? WHERE id = 1", len(batch.Keys())).Error; err != nil {
		return err
	}
	return s.Shop.Close(ctx, batch)
}

func TestWhatGoCodeGaveBackIsUndoneIfItsRecipeCannotCloseTheOrder(t *testing.T) {
	r := newRig(t, shopWithBuyers+"ALTER TABLE orders ADD KEY (user_id, status), ADD FOREIGN KEY (user_id) REFERENCES users (id)")
	r.begin().run("UPDATE users SET points = -1 WHERE id = 2")
	o := r.close(restocksFirst{r.Bind(inOrder("status = 2", "status = IF(id = 3, 0, 2), note = id"))}, "1", "2", "3")
	wantError(t, o.failures["2"], "is locked by another transaction")
	wantError(t, o.failures["3"], "still meets order.unpaid")
	r.want(statuses, "2, 0, 0")
	r.want(stock, "0, 1, 0")
}

func TestAUserWhoMayNotLockTheSideRowsStillClosesOrders(t *testing.T) {
	r := newRig(t, shopWithBuyers+logToUsers)
	limited := r.as("GRANT SELECT, UPDATE ON orders TO $user;\nGRANT SELECT, INSERT ON log TO $user")
	limited.closeAll(orderPart+rawStep("log", "INSERT IGNORE INTO log (id, user_id) VALUES (@key, @key)"), "1", "2")
	r.want("SELECT user_id FROM log ORDER BY id", "1, 2")
}

package recipe_test

import (
	"errors"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestAChangeThatLeavesTheRecipeValidCostsNoOrderAnAttempt(t *testing.T) {
	r := newRig(t, smallShop+`ALTER TABLE orders DROP PRIMARY KEY, ADD UNIQUE KEY by_id (id);
		ALTER TABLE skus DROP PRIMARY KEY, ADD UNIQUE KEY by_id (id);
		INSERT INTO items VALUES (1, 1, 1), (2, 1, 10), (3, 1, 100)`)
	bound := r.Bind(stockRecipe)
	for key, change := range map[string]string{
		"1": "DO 0",
		"2": "ALTER TABLE orders RENAME INDEX by_id TO renamed",
		"3": "ALTER TABLE skus RENAME INDEX by_id TO renamed",
	} {
		r.close(bound, "9")
		r.run(change)
		if err := r.close(bound, key).failures[key]; err != nil {
			t.Errorf("after %s: %v", change, err)
		}
	}
	r.want(stock, "0, 111, 0")
}

func TestANewTriggerIsNoticed(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 2), (2, 1, 3)")
	bound := r.Bind(stockRecipe)
	r.close(bound, "3")
	r.run("CREATE TRIGGER audit AFTER UPDATE ON skus FOR EACH ROW INSERT INTO log (order_id, note) VALUES (0, NEW.stock)")
	testservers.Eventually(t, "the trigger to run for each order", func() bool {
		tx := r.begin()
		defer tx.DB.Rollback()
		tx.close(bound, "1", "2")
		return tx.text(logged) == "0 2, 0 5"
	})
}

func TestAProcedureThatIsReplacedIsReadAgain(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 2), (2, 1, 3);\nCREATE PROCEDURE note(k INT) INSERT INTO log (order_id, note) VALUES (0, 0)")
	bound := r.Bind(stockRecipe + rawStep("note", "CALL note(@key)"))
	r.run("DROP PROCEDURE note;\nCREATE PROCEDURE note(k INT) INSERT INTO log (order_id, note) SELECT 0, SUM(stock) FROM skus")
	testservers.Eventually(t, "the procedure to see each order's stock", func() bool {
		tx := r.begin()
		defer tx.DB.Rollback()
		tx.close(bound, "1", "2")
		return tx.text(logged) == "0 2, 0 5"
	})
}

func TestARecipeThatNoLongerFitsIsAnOutageUntilItFitsAgain(t *testing.T) {
	r := newRig(t, smallShop+"INSERT INTO items VALUES (1, 1, 2)")
	bound := r.Bind(stockRecipe)
	r.run("ALTER TABLE items RENAME COLUMN quantity TO units")
	err := r.close(bound, "1").failures["1"]
	if !errors.Is(err, shop.ErrOutage) {
		t.Errorf("got %v, want an outage", err)
	}
	wantError(t, err, `release "stock": select: `, "'quantity'")
	r.run("ALTER TABLE items RENAME COLUMN units TO quantity")
	testservers.Eventually(t, "the order to close", func() bool { return len(r.close(bound, "1").failures) == 0 })
	r.want(stock, "0, 2, 0")
}

func TestAnUnknownColumnInOneOrdersTriggerIsNoOutage(t *testing.T) {
	r := newRig(t, smallShop+"CREATE TRIGGER stale AFTER UPDATE ON orders FOR EACH ROW IF NEW.id = 2 THEN UPDATE log SET old_name = 0; END IF").with("multiStatements=true")
	err := r.close(r.Bind(stockRecipe), "1", "2", "3").failures["2"]
	if errors.Is(err, shop.ErrOutage) {
		t.Errorf("%v is taken for an outage", err)
	}
	wantError(t, err, "order.close: ", "old_name")
	r.want(statuses, "2, 0, 2")
}

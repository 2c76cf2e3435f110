package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// trait is one thing that a real shop has and the sample shop lacks.
type trait struct {
	// schema is run once the backlog is loaded.
	schema []string
	// statement is run for each order, after its stock is given back. It is a
	// step of our recipe, and part of the usual design's transaction.
	statement string
	// wrong counts what is wrong after a drain.
	wrong string
	// restore mends what schema broke on purpose, before the books are checked.
	restore string
	// closes says how many of a backlog's orders will close. It is for a drain whose end the order table cannot show cheaply.
	closes func(orders int) int
	// recipe replaces the sample's.
	recipe string

	// recipeFile names a shipped recipe, and close is the usual design's transaction for the same shop.
	recipeFile string
	close      func(tx *gorm.DB, key string) error
	// keyPrefix brings the keys to the length of that shop's order numbers.
	keyPrefix string
}

const (
	closedLines  = "(SELECT COUNT(*) FROM order_items i JOIN orders o ON o.id = i.order_id WHERE o.status = 2)"
	noticesTable = "CREATE TABLE notices (order_id BIGINT PRIMARY KEY, quantity INT)"
	addNotice    = "INSERT INTO notices SELECT closed, SUM(quantity) FROM order_items WHERE order_id = closed"
)

var (
	perOrderStep = &trait{
		schema:    []string{"ALTER TABLE order_items ADD released TINYINT NOT NULL DEFAULT 0"},
		statement: "UPDATE order_items SET released = released + 1 WHERE order_id = @key",
		wrong:     "SELECT COUNT(*) FROM order_items i JOIN orders o ON o.id = i.order_id WHERE i.released <> (o.status = 2)",
	}
	stockLedger = &trait{
		schema: []string{"CREATE TABLE stock_ledger (id BIGINT AUTO_INCREMENT PRIMARY KEY, order_id BIGINT, sku_id BIGINT, quantity INT, balance INT)"},
		statement: "INSERT INTO stock_ledger (order_id, sku_id, quantity, balance) " +
			"SELECT i.order_id, i.sku_id, i.quantity, s.available FROM order_items i JOIN skus s ON s.id = i.sku_id WHERE i.order_id = @key",
		// Each balance must be the one before it plus the quantity.
		wrong: "SELECT ABS(COUNT(*) - " + closedLines + ") + IFNULL(SUM(rise <> quantity), 0) FROM " +
			"(SELECT quantity, balance - LAG(balance) OVER (PARTITION BY sku_id ORDER BY balance) AS rise FROM stock_ledger) entries",
	}
	stockTrigger = &trait{
		schema: []string{
			"CREATE TABLE stock_audit (id BIGINT AUTO_INCREMENT PRIMARY KEY, sku_id BIGINT, old_stock INT, new_stock INT)",
			"CREATE TRIGGER audit_stock AFTER UPDATE ON skus FOR EACH ROW " +
				"INSERT INTO stock_audit (sku_id, old_stock, new_stock) VALUES (NEW.id, OLD.available, NEW.available)",
		},
		wrong: "SELECT ABS(COUNT(*) - " + closedLines + ") FROM stock_audit",
	}
	procedureCall = &trait{
		schema:    []string{noticesTable, "CREATE PROCEDURE tell_buyer(closed BIGINT) " + addNotice},
		statement: "CALL tell_buyer(@key)",
		wrong:     "SELECT ABS(COUNT(*) - (SELECT COUNT(*) FROM orders WHERE status = 2)) FROM notices",
	}
	// readingCall reads the stock that the close changes, so its orders cannot be closed as one.
	readingCall = &trait{
		schema:    []string{stockLedger.schema[0], "CREATE PROCEDURE note_stock(closed BIGINT) " + strings.Replace(stockLedger.statement, "@key", "closed", 1)},
		statement: "CALL note_stock(@key)",
		wrong:     stockLedger.wrong,
	}
	// unreadableCall sets a variable, which tells the closer as little as a body that it has no right to read.
	unreadableCall = &trait{
		schema:    []string{noticesTable, "CREATE PROCEDURE tell_buyer(closed BIGINT) BEGIN " + addNotice + "; SET @told = closed; END"},
		statement: procedureCall.statement,
		wrong:     procedureCall.wrong,
	}
)

func (w workload) traitOrNone() trait {
	if w.trait == nil {
		return trait{}
	}
	return *w.trait
}

// recipe is a shipped recipe, or the sample's with the shape's trait.
func (s *shop) recipe() (string, error) {
	t := s.shape.traitOrNone()
	switch {
	case s.shape.closeURL:
		return fmt.Sprintf(closeURLRecipe, s.serve(s.cancelOrder)), nil
	case t.recipeFile != "":
		text, err := os.ReadFile(filepath.Join(s.lab.root, "deploy", "recipes", t.recipeFile))
		return string(text), err
	case t.statement != "":
		return fmt.Sprintf("%s\n[[release]]\nsql = %q\n", sampleshop.Recipe, t.statement), nil
	}
	return cmp.Or(t.recipe, sampleshop.Recipe), nil
}

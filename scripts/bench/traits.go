package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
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

	// recipeFile names a shipped recipe, and close is the usual design's transaction for the same shop.
	recipeFile string
	close      func(tx *gorm.DB, key string) error
	// keyPrefix brings the keys to the length of that shop's order numbers.
	keyPrefix string
}

const closedLines = "(SELECT COUNT(*) FROM order_items i JOIN orders o ON o.id = i.order_id WHERE o.status = 2)"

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
		schema: []string{
			"CREATE TABLE notices (order_id BIGINT PRIMARY KEY, quantity INT)",
			"CREATE PROCEDURE tell_buyer(closed BIGINT) INSERT INTO notices SELECT closed, SUM(quantity) FROM order_items WHERE order_id = closed",
		},
		statement: "CALL tell_buyer(@key)",
		wrong:     "SELECT ABS(COUNT(*) - (SELECT COUNT(*) FROM orders WHERE status = 2)) FROM notices",
	}
)

// recipe is a shipped recipe, or the sample's with the shape's trait.
func (s *shop) recipe() (string, error) {
	switch trait := s.shape.trait; {
	case trait != nil && trait.recipeFile != "":
		text, err := os.ReadFile(filepath.Join(s.lab.root, "deploy", "recipes", trait.recipeFile))
		return string(text), err
	case s.shape.statement() != "":
		return fmt.Sprintf("%s\n[[release]]\nsql = %q\n", sampleshop.Recipe, trait.statement), nil
	}
	return sampleshop.Recipe, nil
}

// closeAsUsual closes one order in a transaction of its own. Only the sample shop reports whether it did.
func (w workload) closeAsUsual(ctx context.Context, db *gorm.DB, key string) (closed bool, err error) {
	if w.trait == nil || w.trait.close == nil {
		return usual.Close(ctx, db, key, w.statement())
	}
	return false, usual.Retry(func() error {
		return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return w.trait.close(tx, key) })
	})
}

func (w workload) statement() string {
	if w.trait == nil {
		return ""
	}
	return w.trait.statement
}

func (s *shop) addTrait(ctx context.Context) error {
	if s.shape.trait == nil {
		return nil
	}
	for _, statement := range s.shape.trait.schema {
		if err := s.db.WithContext(ctx).Exec(statement).Error; err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) checkTrait(ctx context.Context) error {
	if s.shape.trait == nil {
		return nil
	}
	var wrong int
	if err := s.db.WithContext(ctx).Raw(s.shape.trait.wrong).Scan(&wrong).Error; err != nil {
		return err
	}
	if wrong > 0 {
		return fmt.Errorf("%d rows of the shape's own table are wrong", wrong)
	}
	return nil
}

// Package usual is the transaction that a shop writes to close one order. Every
// peer in the benchmark runs it, on the same kind of pool.
package usual

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// poolSize is above any worker count, so that no worker waits for a connection or dials twice.
const poolSize = 128

// Open returns a pool that keeps its connections and spends one round trip on a statement.
func Open(dsn string) (*gorm.DB, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, fmt.Errorf("read the MySQL DSN: %w", err)
	}
	config.InterpolateParams = true
	db, err := open(config)
	if err != nil {
		return nil, err
	}
	// MariaDB's snapshot isolation fails a close whose SKU another has just changed. ordertimeout turns it off too.
	var found []struct{ Value string }
	if err := db.Raw("SHOW VARIABLES WHERE Variable_name = 'innodb_snapshot_isolation' AND Value = 'ON'").Scan(&found).Error; err != nil || len(found) == 0 {
		return db, err
	}
	if pool, err := db.DB(); err == nil {
		_ = pool.Close()
	}
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	config.Params["innodb_snapshot_isolation"] = "OFF"
	return open(config)
}

func open(config *mysql.Config) (*gorm.DB, error) {
	db, err := gorm.Open(gormmysql.Open(config.FormatDSN()), &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true})
	if err != nil {
		return nil, fmt.Errorf("connect to MySQL: %w", err)
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	return db, nil
}

// IsDeadlock reports whether InnoDB chose this transaction as a deadlock's victim.
func IsDeadlock(err error) bool {
	return errors.Is(err, &mysql.MySQLError{Number: 1213})
}

// Retry runs a transaction again for as long as it loses deadlocks.
func Retry(transaction func() error) error {
	for {
		if err := transaction(); !IsDeadlock(err) {
			return err
		}
	}
}

type order struct {
	ID       string
	Status   int
	CouponID *int64
}

type orderItem struct{ SkuID, Quantity int64 }

// Close closes the order if it is unpaid, and reports whether it did.
// extra, unless it is empty, is one more statement to run with the order's key as @key.
func Close(ctx context.Context, db *gorm.DB, key, extra string) (closed bool, err error) {
	err = Retry(func() error {
		return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
			var found order
			if err := tx.Clauses(clause.Locking{Strength: clause.LockingStrengthUpdate}).Take(&found, "id = ?", key).Error; err != nil {
				return err
			}
			closed = found.Status == sampleshop.Unpaid
			if !closed {
				return nil
			}
			if err := release(tx, found); err != nil || extra == "" {
				return err
			}
			return tx.Exec(strings.Replace(extra, "@key", "?", 1), key).Error
		})
	})
	return closed && err == nil, err
}

// release takes the SKUs last and in id order: they are held briefly, and closers cannot deadlock each other.
func release(tx *gorm.DB, unpaid order) error {
	if err := tx.Exec("UPDATE orders SET status = ?, closed_at = NOW(3) WHERE id = ?", sampleshop.Closed, unpaid.ID).Error; err != nil {
		return err
	}
	if err := tx.Exec("INSERT INTO order_log (order_id, note) VALUES (?, 'closed unpaid')", unpaid.ID).Error; err != nil {
		return err
	}
	if unpaid.CouponID != nil {
		if err := tx.Exec("UPDATE coupons SET used = 0 WHERE id = ?", *unpaid.CouponID).Error; err != nil {
			return err
		}
	}
	var items []orderItem
	if err := tx.Select("sku_id", "quantity").Find(&items, "order_id = ?", unpaid.ID).Error; err != nil {
		return err
	}
	slices.SortFunc(items, func(a, b orderItem) int { return int(a.SkuID - b.SkuID) })
	for _, item := range items {
		if err := tx.Exec("UPDATE skus SET available = available + ? WHERE id = ?", item.Quantity, item.SkuID).Error; err != nil {
			return err
		}
	}
	return nil
}

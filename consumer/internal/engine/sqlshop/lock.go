package sqlshop

import (
	"context"
	"errors"
	"strconv"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

var errAmbiguousKey = errors.New("the key matches more than one row of the order table")

// Lock implements shop.Shop. Without an order table, only the shop's own code can say that an order is not unpaid.
func (s *Shop) Lock(ctx context.Context, tx *gorm.DB, keys []string) (map[string]shop.Status, error) {
	statuses := make(map[string]shop.Status, len(keys))
	if !s.HasTable() {
		for _, key := range keys {
			statuses[key] = shop.Unpaid
		}
		return statuses, nil
	}
	conn := dbconn.Of(tx)
	if err := s.followSchema(ctx, conn); err != nil {
		return nil, err
	}
	return statuses, s.withPlan(ctx, conn, func(p *plan) error {
		orders, err := s.list(ctx, conn, p, keys, true)
		if err != nil {
			return err
		}
		for shard, orders := range byShard(orders) {
			if err := shard.lock(ctx, conn, orders, statuses); err != nil {
				return within("order", err)
			}
		}
		return nil
	})
}

func (p *plan) lock(ctx context.Context, conn dbconn.Conn, orders []*order, statuses map[string]shop.Status) error {
	found, err := p.lockWithStatus(ctx, conn, rowsOf(orders))
	if err != nil {
		return err
	}
	for _, o := range orders {
		row := found[o.row]
		status, _ := strconv.Atoi(row.Value)
		switch {
		case row.Busy:
			statuses[o.key] = shop.Busy
		case row.Rows > 1:
			return errAmbiguousKey
		case row.Rows == 1:
			statuses[o.key] = shop.Status(status)
		}
		if shop.Status(status) == shop.Unpaid {
			// "7" and "0007" may name one order, which must be closed only once.
			found[o.row] = shopdb.Found{Busy: true}
		}
	}
	return nil
}

// lockWithStatus locks the free rows, and reads the status of each as it is under that lock.
func (p *plan) lockWithStatus(ctx context.Context, conn dbconn.Conn, rows []shopdb.Row) (map[shopdb.Row]shopdb.Found, error) {
	if !p.statusHasQuery {
		return p.orders.TryLock(ctx, conn, rows, p.status)
	}
	// A sub-query sees the database as it was when its statement began. In the locking
	// statement it would miss a payment that commits just before its order is locked.
	found, err := p.orders.TryLock(ctx, conn, rows)
	if err != nil {
		return nil, err
	}
	read, err := p.orders.Read(ctx, conn, rows, p.status)
	for row, locked := range found {
		locked.Value = read[row].Value
		found[row] = locked
	}
	return found, err
}

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

const couponOneIn = 4

// loadBacklog bulk-loads the same orders every time: two lines each, and a coupon on every fourth.
func (s *shop) loadBacklog(ctx context.Context, orders int) error {
	s.first = s.issue(orders)
	s.orders = orders
	group, loading := errgroup.WithContext(ctx)
	group.Go(func() error {
		return s.insertRows(loading, "orders (id, status, coupon_id)", orders, func(i int) string {
			status := sampleshop.Unpaid
			coupon := "NULL"
			if s.isPaid(i) {
				status = sampleshop.Paid
			}
			if i%couponOneIn == 0 {
				coupon = fmt.Sprint(i + 1)
			}
			return fmt.Sprintf("('%s',%d,%s)", s.backlogKey(i), status, coupon)
		})
	})
	group.Go(func() error {
		random := rand.New(rand.NewPCG(1, 1))
		skus := s.shape.skus()
		return s.insertRows(loading, "order_items (order_id, sku_id, quantity)", orders, func(i int) string {
			one := random.IntN(skus)
			other := (one + 1 + random.IntN(skus-1)) % skus
			return fmt.Sprintf("('%[1]s',%[2]d,1),('%[1]s',%[3]d,2)", s.backlogKey(i), one+1, other+1)
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	err := s.exec(ctx,
		"INSERT INTO coupons (id, used) SELECT coupon_id, 1 FROM orders WHERE coupon_id IS NOT NULL",
		`UPDATE skus JOIN (SELECT sku_id, SUM(quantity) AS held FROM order_items GROUP BY sku_id) i ON i.sku_id = skus.id
			SET available = available - held`,
		"ANALYZE TABLE orders, order_items, skus, coupons")
	if err != nil {
		return err
	}
	return s.exec(ctx, s.shape.traitOrNone().schema...)
}

// isPaid leaves the backlog's last order unpaid, so that the last close comes at the end of the queue.
func (s *shop) isPaid(i int) bool {
	return s.shape.hasPaid() && (s.orders-1-i)%s.shape.unpaidOneIn != 0
}

// insertRows inserts the values that row returns for 0 to n-1, many to a statement.
func (s *shop) insertRows(ctx context.Context, into string, n int, row func(i int) string) error {
	const rowsAStatement = 10_000
	pool, err := s.db.DB()
	if err != nil {
		return err
	}
	for from := 0; from < n; from += rowsAStatement {
		rows := make([]string, min(rowsAStatement, n-from))
		for i := range rows {
			rows[i] = row(from + i)
		}
		if _, err := pool.ExecContext(ctx, "INSERT INTO "+into+" VALUES "+strings.Join(rows, ",")); err != nil {
			return fmt.Errorf("load %s: %w", into, err)
		}
	}
	return nil
}

// inChunks calls do for 0 to n-1 in ranges of the given size, in order, on several workers.
func inChunks(ctx context.Context, n, size, workers int, do func(ctx context.Context, from, to int) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for from := 0; from < n && working.Err() == nil; from += size {
		group.Go(func() error { return do(working, from, min(from+size, n)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

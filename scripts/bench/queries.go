package main

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

func (s *shop) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := s.db.WithContext(ctx).Exec(statement).Error; err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}

func (s *shop) number(ctx context.Context, query string) (n int, err error) {
	err = s.db.WithContext(ctx).Raw(query).Scan(&n).Error
	return n, err
}

func (s *shop) expect(ctx context.Context, want int, query string) error {
	got, err := s.number(ctx, query)
	if err == nil && got != want {
		return fmt.Errorf("got %d and not %d from %s", got, want, query)
	}
	return err
}

// awaitNone waits until a query gives 0. It rests for ten times as long as the query took, so that a count takes little from what is timed.
func (s *shop) awaitNone(ctx context.Context, what, query string) error {
	var rest time.Duration
	return s.await(ctx, what, func() (int, error) {
		if err := sleep(ctx, rest); err != nil {
			return 0, err
		}
		asked := time.Now()
		left, err := s.number(ctx, query)
		rest = min(10*time.Since(asked), 100*time.Millisecond)
		return left, err
	})
}

// loadHistory fills the order table on the server with n paid orders of a day ago, whose ids are their numbers. They have no lines.
func (s *shop) loadHistory(ctx context.Context, n int) error {
	const rowsAStatement = 100_000
	started := time.Now()
	s.first = s.issue(n)
	s.orders = n
	err := s.exec(ctx, "ALTER TABLE orders MODIFY id BIGINT AUTO_INCREMENT", "CREATE TABLE offsets (n INT PRIMARY KEY)")
	if err != nil {
		return err
	}
	if err := s.insertRows(ctx, "offsets", min(n, rowsAStatement), func(i int) string { return "(" + strconv.Itoa(i) + ")" }); err != nil {
		return err
	}
	err = inChunks(ctx, n, rowsAStatement, 2, func(ctx context.Context, from, to int) error {
		return s.exec(ctx, fmt.Sprintf("INSERT INTO orders (id, status, created_at) SELECT %d + n, %d, NOW() - INTERVAL 1 DAY FROM offsets WHERE n < %d",
			s.first+from, sampleshop.Paid, to-from))
	})
	if err != nil {
		return err
	}
	log.Printf("loaded %s orders in %.1f s", count(n), time.Since(started).Seconds())
	return s.exec(ctx, "ANALYZE TABLE orders")
}

// timeToClose runs a statement that leaves an order unpaid and due, and returns the seconds until it is closed.
func (s *shop) timeToClose(ctx context.Context, id int, statement string) (float64, error) {
	started := time.Now()
	if err := s.exec(ctx, statement); err != nil {
		return 0, err
	}
	err := s.awaitNone(ctx, "an order to be found", fmt.Sprintf("SELECT status <> %d FROM orders WHERE id = %d", sampleshop.Closed, id))
	return time.Since(started).Seconds(), err
}

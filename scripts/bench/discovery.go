package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// discovered is a shop whose checkout starts no timer. Its orders are due a second after they are made.
var discovered = shape{title: "discovery", discover: true, trait: &trait{
	recipe: strings.Replace(sampleshop.Recipe, "[order]", "[order]\ndeadline = \"UNIX_TIMESTAMP(created_at) + 1\"", 1),
}}

func (l *lab) measureDiscovery(ctx context.Context) error {
	t := l.report.addTable("Discovery", fmt.Sprintf("A narrow table of %s old orders, with an auto-increment id and no other index. "+
		"A new order is due after 1 s, and discovery leaves checkout 2 s to start its timer, so no order can be closed sooner than that. "+
		"A later pass runs once a second. Rows and time are those of all the consumer's statements on the order table, the slow passes over old rows included.", count(l.history)),
		"Passes", "Measured over, s", "Rows read a second", "In statements, ms a second", "From a new order to its close, s")
	return l.withShop(ctx, discovered, func(s *shop) error {
		s.patience = slowPass
		if err := errors.Join(s.prepareOurs(ctx), s.loadHistory(ctx, l.history)); err != nil {
			return err
		}
		// The table has room for only so many kinds of statement, and the earlier parts may have filled it.
		if err := s.exec(ctx, "TRUNCATE performance_schema.events_statements_summary_by_digest"); err != nil {
			return err
		}
		first, err := s.watchDiscovery(ctx, "the first, to its end", func() (series, error) { return s.firstPass(ctx) })
		if err != nil {
			return err
		}
		later, err := s.watchDiscovery(ctx, "the later ones", func() (series, error) { return s.closeNewOrders(ctx, 5) })
		if err = errors.Join(err, s.finish(ctx)); err == nil {
			t.add(first...)
			t.add(later...)
		}
		return err
	})
}

// firstPass returns when discovery stores its progress, which it first does once it has read the whole table.
func (s *shop) firstPass(ctx context.Context) (series, error) {
	if err := s.startOurs(ctx, tuning{}); err != nil {
		return nil, err
	}
	if err := s.awaitNone(ctx, "discovery to begin", "SELECT COUNT(*) = 0 FROM ordertimeout_discovery"); err != nil {
		return nil, err
	}
	delays, err := s.closeNewOrders(ctx, 1)
	if err != nil {
		return nil, err
	}
	return delays, s.awaitNone(ctx, "the first pass", "SELECT mark_column = '' FROM ordertimeout_discovery")
}

// closeNewOrders places n orders one after another, and returns the seconds from each to its close.
func (s *shop) closeNewOrders(ctx context.Context, n int) (delays series, err error) {
	for i := range n {
		// The pauses differ, so that the orders do not all come at the same point between two passes.
		if err := sleep(ctx, time.Second+time.Duration(i)*time.Second/time.Duration(n)); err != nil {
			return nil, err
		}
		id := s.issue(1)
		delay, err := s.timeToClose(ctx, id, fmt.Sprintf("INSERT INTO orders (id) VALUES (%d)", id))
		if err != nil {
			return nil, err
		}
		delays = append(delays, delay)
	}
	return delays, nil
}

// watchDiscovery returns the table's row for what the server did during work.
func (s *shop) watchDiscovery(ctx context.Context, title string, work func() (series, error)) ([]string, error) {
	before, err := s.orderReads(ctx)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	delays, err := work()
	if err != nil {
		return nil, err
	}
	seconds := time.Since(started).Seconds()
	after, err := s.orderReads(ctx)
	row := []string{title, decimal(seconds), "unknown", "unknown", delays.format(decimal)}
	if after.Examined > 0 { // MariaDB has performance_schema off by default.
		row[2] = count((after.Examined - before.Examined) / seconds)
		row[3] = decimal((after.Milliseconds - before.Milliseconds) / seconds)
	}
	return row, err
}

type orderReads struct{ Examined, Milliseconds float64 }

// orderReads sums the statements on the order table so far, but for the one by which timeToClose watches an order.
func (s *shop) orderReads(ctx context.Context) (reads orderReads, err error) {
	err = s.db.WithContext(ctx).Raw(`SELECT SUM(sum_rows_examined) AS examined, SUM(sum_timer_wait) / 1e9 AS milliseconds
		FROM performance_schema.events_statements_summary_by_digest WHERE schema_name = DATABASE() AND digest_text LIKE ? AND digest_text NOT LIKE ?`,
		"%SELECT%`orders`%", "SELECT STATUS !=%").Scan(&reads).Error
	return reads, err
}

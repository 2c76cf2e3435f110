package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// obstacles are compared with the first of them, which has none.
var obstacles = []shape{
	{title: "one table, and no order fails", trait: &trait{closes: all}},
	{title: "64 shards", trait: sharded(64)},
	{title: "1 order in 100 fails", trait: lostCoupons(100)},
	{title: "1 order in 4 fails", trait: lostCoupons(couponOneIn)},
}

func (l *lab) measureObstacles(ctx context.Context) error {
	t := l.report.addTable("Shards and failing orders", fmt.Sprintf("ordertimeout drains %s orders, and is timed from its first close to its last. "+
		"An order fails because its coupon's row is gone. Failing orders lie evenly among the others, and do not count.", count(l.shapeOrders)),
		"Backlog", "From the start to the first close, s", "Orders closed a second", "Of the first row")
	for _, sh := range obstacles {
		c := l.contest(ourSide, sh)
		if !l.attempt(ctx, sh.title, func() error { return l.drainInTurn(ctx, l.otherRuns, c) }) {
			continue
		}
		result := l.drains[c]
		share := ""
		if plain := l.drains[l.contest(ourSide, obstacles[0])].rates.median(); plain > 0 {
			share = fmt.Sprintf("%.0f%%", 100*result.rates.median()/plain)
		}
		t.add(sh.title, result.startUps.format(decimal), result.rates.format(count), share)
	}
	return nil
}

// timeCloses follows the log rows, since the order table cannot cheaply show the end of these drains. It keeps
// the start-up apart, which grows with the shards and would weigh on a short drain.
func (s *shop) timeCloses(ctx context.Context, started time.Time, closes int) (run drainRun, err error) {
	var early int
	err = s.await(ctx, "the first close", func() (left int, err error) {
		early, err = s.resolved(ctx)
		return max(0, 1-early), err
	})
	if err != nil {
		return run, err
	}
	warm := time.Now()
	err = s.awaitNone(ctx, "the drain", fmt.Sprintf("SELECT %d - COUNT(*) FROM order_log", closes))
	return drainRun{rate: float64(closes-early) / time.Since(warm).Seconds(), startUp: warm.Sub(started).Seconds()}, err
}

func all(orders int) int { return orders }

// sharded deals the orders and their lines out to n tables each, and leaves views of them for the check of the books.
func sharded(n int) *trait {
	var schema []string
	for _, table := range []struct{ name, key string }{{name: "orders", key: "id"}, {name: "order_items", key: "order_id"}} {
		var selects []string
		for i := range n {
			shard := fmt.Sprintf("%s_%d", table.name, i)
			schema = append(schema,
				fmt.Sprintf("CREATE TABLE %s LIKE %s", shard, table.name),
				fmt.Sprintf("INSERT INTO %s SELECT * FROM %s WHERE %s %% %d = %d", shard, table.name, table.key, n, i),
				"ANALYZE TABLE "+shard)
			selects = append(selects, "SELECT * FROM "+shard)
		}
		schema = append(schema, "DROP TABLE "+table.name, "CREATE VIEW "+table.name+" AS "+strings.Join(selects, " UNION ALL "))
	}
	toShards := strings.NewReplacer(`"orders"`, fmt.Sprintf("\"orders_{shard}\"\nshards = %d", n), "FROM orders", "FROM orders_{shard}", "FROM order_items", "FROM order_items_{shard}")
	return &trait{schema: schema, recipe: toShards.Replace(sampleshop.Recipe), closes: all}
}

// lostCoupons takes the coupon's row from one order in n, which must be a multiple of couponOneIn.
func lostCoupons(n int) *trait {
	return &trait{
		schema: []string{
			fmt.Sprintf("CREATE TABLE lost_coupons AS SELECT * FROM coupons WHERE id %% %d = 1", n),
			"DELETE coupons FROM coupons JOIN lost_coupons USING (id)",
		},
		closes:  func(orders int) int { return orders - (orders+n-1)/n },
		restore: "INSERT INTO coupons SELECT * FROM lost_coupons",
	}
}

package ordertable_test

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/migrations"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// countingConn counts the queries that are sent through it.
type countingConn struct {
	dbconn.Conn
	queries int
}

func (c *countingConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	c.queries++
	return c.Conn.QueryContext(ctx, query, args...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ordersIn(table string) shopdb.OrderSQL {
	return shopdb.OrderSQL{
		Table: table, Key: "number", Unpaid: "state = 'new'", Paid: "state = 'paid'", Deadline: "UNIX_TIMESTAMP(due_at)",
		UnpaidWords: []string{"state"}, DeadlineWords: []string{"due_at"},
	}
}

// unlikeShards makes four shards of 3,000 paid orders. Each has other indexes, so each is read by another method.
func unlikeShards(t *testing.T, db *gorm.DB) shopdb.OrderSQL {
	all := ordersIn("orders_{shard}")
	for i, rest := range []string{
		"id BIGINT AUTO_INCREMENT PRIMARY KEY) COLLATE utf8mb4_general_ci",
		"id BIGINT PRIMARY KEY, KEY (state)) COLLATE utf8mb4_unicode_ci",
		"id BIGINT PRIMARY KEY, KEY (due_at)) COLLATE utf8mb4_bin",
		"id BIGINT PRIMARY KEY) CHARSET latin1",
	} {
		table := "orders_" + strconv.Itoa(i)
		must(t, db.Exec("CREATE TABLE "+table+" (number VARCHAR(20) UNIQUE, state VARCHAR(10), due_at DATETIME, "+rest).Error)
		must(t, db.Exec(fmt.Sprintf(`INSERT INTO %s (id, number, state, due_at) WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
			SELECT a.i * 1000 + b.i + 1, CONCAT('%d-', a.i * 1000 + b.i + 1), 'paid', NOW() - INTERVAL 9000 - a.i * 1000 - b.i MINUTE FROM n a, n b WHERE a.i < 3`, table, i)).Error)
		all.Shards = append(all.Shards, ordersIn(table))
	}
	return all
}

// findUntil steps the finder until done says so of the keys that it has found.
func findUntil(t *testing.T, finder *ordertable.Finder, what string, done func(found map[string]bool) bool) {
	t.Helper()
	found := map[string]bool{}
	testservers.Eventually(t, what, func() bool {
		orders, err := finder.Step(t.Context(), time.Now())
		must(t, err)
		for _, order := range orders {
			found[order.Key] = true
		}
		return done(found)
	})
}

func TestNewAndOldOrdersAreFoundInEveryShard(t *testing.T) {
	t.Parallel()
	db, _ := testservers.MySQL(t)
	recipe := unlikeShards(t, db)
	table := ordertable.New(dbconn.Of(db), recipe)
	finder := table.NewFinder(10*time.Millisecond, 10*time.Millisecond)
	findUntil(t, finder, "the first pass", func(map[string]bool) bool { return !finder.CoveredAt().IsZero() })

	for i, shard := range recipe.Shards {
		must(t, db.Exec("UPDATE "+shard.Table+" SET state = 'new' WHERE id = 1").Error)
		must(t, db.Exec("INSERT INTO "+shard.Table+" (id, number, state, due_at) VALUES (5000, ?, 'new', NOW())", fmt.Sprint(i, "-é")).Error)
	}
	findUntil(t, finder, "two orders in each shard", func(found map[string]bool) bool { return len(found) == 8 && found["3-é"] })

	unpaid := 0
	must(t, table.EachUnpaid(t.Context(), func(page []ordertable.Order) error {
		unpaid += len(page)
		return nil
	}))
	orders, err := table.Read(t.Context(), []string{"0-1", "2-7", "3-é", "9-9"})
	must(t, err)
	if unpaid != 8 || len(orders) != 3 || !orders["0-1"].Unpaid || !orders["2-7"].Paid || orders["3-é"].State != "state=new" {
		t.Errorf("%d unpaid orders, and by key: %+v", unpaid, orders)
	}
}

func TestAWrongTimeZoneIsSeenInWhicheverShardGetsTheOrders(t *testing.T) {
	t.Parallel()
	db, _ := testservers.MySQL(t)
	recipe := unlikeShards(t, db)
	for i := range recipe.Shards {
		recipe.Shards[i].CreationTime = "UNIX_TIMESTAMP(due_at)"
	}
	table := ordertable.New(dbconn.Of(db), recipe)
	var watch ordertable.ZoneWatch
	var err error
	now := time.Now()
	for i := range 5 {
		now = now.Add(10 * time.Second)
		anHourEarly := now.Add(-time.Hour).Unix()
		must(t, db.Exec("INSERT INTO orders_2 (id, number, state, due_at) VALUES (?, ?, 'new', FROM_UNIXTIME(?))", 5000+i, i, anHourEarly).Error)
		err = watch.Check(t.Context(), table, now)
	}
	if err == nil || !strings.Contains(err.Error(), "1h0m0s") {
		t.Errorf("got %v", err)
	}
}

func TestIdleStatementsDoNotGrowWithTheShards(t *testing.T) {
	t.Parallel()
	db, _ := testservers.MySQL(t)
	sharded := ordersIn("orders_{shard}")
	for i := range 16 {
		table := "orders_" + strconv.Itoa(i)
		must(t, db.Exec("CREATE TABLE "+table+" (id BIGINT AUTO_INCREMENT PRIMARY KEY, number VARCHAR(20) UNIQUE, state VARCHAR(10), due_at DATETIME)").Error)
		sharded.Shards = append(sharded.Shards, ordersIn(table))
	}
	conn := &countingConn{Conn: dbconn.Of(db)}
	table := ordertable.New(conn, sharded)
	finder := table.NewFinder(time.Millisecond, time.Hour)
	findUntil(t, finder, "the first pass", func(map[string]bool) bool { return !finder.CoveredAt().IsZero() })

	background.Sleep(t.Context(), time.Until(finder.Next()))
	conn.queries = 0
	_, err := finder.Step(t.Context(), time.Now())
	must(t, err)
	_, err = table.Read(t.Context(), []string{"1"})
	must(t, err)
	// The end of a page, the page, the tail, and the read by key.
	if conn.queries < 2 || conn.queries > 4 {
		t.Errorf("16 shards took %d statements", conn.queries)
	}
}

func TestAKeyNamesItsOrderHoweverTheServerPadsIt(t *testing.T) {
	t.Parallel()
	for column, spellings := range map[string][]string{
		"INT(6) ZEROFILL": {"7", "000007"},
		"DECIMAL(8, 2)":   {"7", "7.00"},
		"BINARY(3)":       {"7", "7\x00\x00"},
	} {
		db, _ := testservers.MySQL(t)
		pool, err := db.DB()
		must(t, err)
		_, err = migrations.Apply(t.Context(), pool)
		must(t, err)
		must(t, db.Exec("CREATE TABLE orders (number "+column+" PRIMARY KEY, state VARCHAR(10), due_at DATETIME)").Error)
		must(t, db.Exec("INSERT INTO orders VALUES ('7', 'new', NOW()), ('8', 'new', NOW())").Error)
		table := ordertable.New(pool, ordersIn("orders"))
		for _, key := range spellings {
			must(t, db.Exec("DELETE FROM ordertimeout_timers").Error)
			must(t, db.Exec("INSERT INTO ordertimeout_timers (order_key, timeout_seconds) VALUES (?, 60)", key).Error)
			found, err := table.Read(t.Context(), []string{key})
			must(t, err)
			must(t, table.EachUnpaid(t.Context(), func(page []ordertable.Order) error {
				left, err := ordertable.WithoutTimer(t.Context(), timers.Store{Conn: pool}, page)
				if !found[key].Unpaid || len(left) != 1 || left[0].Key != "8" {
					t.Errorf("%s with a timer for %q: read %+v, and without a timer %+v", column, key, found, left)
				}
				return err
			}))
		}
	}
}

package redistrigger_test

import (
	"context"
	"database/sql"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// The sweeper is off in all these tests, so an order whose alarm is lost never closes.

// sharedRedis returns a client of the shared server, and a function that starts a shop's consumer under one prefix there.
func sharedRedis(t *testing.T) (client *redis.Client, prefix string, start func(*shoptest.Shop) (stop func())) {
	t.Helper()
	url, prefix := testservers.Redis(t)
	options, err := redis.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	client = redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client, prefix, func(s *shoptest.Shop) func() {
		config := configFor(s, url)
		config.Prefix = prefix
		return s.Start(config)
	}
}

// checkoutWithAlarmsElsewhere makes timers that are due in a second, and that say that their alarms are set.
func checkoutWithAlarmsElsewhere(s *shoptest.Shop, keys []string) {
	s.Checkout(keys, producer.After(time.Hour))
	s.Exec("UPDATE ordertimeout_timers SET deadline = UTC_TIMESTAMP(3) + INTERVAL 1 SECOND, look_at = deadline WHERE state = 'waiting'")
}

func TestTwoDatabasesWithOnePrefixKeepTheirOwnAlarms(t *testing.T) {
	t.Parallel()
	client, prefix, start := sharedRedis(t)
	east := shoptest.New(t)
	west := shoptest.New(t)
	start(west)
	stopEast := start(east)
	east.Checkout(shoptest.Keys(1, 20), producer.After(3*time.Second))
	testservers.Eventually(t, "the alarms to be set", func() bool {
		return east.Count("SELECT COUNT(*) FROM ordertimeout_timers WHERE look_at IS NULL") == 0
	})
	stopEast()

	// West alone is running when east's alarms fall due.
	west.Checkout([]string{"21"}, producer.After(3*time.Second))
	west.Await(consumer.Closed, "21")
	if sets := client.Keys(t.Context(), "{"+prefix+"}*:due").Val(); len(sets) != 1 {
		t.Fatalf("the sets with alarms are %q; want east's", sets)
	}
	start(east)
	east.Await(consumer.Closed, shoptest.Keys(1, 20)...)
	east.CheckBooks(20)
}

func TestAlarmsThatAReleasedReplicaLeavesBehindRing(t *testing.T) {
	t.Parallel()
	client, prefix, start := sharedRedis(t)
	s := shoptest.New(t)
	start(s)
	s.Checkout([]string{"1"}, producer.After(time.Second))
	s.Await(consumer.Closed, "1")

	// These are the keys and scores of version 1, which sets one alarm and dies with another claimed.
	s.Place("2", "3")
	s.Exec("INSERT INTO ordertimeout_timers (order_key, deadline, look_at) VALUES " +
		"('2', UTC_TIMESTAMP(3), UTC_TIMESTAMP(3)), ('3', UTC_TIMESTAMP(3), UTC_TIMESTAMP(3))")
	due := "{" + prefix + "}:due"
	claimed := "{" + prefix + "}:claimed"
	soon := float64(time.Now().Add(time.Second).UnixMilli())
	s.Must(client.ZAdd(t.Context(), due, redis.Z{Member: "2", Score: soon}).Err())
	s.Must(client.ZAdd(t.Context(), claimed, redis.Z{Member: "3", Score: soon}).Err())
	s.Await(consumer.Closed, "2", "3")
	if left := client.Exists(t.Context(), due, claimed).Val(); left != 0 {
		t.Errorf("%d of the old keys are left", left)
	}
}

func TestADatabaseThatHasMovedGetsItsAlarmsAgain(t *testing.T) {
	t.Parallel()
	_, _, start := sharedRedis(t)
	s := shoptest.New(t)
	s.Must(s.Store().SetTrigger(t.Context(), "redis"))
	checkoutWithAlarmsElsewhere(s, shoptest.Keys(1, 20))
	start(s)
	s.Await(consumer.Closed, shoptest.Keys(1, 20)...)
}

// movable returns a pool whose next connection goes to the database that target names.
func movable(s *shoptest.Shop, target *atomic.Pointer[string]) *gorm.DB {
	config, err := mysql.ParseDSN(s.DSN)
	s.Must(err)
	s.Must(config.Apply(mysql.BeforeConnect(func(_ context.Context, next *mysql.Config) error {
		wanted, err := mysql.ParseDSN(*target.Load())
		if err == nil {
			next.DBName = wanted.DBName
		}
		return err
	})))
	connector, err := mysql.NewConnector(config)
	s.Must(err)
	pool := sql.OpenDB(connector)
	pool.SetConnMaxLifetime(time.Second)
	s.T.Cleanup(func() { s.Must(pool.Close()) })
	db, err := gorm.Open(gormmysql.New(gormmysql.Config{Conn: pool}))
	s.Must(err)
	return db
}

func TestTheAlarmsFollowADatabaseThatMovesUnderARunningConsumer(t *testing.T) {
	t.Parallel()
	client, prefix, start := sharedRedis(t)
	before := shoptest.New(t)
	after := shoptest.New(t)
	var target atomic.Pointer[string]
	target.Store(&before.DSN)
	start(&shoptest.Shop{T: t, DB: movable(before, &target)})
	anyAlarms := func() bool { return len(client.Keys(t.Context(), "{"+prefix+"}*:due").Val()) > 0 }
	before.Checkout([]string{"1"}, producer.After(time.Hour))
	testservers.Eventually(t, "the alarm to be set", anyAlarms)

	checkoutWithAlarmsElsewhere(after, shoptest.Keys(1, 20))
	target.Store(&after.DSN)
	after.Await(consumer.Closed, shoptest.Keys(1, 20)...)
	testservers.Eventually(t, "the old set to be deleted", func() bool { return !anyAlarms() })
}

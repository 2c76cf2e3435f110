package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func openEmptyDatabase(ctx context.Context) (db *gorm.DB, drop func()) {
	db, _, dropDatabase, err := testservers.NewDatabase(ctx, testservers.UniqueName())
	check(err)
	return db, func() { check(dropDatabase()) }
}

// A program may call Migrate at every start. It does nothing when the tables are up to date.
func ExampleMigrate() {
	ctx := context.Background()
	db, drop := openEmptyDatabase(ctx)
	defer drop()

	fmt.Println(consumer.Migrate(ctx, db))
	fmt.Println(consumer.Migrate(ctx, db))
	fmt.Println(db.Migrator().HasTable("ordertimeout_timers"))
	// Output:
	// <nil>
	// <nil>
	// true
}

// New names the field that is wrong.
func ExampleNew() {
	db, drop := openEmptyDatabase(context.Background())
	defer drop()

	_, err := consumer.New(db, consumer.Config{})
	if wrong, ok := errors.AsType[*consumer.FieldError](err); ok {
		fmt.Println(wrong.Field)
	}
	// Output: Shop
}

// An order page calls CloseDue first, so that it never offers an overdue order for payment.
func ExampleConsumer_CloseDue() {
	ctx := context.Background()
	db, drop := openEmptyDatabase(ctx)
	defer drop()
	check(consumer.Migrate(ctx, db))
	check(db.Exec("CREATE TABLE orders (id BIGINT PRIMARY KEY, status INT)").Error)
	check(db.Exec("INSERT INTO orders VALUES (1001, 0), (1002, 0)").Error)
	check(db.Exec(`INSERT INTO ordertimeout_timers (order_key, deadline)
		VALUES ('1001', UTC_TIMESTAMP() - INTERVAL 1 SECOND), ('1002', UTC_TIMESTAMP() + INTERVAL 1 HOUR)`).Error)
	how := recipe.Recipe{Order: recipe.Order{Table: "orders", Key: "id", Unpaid: "status = 0", Paid: "status = 1", Close: "status = 2"}}
	orders, err := how.Bind(ctx, db)
	check(err)
	c, err := consumer.New(db, consumer.Config{Shop: orders, Logger: slog.New(slog.DiscardHandler)})
	check(err)

	found, err := c.CloseDue(ctx, "1001", "1002")
	check(err)
	fmt.Println("1001 is payable:", found["1001"].Payable)
	fmt.Println("1002 is payable:", found["1002"].Payable)
	// Output:
	// 1001 is payable: false
	// 1002 is payable: true
}

// Migrate makes the tables, New the consumer, and Run closes orders until its context ends.
func ExampleConsumer_Run() {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	db, drop := openEmptyDatabase(ctx)
	defer drop()
	check(consumer.Migrate(ctx, db))
	check(db.Exec("CREATE TABLE orders (id BIGINT PRIMARY KEY, status INT)").Error)
	check(db.Exec("INSERT INTO orders VALUES (1001, 0)").Error)
	check(db.Exec("INSERT INTO ordertimeout_timers (order_key, timeout_seconds) VALUES ('1001', 0.1)").Error)

	how := recipe.Recipe{Order: recipe.Order{Table: "orders", Key: "id", Unpaid: "status = 0", Paid: "status = 1", Close: "status = 2"}}
	orders, err := how.Bind(ctx, db)
	check(err)
	c, err := consumer.New(db, consumer.Config{
		Shop:   orders,
		Logger: slog.New(slog.DiscardHandler),
		OnReport: func(report consumer.Report) {
			for _, order := range report.Closed {
				fmt.Println("closed", order.Key)
				stop()
			}
		},
	})
	check(err)
	fmt.Println(c.Ready(ctx))
	check(c.Run(ctx))
	// Output:
	// the consumer is not running
	// closed 1001
}

// One process serves two order tables, each in its own scope.
func ExampleGroup() {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	db, drop := openEmptyDatabase(ctx)
	defer drop()
	check(consumer.Migrate(ctx, db))

	var group consumer.Group
	var running sync.WaitGroup
	closed := make(chan string, 2)
	for _, table := range []string{"orders", "top_ups"} {
		check(db.Exec("CREATE TABLE " + table + " (id BIGINT PRIMARY KEY, status INT)").Error)
		check(db.Exec("INSERT INTO " + table + " VALUES (1, 0)").Error)
		check(db.Exec("INSERT INTO ordertimeout_timers (scope, order_key, timeout_seconds) VALUES (?, '1', 0.1)", table).Error)

		how := recipe.Recipe{Order: recipe.Order{Scope: table, Table: table, Key: "id", Unpaid: "status = 0", Close: "status = 2"}}
		orders, err := how.Bind(ctx, db)
		check(err)
		c, err := consumer.New(db, consumer.Config{
			Shop:   orders,
			Group:  &group,
			Logger: slog.New(slog.DiscardHandler),
			Events: consumer.EventsConfig{Handler: func(_ context.Context, event consumer.Event) error {
				closed <- event.Scope
				return nil
			}},
		})
		check(err)
		running.Go(func() { check(c.Run(ctx)) })
	}
	fmt.Println(<-closed)
	fmt.Println(<-closed)
	stop()
	running.Wait()
	// Unordered output:
	// orders
	// top_ups
}

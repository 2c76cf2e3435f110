package producer_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/migrations"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// Checkout stores the order and starts its timer in one transaction.
func Example() {
	ctx := context.Background()
	db, drop := openExampleDatabase(ctx)
	defer drop()

	p, err := producer.New(db, producer.Config{Timeout: 15 * time.Minute})
	stopOn(err)
	defer p.Shutdown(ctx) //nolint:errcheck // Without a broker there is nothing to send.

	stopOn(db.Transaction(func(tx *gorm.DB) error {
		if err := tx.Exec("INSERT INTO orders (id) VALUES ('A1001')").Error; err != nil {
			return err
		}
		return p.Schedule(ctx, tx, "A1001")
	}))
	printTimer(db, "A1001")
	// Output: A1001 is waiting, with 15 minutes to pay
}

// A shop without GORM passes its own transaction, from database/sql, sqlx or ent.
func ExampleNewClient() {
	ctx := context.Background()
	db, drop := openExampleDatabase(ctx)
	defer drop()
	pool, err := db.DB()
	stopOn(err)

	p, err := producer.NewClient(pool, producer.Config{})
	stopOn(err)
	tx, err := pool.BeginTx(ctx, nil)
	stopOn(err)
	stopOn(p.Schedule(ctx, tx, "A1001"))
	stopOn(tx.Commit())
	printTimer(db, "A1001")
	// Output: A1001 is waiting, with 30 minutes to pay
}

func ExampleNew() {
	db, drop := openExampleDatabase(context.Background())
	defer drop()

	_, err := producer.New(db, producer.Config{Timeout: 15 * time.Minute, RemindBefore: 5 * time.Minute})
	fmt.Println(err)
	_, err = producer.New(db, producer.Config{Timeout: 15 * time.Minute, RemindBefore: time.Hour})
	fmt.Println(errors.Is(err, producer.ErrInvalid))
	// Output:
	// <nil>
	// true
}

// A Producer from NewSQL takes each transaction through SQLTx.
func ExampleNewSQL() {
	ctx := context.Background()
	db, drop := openExampleDatabase(ctx)
	defer drop()
	pool, err := db.DB()
	stopOn(err)

	p, err := producer.NewSQL(pool, producer.Config{})
	stopOn(err)
	tx, err := pool.BeginTx(ctx, nil)
	stopOn(err)
	stopOn(p.Schedule(ctx, producer.SQLTx(tx), "A1001"))
	stopOn(tx.Commit())
	printTimer(db, "A1001")
	// Output: A1001 is waiting, with 30 minutes to pay
}

// With SQLTx one Producer serves both GORM and the parts of a shop that use database/sql.
func ExampleSQLTx() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()
	pool, err := db.DB()
	stopOn(err)

	tx, err := pool.BeginTx(ctx, nil)
	stopOn(err)
	stopOn(p.Forget(ctx, producer.SQLTx(tx), "A1001"))
	stopOn(tx.Commit())
	printTimer(db, "A1001")
	// Output: A1001 is forgotten
}

// Shutdown gets a context of its own, because the program's has usually ended by then.
func ExampleClient_Shutdown() {
	_, p, drop := openExampleShop(context.Background())
	defer drop()

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	fmt.Println(p.Shutdown(ctx))
	// Output: <nil>
}

// An order can have its own time to pay, and a reminder.
func ExampleClient_Schedule() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()

	stopOn(db.Transaction(func(tx *gorm.DB) error {
		return p.Schedule(ctx, tx, "A1002", producer.After(2*time.Hour), producer.RemindBefore(10*time.Minute))
	}))
	printTimer(db, "A1002")
	// Output: A1002 is waiting, with 120 minutes to pay
}

func ExampleClient_Reschedule() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()

	stopOn(db.Transaction(func(tx *gorm.DB) error {
		return p.Reschedule(ctx, tx, "A1001", time.Now().Add(time.Hour))
	}))
	printTimer(db, "A1001")
	// Output: A1001 is waiting, with 60 minutes to pay
}

// The shop leaves the order's row alone. A consumer closes it and gives its stock back.
func ExampleClient_Cancel() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()

	err := db.Transaction(func(tx *gorm.DB) error { return p.Cancel(ctx, tx, "A1001") })
	if errors.Is(err, producer.ErrFinished) {
		fmt.Println("it is too late to cancel")
		return
	}
	stopOn(err)
	printTimer(db, "A1001")
	// Output: A1001 is closing
}

// The buyer has chosen cash on delivery, so the order must never time out.
func ExampleClient_Forget() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()

	stopOn(db.Transaction(func(tx *gorm.DB) error { return p.Forget(ctx, tx, "A1001") }))
	printTimer(db, "A1001")
	// Output: A1001 is forgotten
}

// The buyer had chosen cash on delivery, and now wants to pay online after all.
func ExampleClient_Reopen() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()
	stopOn(db.Transaction(func(tx *gorm.DB) error { return p.Forget(ctx, tx, "A1001") }))

	stopOn(db.Transaction(func(tx *gorm.DB) error {
		if err := p.Reopen(ctx, tx, "A1001", producer.After(10*time.Minute)); err != nil {
			return err
		}
		return tx.Exec("UPDATE orders SET status = 'unpaid' WHERE id = 'A1001'").Error
	}))
	printTimer(db, "A1001")
	// Output: A1001 is waiting, with 10 minutes to pay
}

// The gateway calls back twice for one payment, and then the buyer pays again.
func ExampleClient_Pay() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()

	for _, paymentID := range []string{"pi_1", "pi_1", "pi_2"} {
		// The callback commits on every outcome, since a rollback would lose a refund.
		stopOn(db.Transaction(func(tx *gorm.DB) error {
			outcome, err := p.Pay(ctx, tx, "A1001", paymentID)
			fmt.Println(paymentID, outcome)
			if err != nil || outcome != producer.Accepted && outcome != producer.Untracked {
				return err
			}
			return tx.Exec("UPDATE orders SET status = 'paid' WHERE id = 'A1001' AND status = 'unpaid'").Error
		}))
	}
	// Output:
	// pi_1 accepted
	// pi_1 duplicate
	// pi_2 refund
}

// The payment has won the order, but the shop finds that it is for the wrong amount.
func ExampleClient_Reject() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()

	stopOn(db.Transaction(func(tx *gorm.DB) error {
		if _, err := p.Pay(ctx, tx, "A1001", "pi_1"); err != nil {
			return err
		}
		return p.Reject(ctx, tx, "A1001", "pi_1")
	}))
	printTimer(db, "A1001")
	// Output: A1001 is waiting, with 30 minutes to pay
}

// The last refund of each page says where the next page begins.
func ExampleClient_RefundsDue() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()
	stopOn(db.Transaction(func(tx *gorm.DB) error { return p.Reject(ctx, tx, "A1001", "pi_1") }))

	var last producer.DueRefund
	for {
		page, err := p.RefundsDue(ctx, last, 100)
		stopOn(err)
		if len(page) == 0 {
			break
		}
		for _, refund := range page {
			fmt.Println(refund.Key, refund.PaymentID, refund.Reason)
		}
		last = page[len(page)-1]
	}
	// Output: A1001 pi_1 rejected
}

// The shop calls it once the gateway has paid the money back.
func ExampleClient_SettleRefund() {
	ctx := context.Background()
	db, p, drop := openExampleShop(ctx)
	defer drop()
	stopOn(db.Transaction(func(tx *gorm.DB) error { return p.Reject(ctx, tx, "A1001", "pi_1") }))

	stopOn(db.Transaction(func(tx *gorm.DB) error { return p.SettleRefund(ctx, tx, "A1001", "pi_1") }))
	due, err := p.RefundsDue(ctx, producer.DueRefund{}, 100)
	stopOn(err)
	fmt.Println(len(due), "refunds are due")
	// Output: 0 refunds are due
}

func stopOn(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// openExampleDatabase returns a migrated database with an empty order table.
func openExampleDatabase(ctx context.Context) (db *gorm.DB, drop func()) {
	db, _, dropDatabase, err := testservers.NewDatabase(ctx, testservers.UniqueName())
	stopOn(err)
	pool, err := db.DB()
	stopOn(err)
	_, err = migrations.Apply(ctx, pool)
	stopOn(err)
	stopOn(db.Exec("CREATE TABLE orders (id VARCHAR(20) PRIMARY KEY, status VARCHAR(10) DEFAULT 'unpaid')").Error)
	return db, func() { stopOn(dropDatabase()) }
}

// openExampleShop returns a shop that has just checked out the order A1001.
func openExampleShop(ctx context.Context) (db *gorm.DB, p *producer.Producer, drop func()) {
	db, drop = openExampleDatabase(ctx)
	p, err := producer.New(db, producer.Config{})
	stopOn(err)
	stopOn(db.Exec("INSERT INTO orders (id) VALUES ('A1001')").Error)
	stopOn(db.Transaction(func(tx *gorm.DB) error { return p.Schedule(ctx, tx, "A1001") }))
	return db, p, drop
}

func printTimer(db *gorm.DB, key string) {
	var timer struct {
		State   string
		Minutes int
	}
	stopOn(db.Raw(`SELECT state, ROUND(TIMESTAMPDIFF(SECOND, created_at, deadline) / 60) AS minutes
		FROM ordertimeout_timers WHERE order_key = ?`, key).Scan(&timer).Error)
	if timer.State == "waiting" {
		fmt.Printf("%s is waiting, with %d minutes to pay\n", key, timer.Minutes)
	} else {
		fmt.Printf("%s is %s\n", key, timer.State)
	}
}

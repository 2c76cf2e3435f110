package producer_test

import (
	"database/sql"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
)

var repeatableRead = &sql.TxOptions{Isolation: sql.LevelRepeatableRead}

func TestPayWithoutATimerLocksNoGap(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, schedule(t, db, p, "A"))
	must(t, schedule(t, db, p, "Z"))
	must(t, db.Transaction(func(callback *gorm.DB) error {
		if outcome, err := p.Pay(t.Context(), callback, "M", "p"); outcome != producer.Untracked {
			t.Errorf("got %q, %v", outcome, err)
		}
		refused(t, "Cancel", p.Cancel(t.Context(), callback, "O"), producer.ErrNoTimer)
		return db.Transaction(func(checkout *gorm.DB) error {
			must(t, checkout.Exec("SET innodb_lock_wait_timeout = 1").Error)
			for _, key := range []string{"L", "N", "P"} {
				must(t, p.Schedule(t.Context(), checkout, key))
				_, err := p.Pay(t.Context(), checkout, key, "p")
				must(t, err)
			}
			return nil
		})
	}, repeatableRead))
	must(t, schedule(t, db, p, "M"))
}

func TestPaySeesPastAnOldSnapshot(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, db.Transaction(func(tx *gorm.DB) error {
		var rows int
		must(t, tx.Raw("SELECT COUNT(*) FROM ordertimeout_timers").Scan(&rows).Error)
		must(t, schedule(t, db, p, "A1"))
		pay(t, db, p, "A1", "first", producer.Accepted)
		for id, want := range map[string]producer.Outcome{"first": producer.Duplicate, "second": producer.Refund} {
			if got, err := p.Pay(t.Context(), tx, "A1", id); got != want {
				t.Errorf("payment %s: got %q, %v; want %s", id, got, err, want)
			}
		}
		return nil
	}, repeatableRead))
}

func TestCallbacksAtOnceAcceptOnePayment(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, schedule(t, db, p, "A1"))
	outcomes := make([]producer.Outcome, 12)
	var callbacks errgroup.Group
	for i := range outcomes {
		callbacks.Go(func() error {
			return db.Transaction(func(tx *gorm.DB) (err error) {
				outcomes[i], err = p.Pay(t.Context(), tx, "A1", fmt.Sprint("p", i%3))
				return err
			})
		})
	}
	must(t, callbacks.Wait())
	counts := map[producer.Outcome]int{}
	for _, outcome := range outcomes {
		counts[outcome]++
	}
	if got := fmt.Sprint(counts); got != "map[accepted:1 duplicate:3 refund:8]" {
		t.Errorf("outcomes: %s", got)
	}
}

func TestARefundIsListedUntilItIsSettled(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	listed := func() (all string) {
		for after := (producer.DueRefund{}); ; {
			page, err := p.RefundsDue(t.Context(), after, 1)
			if must(t, err); len(page) == 0 {
				return all
			}
			after = page[0]
			all += fmt.Sprintf("%s/%s:%s ", after.Key, after.PaymentID, after.Reason)
		}
	}
	settle := func(key, id string) error {
		return db.Transaction(func(tx *gorm.DB) error { return p.SettleRefund(t.Context(), tx, key, id) })
	}
	must(t, schedule(t, db, p, "A1"))
	pay(t, db, p, "A1", "won", producer.Accepted)
	pay(t, db, p, "A1", "lost", producer.Refund)
	pay(t, db, p, "B2", "stray", producer.Untracked)
	must(t, db.Transaction(func(tx *gorm.DB) error { return p.Reject(t.Context(), tx, "B2", "stray") }))
	if got := listed(); got != "A1/lost:paid_twice B2/stray:rejected " {
		t.Errorf("refunds due: %s", got)
	}
	refused(t, "settling an accepted payment", settle("A1", "won"), producer.ErrNoRefund)
	must(t, settle("A1", "lost"))
	must(t, settle("A1", "lost"))
	pay(t, db, p, "A1", "lost", producer.Refund)
	if got := listed(); got != "B2/stray:rejected " {
		t.Errorf("refunds due after one was settled: %s", got)
	}
}

func TestDatabaseSQLUsersHaveTheSameCalls(t *testing.T) {
	t.Parallel()
	db, viaGORM := setUp(t, producer.Config{})
	pool, err := db.DB()
	must(t, err)
	p, err := producer.NewSQL(pool, producer.Config{})
	must(t, err)
	for key, end := range map[string]func(*sql.Tx) error{"kept": (*sql.Tx).Commit, "undone": (*sql.Tx).Rollback} {
		tx, err := pool.BeginTx(t.Context(), nil)
		must(t, err)
		must(t, p.Schedule(t.Context(), producer.SQLTx(tx), key))
		must(t, end(tx))
	}
	pay(t, db, viaGORM, "kept", "p", producer.Accepted)
	pay(t, db, viaGORM, "undone", "p", producer.Untracked)
}

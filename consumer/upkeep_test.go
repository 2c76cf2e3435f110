package consumer_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestSweepersOnEveryReplicaCloseWhatTheQueueMissed(t *testing.T) {
	t.Parallel()
	// The messages go to queues that no consumer reads.
	s := shoptest.New(t).UseBroker(brief)
	keys := shoptest.Keys(1, 1500)
	s.Checkout(keys)
	s.Checkout([]string{"9999"}, producer.After(time.Hour))
	s.AMQPURL, s.Prefix = testservers.RabbitMQ(t)
	for range 3 {
		s.Start(consumer.Config{SweepInterval: 100 * time.Millisecond})
	}
	triggered{Shop: s, name: "sweeper"}.awaitClosed(keys...)
	s.CheckBooks(len(keys))
}

func TestPruningKeepsWhatIsOpenRecentOrOwed(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout(shoptest.Keys(1, 1200), producer.After(time.Hour))
	s.Pay("1", "won", producer.Accepted)
	s.Pay("1", "owed", producer.Refund)
	s.Pay("1", "repaid", producer.Refund)
	s.InTx(func(tx *gorm.DB) error {
		return errors.Join(s.Producer.SettleRefund(t.Context(), tx, "1", "repaid"), s.Producer.Cancel(t.Context(), tx, "5"))
	})
	s.Exec("UPDATE ordertimeout_timers SET state = 'closed' WHERE CAST(order_key AS UNSIGNED) > 4")
	s.Exec("UPDATE ordertimeout_timers SET state = 'parked' WHERE order_key = '2'")
	s.Exec("UPDATE ordertimeout_timers SET look_at = UTC_TIMESTAMP() - INTERVAL 31 DAY WHERE state <> 'waiting'")
	s.Exec("UPDATE ordertimeout_payments SET received_at = received_at - INTERVAL 31 DAY, settled_at = settled_at - INTERVAL 31 DAY")
	s.Exec("UPDATE ordertimeout_events SET next_at = next_at - INTERVAL 31 DAY")
	s.Pay("3", "recent", producer.Accepted)

	s.Start(consumer.Config{})
	left := func() (all string) {
		s.Must(s.DB.Raw(`SELECT CONCAT((SELECT GROUP_CONCAT(order_key ORDER BY order_key) FROM ordertimeout_timers), ' ',
			(SELECT GROUP_CONCAT(payment_id ORDER BY payment_id) FROM ordertimeout_payments), ' ',
			(SELECT COUNT(*) FROM ordertimeout_history) + (SELECT COUNT(*) FROM ordertimeout_events))`).Scan(&all).Error)
		return all
	}
	testservers.Eventually(t, "the old rows to go", func() bool { return left() == "2,3,4 owed,recent 0" })
	s.Pay("1", "owed", producer.Refund)
}

func TestPruningKeepsTheDepositOfAnOrderThatHasNoTimerYet(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Exec(`INSERT INTO ordertimeout_payments (scope, order_key, payment_id, outcome, reason, partial, awaits, received_at, settled_at)
		SELECT '', k, id, 'accepted', '', is_part, IF(is_part, 'close', ''), UTC_TIMESTAMP() - INTERVAL 40 DAY, UTC_TIMESTAMP() - INTERVAL 40 DAY
		FROM (SELECT '1' AS k, 'open' AS id, TRUE AS is_part UNION SELECT '2', 'deposit', TRUE UNION SELECT '2', 'rest', FALSE) p`)
	pruned, err := s.Store().PrunePayments(t.Context(), 30*24*time.Hour, 10)
	s.Must(err)
	equal(t, "the payments that were pruned", pruned, 2)
	equal(t, "the order whose payment is left", s.Count("SELECT SUM(order_key) FROM ordertimeout_payments"), 1)
}

func TestPruningKeepsATimerUntilItsMismatchIsDismissedOrWhileItsOrderIsUnpaid(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout([]string{"1", "2", "3", "4"})
	s.Exec("UPDATE orders SET status = 1 WHERE id IN (1, 2)")
	s.Exec("UPDATE ordertimeout_timers SET state = 'closed', look_at = UTC_TIMESTAMP() - INTERVAL 31 DAY")
	s.Must(s.DB.Exec(`INSERT INTO ordertimeout_mismatches (scope, order_key, kind, since, dismissed)
		VALUES ('', '1', ?, UTC_TIMESTAMP(), FALSE), ('', '2', ?, UTC_TIMESTAMP(), TRUE), ('', '4', ?, UTC_TIMESTAMP(), TRUE)`,
		timers.ClosedButPaid, timers.ClosedButPaid, timers.ClosedButUnpaid).Error)
	s.Start(consumer.Config{})
	testservers.Eventually(t, "the old timers to go", func() bool { return s.Count("SELECT COUNT(*) FROM ordertimeout_timers") < 4 })
	equal(t, "the keys of the timers that are left", s.Count("SELECT SUM(order_key) FROM ordertimeout_timers"), 1+4)
	equal(t, "the keys of the mismatches that are left", s.Count("SELECT SUM(order_key) FROM ordertimeout_mismatches"), 1+4)
}

func TestPruningDoesNotWaitForAnOpenCheckout(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	for _, key := range shoptest.Keys(1, 30) {
		s.Checkout([]string{key})
		s.Pay(key, "won", producer.Accepted)
		s.InTx(func(tx *gorm.DB) error {
			return errors.Join(s.Producer.Reopen(t.Context(), tx, key), s.Producer.Forget(t.Context(), tx, key))
		})
	}
	s.Exec("UPDATE ordertimeout_timers SET look_at = look_at - INTERVAL 31 DAY")
	s.Exec("UPDATE ordertimeout_payments SET settled_at = settled_at - INTERVAL 31 DAY")
	s.Exec("ANALYZE TABLE ordertimeout_timers, ordertimeout_history, ordertimeout_payments")
	open := s.DB.Begin()
	defer open.Rollback()
	s.Must(errors.Join(s.Producer.Schedule(t.Context(), open, "99"), s.Producer.Reject(t.Context(), open, "99", "new")))

	s.Start(consumer.Config{})
	testservers.Eventually(t, "the old rows to go", func() bool {
		return s.Count(`SELECT (SELECT COUNT(*) FROM ordertimeout_timers) + (SELECT COUNT(*) FROM ordertimeout_history) +
			(SELECT COUNT(*) FROM ordertimeout_payments)`) == 0
	})
}

func TestMigrationsRunTogetherAndTouchOnlyOurTables(t *testing.T) {
	t.Parallel()
	db, _ := testservers.MySQL(t)
	s := &shoptest.Shop{T: t, DB: db}
	s.Must(sampleshop.Create(t.Context(), db, sampleshop.IntegerKeys, 1))
	if err := s.Consumer(consumer.Config{}).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "ordertimeout migrate") {
		t.Fatalf("Run before the migration: %v", err)
	}
	const theirs = "SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name NOT LIKE 'ordertimeout\\_%'"
	before := s.Count(theirs)
	var replicas errgroup.Group
	for range 6 {
		replicas.Go(func() error { return consumer.Migrate(t.Context(), db) })
	}
	s.Must(replicas.Wait())
	equal(t, "the shop's columns", s.Count(theirs), before)
	equal(t, "times that version 1 was applied", s.Count("SELECT COUNT(*) FROM ordertimeout_migrations WHERE version_id = 1"), 1)

	// A crash can leave the last version unrecorded, or even the first row.
	for _, lost := range []string{"version_id > 0", "TRUE"} {
		s.Exec("DELETE FROM ordertimeout_migrations WHERE " + lost)
		s.Must(consumer.Migrate(t.Context(), db))
	}
	s.Start(consumer.Config{})
}

func TestAnInsertWithANonsenseDeadlineIsRefusedInAnyMode(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.InTx(func(tx *gorm.DB) error {
		s.Must(tx.Exec("SET sql_mode = ''").Error)
		for _, deadline := range []string{"1800", "'in 30 minutes'", "'1970-01-01'"} {
			err := tx.Exec("INSERT INTO ordertimeout_timers (order_key, deadline) VALUES ('1', " + deadline + ")").Error
			if err == nil || !strings.Contains(err.Error(), "deadline_is_a_utc_datetime") {
				t.Errorf("the deadline %s: %v", deadline, err)
			}
		}
		return nil
	})
}

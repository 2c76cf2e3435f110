package reports_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestReportsThatWaitedForAConsumerComeToTheDocumentedOutcomes(t *testing.T) {
	r := newRig(t)
	r.Checkout(shoptest.Keys(1, 5))
	r.Place("6")
	r.callback("1", "first")
	r.callback("1", "first")
	r.callback("1", "second")
	r.Exec("UPDATE orders SET status = 1 WHERE id = 2")
	r.callback("2", "other-path")
	r.Exec("UPDATE orders SET status = 9 WHERE id = 3")
	r.callback("3", "shop-closed")
	r.report("4", "unpaid")
	r.callback("6", "no-timer")
	r.callback("6", "no-timer-again")
	r.callback("404", "nobody")
	r.report("A5", "wrong-key", "applied")
	r.start(consumer.Config{})

	r.expect("1", timers.Paid, "first:accepted second:refund:paid_twice")
	r.expect("2", timers.Paid, "other-path:accepted")
	r.expect("3", "", "shop-closed:refund:closed")
	r.expect("4", timers.Waiting, "unpaid:undecided!not_applied")
	r.expect("6", "", "no-timer-again:refund:paid_twice no-timer:accepted")
	r.expect("404", "", "nobody:undecided!no_order")
	r.expect("A5", "", "wrong-key:accepted!no_order")
	if event := r.awaitEvent(outbox.RefundDue, "second"); event.Amount != "12.50" || event.Currency != "CNY" || event.Channel != "wechat" {
		t.Errorf("the refund's event is %+v", event)
	}
}

func TestAReportForAClosedOrderIsARefundUnlessTheShopRevivedIt(t *testing.T) {
	r := newRig(t)
	keys := shoptest.Keys(1, 4)
	r.Checkout(keys, producer.After(100*time.Millisecond))
	r.start(consumer.Config{})
	r.Await(timers.Closed, keys...)

	r.callback("1", "late")
	r.expect("1", timers.Closed, "late:refund:closed")
	r.awaitEvent(outbox.RefundDue, "late")
	r.report("1", "late", "applied", "revived")
	r.expect("1", timers.Paid, "late:accepted")
	r.awaitEvent(outbox.RefundWithdrawn, "late")

	r.report("2", "kept", "applied", "revived")
	r.expect("2", timers.Paid, "kept:accepted")

	// The shop's UPDATE forgot to ask for an unpaid order, and then the gateway repeated its callback.
	r.report("3", "careless", "applied")
	r.report("3", "careless")
	r.expect("3", timers.Closed, "careless:undecided!paid_after_close")

	r.report("4", "part", "applied", "partial")
	r.report("4", "part", "applied", "partial")
	r.expect("4", timers.Closed, "part:refund:closed")
}

func TestAShopThatCannotTellPaidFromClosedGetsNoRefundUnasked(t *testing.T) {
	r := newRig(t)
	r.Checkout([]string{"1"})
	r.Exec("UPDATE orders SET status = 1")
	r.callback("1", "p")
	r.start(consumer.Config{Shop: r.Bind(strings.Replace(sampleshop.Recipe, "\npaid ", "\n# paid ", 1))})
	r.expect("1", "", "p:undecided!not_applied")
}

func TestAMismatchShowsUntilAPersonDecides(t *testing.T) {
	r := newRig(t)
	r.Checkout([]string{"1"})
	r.start(consumer.Config{})
	r.report("1", "unclear")
	r.Pay("404", "stray", producer.Untracked)
	r.awaitMismatches(2)
	if event := r.awaitEvent(outbox.Mismatch, "stray"); event.Reason != string(timers.PaymentWithoutOrder) {
		t.Errorf("the mismatch's event is %+v", event)
	}
	r.InTx(func(tx *gorm.DB) error {
		return errors.Join(r.Producer.Keep(t.Context(), tx, "1", "unclear"), r.Producer.Reject(t.Context(), tx, "404", "stray"))
	})
	r.awaitMismatches(0)
	r.expect("1", timers.Paid, "unclear:accepted")
	r.expect("404", "", "stray:refund:rejected")
}

func TestACancelMakesARefundOnlyIfItClosesTheOrder(t *testing.T) {
	r := newRig(t)
	keys := shoptest.Keys(1, 4)
	r.Checkout(keys)
	r.Exec("UPDATE orders SET status = 1 WHERE id <= 2")
	for _, key := range keys {
		r.InTx(func(tx *gorm.DB) error { return r.Producer.Cancel(t.Context(), tx, key) })
	}
	r.Pay("1", "good", producer.Refund)
	r.callback("2", "good")
	r.Pay("3", "late", producer.Refund)
	r.callback("4", "quicker")
	if due, err := r.Producer.RefundsDue(t.Context(), producer.DueRefund{}, 10); err != nil || len(due) > 0 {
		t.Fatalf("before any close, the refunds are %v: %v", due, err)
	}
	r.start(consumer.Config{})
	r.expect("1", timers.Paid, "good:accepted")
	r.expect("2", timers.Paid, "good:accepted")
	r.expect("3", timers.Closed, "late:refund:cancelled")
	r.expect("4", timers.Paid, "quicker:accepted")
	r.CheckBooks(1)
}

func TestPartsAreOwedBackOnlyIfTheOrderCloses(t *testing.T) {
	r := newRig(t)
	r.Checkout(shoptest.Keys(1, 3))
	r.start(consumer.Config{})
	for _, key := range shoptest.Keys(1, 3) {
		r.report(key, "deposit"+key, "applied", "partial")
	}
	r.report("1", "more", "applied", "partial")
	r.callback("2", "rest")
	r.callback("3", "rest")
	r.expect("1", timers.Waiting, "deposit1:accepted more:accepted")
	r.expect("2", timers.Paid, "deposit2:accepted rest:accepted")

	r.expire("1")
	r.Await(timers.Closed, "1")
	r.expect("1", timers.Closed, "deposit1:refund:closed more:refund:closed")
	if !r.awaitEvent(outbox.RefundDue, "deposit1").Partial {
		t.Error("the event does not say that the payment was a part")
	}

	// Once the deposit has bounced, the payment that completed the sum is only a part.
	r.Exec("UPDATE orders SET status = 0, payment_id = NULL WHERE id = 3")
	r.report("3", "deposit3", "reversed")
	r.expect("3", timers.Waiting, "deposit3:reversed rest:accepted")
	r.expire("3")
	r.Await(timers.Closed, "3")
	r.expect("3", timers.Closed, "deposit3:reversed rest:refund:closed")
	r.CheckBooks(2)
}

func TestAPartThatIsReportedLateBelongsToTheSaleThatWasPaid(t *testing.T) {
	r := newRig(t)
	keys := shoptest.Keys(1, 3)
	r.Checkout(keys)
	r.start(consumer.Config{})
	for _, key := range keys {
		r.callback(key, "rest")
		r.expect(key, timers.Paid, "rest:accepted")
	}
	r.report("1", "deposit", "applied", "partial")
	r.report("3", "deposit", "applied", "partial")
	r.awaitJudged()

	r.Exec("UPDATE orders SET status = 0, payment_id = NULL")
	r.report("1", "deposit", "reversed")
	// Of this part, the bounce is the first that we hear.
	r.report("2", "deposit", "reversed", "partial")
	r.InTx(func(tx *gorm.DB) error { return r.Producer.Reopen(t.Context(), tx, "3") })
	r.awaitJudged()
	for _, key := range keys {
		r.expire(key)
	}
	r.Await(timers.Closed, keys...)
	r.expect("1", timers.Closed, "deposit:reversed rest:refund:closed")
	r.expect("2", timers.Closed, "deposit:reversed rest:refund:closed")
	r.expect("3", timers.Closed, "deposit:accepted:earlier_sale rest:accepted:earlier_sale")
}

func TestPartsOfAnOrderThatTheShopClosedGoToAPerson(t *testing.T) {
	r := newRig(t)
	keys := shoptest.Keys(1, 3)
	r.Checkout(keys)
	for _, key := range keys {
		r.InTx(func(tx *gorm.DB) error {
			_, err := r.Producer.Pay(t.Context(), tx, key, "deposit"+key, producer.Partial())
			return err
		})
		r.expire(key)
	}
	r.Exec("UPDATE orders SET status = IF(id = 3, 1, 9)")
	stop := r.Start(consumer.Config{})
	r.Await(timers.Ended, keys...)
	// A consumer looks for such parts when it starts, which spares this test the interval.
	stop()
	r.start(consumer.Config{})
	r.awaitMismatches(2)
	r.awaitEvent(outbox.Mismatch, "deposit1")

	r.InTx(func(tx *gorm.DB) error { return r.Producer.Reject(t.Context(), tx, "1", "deposit1") })
	r.awaitMismatches(1)
	r.Exec("UPDATE orders SET status = 0 WHERE id = 2")
	r.Await(timers.Closed, "2")
	r.awaitMismatches(0)
	r.expect("2", timers.Closed, "deposit2:refund:closed")
	r.expect("3", timers.Ended, "deposit3:accepted")
}

func TestPartsWithNoRunningTimerGoToAPersonOnceTheShopClosesTheOrder(t *testing.T) {
	r := newRig(t)
	r.Checkout(shoptest.Keys(1, 3))
	r.Place("4")
	stop := r.Start(consumer.Config{})
	for _, key := range shoptest.Keys(1, 4) {
		r.report(key, "deposit"+key, "applied", "partial")
	}
	r.callback("3", "rest")
	r.awaitJudged()
	stop()
	r.InTx(func(tx *gorm.DB) error {
		return errors.Join(r.Producer.Forget(t.Context(), tx, "1"), r.Producer.Forget(t.Context(), tx, "2"))
	})
	// Order 2 still waits for its last payment, and order 3 was paid in full before the shop changed it.
	r.Exec("UPDATE orders SET status = 9 WHERE id <> 2")
	r.Exec("DELETE FROM ordertimeout_timers WHERE order_key = '3'")
	r.start(consumer.Config{})
	r.awaitEvent(outbox.Mismatch, "deposit1")
	r.awaitEvent(outbox.Mismatch, "deposit4")
	r.awaitMismatches(2)
}

func TestMoneyThatIsGoneCannotPayAnOrderUnnoticed(t *testing.T) {
	r := newRig(t)
	r.Checkout([]string{"1", "2"})
	r.start(consumer.Config{})
	for _, key := range []string{"1", "2"} {
		r.callback(key, "debit")
		r.Exec("UPDATE orders SET status = 0 WHERE id = " + key)
		r.report(key, "debit", "reversed")
		r.expect(key, timers.Waiting, "debit:reversed")
	}
	// The gateway repeats its first callback, and neither callback knows of the bounce.
	r.callback("1", "debit")
	r.expect("1", "", "debit:reversed!money_is_gone")
	r.InTx(func(tx *gorm.DB) error {
		_, payErr := r.Producer.Pay(t.Context(), tx, "2", "debit")
		_, err := sampleshop.MarkPaid(tx, "2", "debit")
		return errors.Join(payErr, err)
	})
	r.expect("2", "", "debit:reversed!money_is_gone")
}

func TestAReportInAScopeThatNobodyServesIsSeenToWait(t *testing.T) {
	r := newRig(t)
	r.Exec("INSERT INTO ordertimeout_payment_reports (scope, order_key, payment_id, applied) VALUES ('topup', '1', 'p', TRUE)")
	if waited, err := r.Store().OldestReport(t.Context()); err != nil || waited == 0 {
		t.Errorf("without a consumer it has waited %s: %v", waited, err)
	}
	r.Must(timers.Store{Conn: r.Store().Conn, Scope: "topup"}.Heartbeat(t.Context(), timers.Consumer{ID: "c"}))
	if waited, err := r.Store().OldestReport(t.Context()); err != nil || waited != 0 {
		t.Errorf("with a consumer of its own it counts as %s here: %v", waited, err)
	}
}

// failingShop cannot read the order "2".
type failingShop struct{ shop.Shop }

func (f failingShop) Lock(ctx context.Context, tx *gorm.DB, keys []string) (map[string]shop.Status, error) {
	if slices.Contains(keys, "2") {
		return nil, errors.New("order 2 is damaged")
	}
	return f.Shop.Lock(ctx, tx, keys)
}

func TestABusyOrUnreadableOrderHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	r.Checkout(shoptest.Keys(1, 3))
	r.callback("1", "busy")
	r.Exec("UPDATE orders SET status = 1")
	r.callback("2", "unreadable")
	r.callback("3", "healthy")
	r.InTx(func(tx *gorm.DB) error {
		r.Must(r.Producer.Reschedule(t.Context(), tx, "1", time.Now().Add(time.Hour)))
		r.start(consumer.Config{Shop: failingShop{r.Bind(sampleshop.Recipe)}})
		testservers.Eventually(t, "the other orders to be judged", func() bool {
			return r.describe("3") == "healthy:accepted" && r.describe("2") == "unreadable:undecided!not_applied"
		})
		return nil
	})
	r.expect("1", timers.Paid, "busy:accepted")
}

func TestABadReportIsRefusedWithItsCauseInAnySQLMode(t *testing.T) {
	r := newRig(t)
	causes := map[string]string{
		"'', 'p', TRUE, NULL":                   "order_key",
		"REPEAT('k', 500), 'p', TRUE, NULL":     "order_key",
		"'1', '', TRUE, NULL":                   "payment_id",
		"'1', REPEAT('p', 256), TRUE, NULL":     "payment_id",
		"'1', 'p', NULL, NULL":                  "applied",
		"'1', 'p', TRUE, '12,50'":               "amount",
		"'1', 'p', TRUE, -1":                    "amount",
		"'1', 'p', TRUE, '1234567890123456789'": "amount",
	}
	r.InTx(func(tx *gorm.DB) error {
		for _, mode := range []string{"''", "DEFAULT"} {
			r.Must(tx.Exec("SET SESSION sql_mode = " + mode).Error)
			for values, cause := range causes {
				err := tx.Exec("INSERT INTO ordertimeout_payment_reports (order_key, payment_id, applied, amount) VALUES (" + values + ")").Error
				if err == nil || !strings.Contains(err.Error(), cause) {
					t.Errorf("(%s) in the mode %s: got %v, want an error about %s", values, mode, err, cause)
				}
			}
		}
		return nil
	})
}

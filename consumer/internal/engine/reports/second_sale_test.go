package reports_test

import (
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// reopen puts an order on sale again.
func (r *rig) reopen(key string) {
	r.T.Helper()
	r.awaitJudged()
	r.InTx(func(tx *gorm.DB) error {
		if err := r.Producer.Reopen(r.T.Context(), tx, key); err != nil {
			return err
		}
		return tx.Exec("UPDATE orders SET status = 0, payment_id = NULL WHERE id = ?", key).Error
	})
}

func TestAnEarlierSaleDoesNotPayForAReopenedOrder(t *testing.T) {
	r := newRig(t)
	keys := shoptest.Keys(1, 3)
	r.Checkout(keys)
	r.start(consumer.Config{})
	for _, key := range keys {
		r.report(key, "a-part", "applied", "partial")
		r.callback(key, "a-rest")
		r.reopen(key)
		r.report(key, "b-part", "applied", "partial")
		r.callback(key, "b-rest")
	}
	r.awaitJudged()

	r.Exec("UPDATE orders SET status = 0 WHERE id <= 2")
	r.report("1", "b-rest", "reversed")
	r.InTx(func(tx *gorm.DB) error { return r.Producer.Reject(t.Context(), tx, "2", "b-rest") })
	r.report("3", "a-part", "reversed")
	r.expect("1", timers.Waiting, "a-part:accepted:earlier_sale a-rest:accepted:earlier_sale b-part:accepted b-rest:reversed")
	r.expect("2", timers.Waiting, "a-part:accepted:earlier_sale a-rest:accepted:earlier_sale b-part:accepted b-rest:refund:rejected")
	r.expect("3", timers.Paid, "a-part:reversed a-rest:accepted:earlier_sale b-part:accepted b-rest:accepted")

	r.expire("1")
	r.Await(timers.Closed, "1")
	r.expect("1", timers.Closed, "a-part:accepted:earlier_sale a-rest:accepted:earlier_sale b-part:refund:closed b-rest:reversed")
}

func TestAnUntrackedEarlierSaleMakesNoRefundOfTheNext(t *testing.T) {
	r := newRig(t)
	r.Checkout([]string{"1"})
	r.Exec("UPDATE orders SET status = 1")
	r.expire("1")
	r.start(consumer.Config{})
	r.Await(timers.Ended, "1")
	r.Pay("1", "first", producer.Untracked)
	r.reopen("1")

	r.Exec("UPDATE orders SET status = 1")
	r.callback("1", "second")
	r.expect("1", "", "first:untracked:earlier_sale second:undecided!not_applied")
}

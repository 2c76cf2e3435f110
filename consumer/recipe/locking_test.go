package recipe_test

import (
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestAPaymentInAnotherTableIsSeenIfItCommitsBeforeTheOrderIsLocked(t *testing.T) {
	t.Parallel()
	const isPaid = "EXISTS (SELECT 1 FROM payments WHERE order_id = orders.id)"
	for name, paid := range map[string]string{"sub-query": isPaid, "function": "is_paid(id)"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallShop+`CREATE TABLE payments (order_id BIGINT PRIMARY KEY);
				CREATE FUNCTION is_paid(k BIGINT) RETURNS INT READS SQL DATA RETURN EXISTS (SELECT 1 FROM payments WHERE order_id = k)`)
			// The hold never applies. It stops the reading of statuses at order 1, until the gate opens.
			bound := r.Bind(orderPart + "paid = '" + paid + "'\nhold = 'id = 1 AND GET_LOCK(DATABASE(), 60) = 0'\n")
			gate := r.begin()
			gate.want("SELECT GET_LOCK(DATABASE(), 0)", "1")
			closing := r.begin()
			var statuses map[string]shop.Status
			var locking errgroup.Group
			locking.Go(func() (err error) {
				statuses, err = bound.Lock(t.Context(), closing.DB, []string{"1", "2"})
				return err
			})
			testservers.Eventually(t, "the reading to reach the gate", func() bool {
				return r.Count("SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'") == 1
			})

			payer := r.begin()
			want := shop.Unpaid
			if payer.text("SELECT status FROM orders WHERE id = 2 FOR UPDATE SKIP LOCKED") == "0" {
				payer.run("INSERT INTO payments VALUES (2)")
				want = shop.Paid
			}
			r.Must(payer.DB.Commit().Error)
			gate.run("DO RELEASE_LOCK(DATABASE())")
			r.Must(locking.Wait())
			if statuses["2"] != want {
				t.Errorf("order 2 has the status %v, want %v", statuses["2"], want)
			}
		})
	}
}

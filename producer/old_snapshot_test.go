package producer_test

import (
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// reverseFromOldSnapshot reverses a payment in a transaction that took its snapshot before meanwhile committed.
func reverseFromOldSnapshot(t *testing.T, db *gorm.DB, p *producer.Producer, paymentID string, meanwhile func(*gorm.DB) error) {
	t.Helper()
	must(t, db.Transaction(func(tx *gorm.DB) error {
		var seen int
		must(t, tx.Raw("SELECT COUNT(*) FROM ordertimeout_payments").Scan(&seen).Error)
		must(t, db.Transaction(meanwhile))
		return p.Reverse(t.Context(), tx, "A1", paymentID)
	}, repeatableRead))
}

func TestReverseDoesNotWriteAnOldSnapshotOverAnotherPayment(t *testing.T) {
	t.Parallel()
	for want, change := range map[timers.Outcome]func(*producer.Producer, *gorm.DB) error{
		timers.Reversed: func(p *producer.Producer, tx *gorm.DB) error { return p.Reverse(t.Context(), tx, "A1", "balance") },
		timers.Refund:   func(p *producer.Producer, tx *gorm.DB) error { return p.Reject(t.Context(), tx, "A1", "balance") },
	} {
		db, p := setUp(t, producer.Config{})
		must(t, schedule(t, db, p, "A1"))
		must(t, db.Transaction(func(tx *gorm.DB) error {
			_, err := p.Pay(t.Context(), tx, "A1", "deposit", producer.Partial())
			return err
		}))
		pay(t, db, p, "A1", "balance", producer.Accepted)

		reverseFromOldSnapshot(t, db, p, "deposit", func(tx *gorm.DB) error { return change(p, tx) })
		var got timers.Outcome
		must(t, db.Raw("SELECT outcome FROM ordertimeout_payments WHERE payment_id = 'balance'").Scan(&got).Error)
		if got != want {
			t.Errorf("the balance is %s, want %s", got, want)
		}
	}
}

func TestTheTimerRunsAgainWhenTwoPaymentsBounceAtOnce(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, schedule(t, db, p, "A1"))
	pay(t, db, p, "A1", "first", producer.Accepted)
	pay(t, db, p, "A1", "second", producer.Refund)
	must(t, db.Transaction(func(tx *gorm.DB) error { return p.Keep(t.Context(), tx, "A1", "second") }))

	reverseFromOldSnapshot(t, db, p, "first", func(tx *gorm.DB) error { return p.Reverse(t.Context(), tx, "A1", "second") })
	if timer := timerOf(t, db, "A1"); timer.State != timers.Waiting {
		t.Errorf("the timer is %s", timer.State)
	}
}

package consumer_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// payLate closes order 1 and pays it, so that a refund is due.
func payLate(s *shoptest.Shop) {
	s.Checkout([]string{"1"}, producer.After(brief))
	s.Await(consumer.Closed, "1")
	s.Pay("1", "late", producer.Refund)
}

func reverse(s *shoptest.Shop) {
	s.InTx(func(tx *gorm.DB) error { return s.Producer.Reverse(s.T.Context(), tx, "1", "late") })
}

func TestARefundThatWasWithdrawnIsNotAnnouncedAgain(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	var refused, taken inbox
	s.Start(consumer.Config{Events: consumer.EventsConfig{Handler: func(ctx context.Context, e consumer.Event) error {
		if e.Type == consumer.EventRefundDue && len(taken.of(consumer.EventRefundWithdrawn, "1")) == 0 {
			return errors.Join(refused.take(ctx, e), errors.New("not now"))
		}
		return taken.take(ctx, e)
	}}})
	payLate(s)
	refused.await(t, consumer.EventRefundDue, "1")
	reverse(s)

	taken.await(t, consumer.EventRefundWithdrawn, "1")
	awaitDelivery(s)
	equal(t, "refunds announced after the withdrawal", len(taken.of(consumer.EventRefundDue, "1")), 0)
}

func TestAWithdrawalWaitsForAnAnnouncementThatIsOnItsWay(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	var taken inbox
	var tries atomic.Int32
	arrive := make(chan struct{})
	s.Start(consumer.Config{Events: consumer.EventsConfig{Handler: func(ctx context.Context, e consumer.Event) error {
		if e.Type == consumer.EventRefundDue && e.PaymentID == "late" {
			// A retry is in another queue than the withdrawal, and so is delivered beside it.
			if tries.Add(1) == 1 {
				return errors.New("not now")
			}
			select {
			case <-arrive:
			case <-ctx.Done():
			}
		}
		return taken.take(ctx, e)
	}}})
	payLate(s)
	testservers.Eventually(t, "the second try", func() bool { return tries.Load() == 2 })
	reverse(s)
	// This event follows the withdrawal in its queue, so the withdrawal has had its turn once this has gone.
	storeEvents(s, "", consumer.EventRefundDue, "2")
	taken.await(t, consumer.EventRefundDue, "2")
	testservers.Eventually(t, "its pass to end", func() bool { return s.Count("SELECT COUNT(*) FROM ordertimeout_events") <= 2 })
	equal(t, "withdrawals before the announcement", len(taken.of(consumer.EventRefundWithdrawn, "1")), 0)

	close(arrive)
	taken.await(t, consumer.EventRefundWithdrawn, "1")
}

func TestAWithdrawalIsDroppedOnceTheRefundIsDueAgain(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	var refused, taken inbox
	s.Start(consumer.Config{Events: consumer.EventsConfig{Handler: func(ctx context.Context, e consumer.Event) error {
		if e.Type == consumer.EventRefundWithdrawn && len(taken.of(consumer.EventRefundDue, "1")) < 2 {
			return errors.Join(refused.take(ctx, e), errors.New("not now"))
		}
		return taken.take(ctx, e)
	}}})
	payLate(s)
	taken.await(t, consumer.EventRefundDue, "1")
	s.InTx(func(tx *gorm.DB) error { return s.Producer.Keep(t.Context(), tx, "1", "late") })
	refused.await(t, consumer.EventRefundWithdrawn, "1")
	s.InTx(func(tx *gorm.DB) error { return s.Producer.Reject(t.Context(), tx, "1", "late") })

	awaitDelivery(s)
	equal(t, "announcements", len(taken.of(consumer.EventRefundDue, "1")), 2)
	equal(t, "withdrawals of a refund that is due", len(taken.of(consumer.EventRefundWithdrawn, "1")), 0)
}

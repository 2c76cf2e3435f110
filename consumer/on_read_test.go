package consumer_test

import (
	"errors"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestAReadClosesWhatIsDueWithNoConsumerRunning(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout([]string{"1", "2", "3", "4"})
	s.Pay("3", "p3", producer.Accepted)
	s.Exec("UPDATE ordertimeout_timers SET deadline = UTC_TIMESTAMP(3) WHERE order_key <> '2'")
	c := s.Consumer(consumer.Config{})
	read := func(keys ...string) map[string]consumer.Order {
		orders, err := c.CloseDue(t.Context(), keys...)
		s.Must(err)
		return orders
	}
	s.InTx(func(tx *gorm.DB) error {
		s.Must(tx.Exec("UPDATE orders SET status = status WHERE id = 4").Error)
		busy := read("4")["4"]
		equal(t, "an overdue order that cannot be closed yet", busy, consumer.Order{State: consumer.Waiting, Deadline: s.Timer("4").Deadline})
		return nil
	})
	var orders map[string]consumer.Order
	testservers.Eventually(t, "a read to close the orders", func() bool {
		orders = read("1", "1", "2", "3", "4", "none")
		return orders["1"].State == consumer.Closed && orders["4"].State == consumer.Closed
	})
	equal(t, "orders", len(orders), 4)
	equal(t, "the paid order", orders["3"].State, consumer.Paid)
	equal(t, "the open order is payable", orders["2"].Payable && orders["2"].Remaining > 20*time.Minute, true)
	triggered{Shop: s, name: "read"}.awaitClosed("1", "4")
	s.CheckBooks(2)

	_, err := c.CloseDue(t.Context(), shoptest.Keys(0, consumer.MaxReadKeys)...)
	equal(t, "too many keys are refused", errors.Is(err, producer.ErrInvalid), true)
}

func TestAReadWritesEventsForTheReceiversOfOtherReplicas(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	var events inbox
	stop := s.Start(consumer.Config{Events: events.config()})
	testservers.Eventually(t, "a heartbeat", func() bool { return s.Count("SELECT COUNT(*) FROM ordertimeout_consumers") > 0 })
	stop()

	s.Checkout([]string{"1"}, producer.After(brief))
	page := s.Consumer(consumer.Config{})
	testservers.Eventually(t, "the page to close the order", func() bool {
		orders, err := page.CloseDue(t.Context(), "1")
		s.Must(err)
		return orders["1"].State == consumer.Closed
	})
	equal(t, "the events that wait", s.Count("SELECT COUNT(*) FROM ordertimeout_events"), 1)
}

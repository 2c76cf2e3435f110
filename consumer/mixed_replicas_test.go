package consumer_test

import (
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
)

func TestAReplicaWritesEventsForTheReceiversOfAnother(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	var events inbox
	withReceiver := consumer.Config{Events: events.config()}
	// The replica that has the receiver is away, as in a restart, so the other closes the order.
	s.Start(withReceiver)()
	stop := s.Start(consumer.Config{})
	s.Checkout([]string{"1"}, producer.After(brief))
	s.Await(consumer.Closed, "1")
	stop()
	equal(t, "stored events", s.Count("SELECT COUNT(*) FROM ordertimeout_events"), 1)

	stop = s.Start(withReceiver)
	equal(t, "lines that were released", len(events.await(t, consumer.EventClosed, "1").Released) > 0, true)
	awaitDelivery(s)
	stop()

	s.Exec("UPDATE ordertimeout_consumers SET seen_at = seen_at - INTERVAL 1 HOUR")
	s.Start(consumer.Config{})
	s.Checkout([]string{"2"}, producer.After(brief))
	s.Await(consumer.Closed, "2")
	equal(t, "events for a receiver that is long gone", s.Count("SELECT COUNT(*) FROM ordertimeout_events"), 0)
}

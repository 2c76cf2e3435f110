package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// oldListener closes an order as a hand-written queue listener does. It has read
// the order as unpaid, without a lock, and now writes whatever has happened since.
func (a adopter) oldListener(key string) {
	a.Exec("UPDATE orders SET status = 2, closed_at = NOW(3) WHERE id = " + key)
	a.Exec("UPDATE skus s JOIN (SELECT sku_id, SUM(quantity) AS amount FROM order_items WHERE order_id = " + key +
		" GROUP BY sku_id) l ON l.sku_id = s.id SET s.available = s.available + l.amount")
	a.Exec("INSERT INTO order_log (order_id, note) VALUES (" + key + ", 'closed unpaid')")
}

func TestTheOldCloserAndOursNeverShareAnOrder(t *testing.T) {
	t.Parallel()
	a := shopWithDeadlines(t, sampleshop.IntegerKeys, "DISCOVER=true")
	// Shadow mode has seen all these orders, so without the setting they would be ours.
	a.Must(a.Store().BeginDiscovery(t.Context(), true, time.Now().Add(-time.Hour)))
	// The old queue has messages for 1 and 2. Nothing was sent for 3, nor for 5 and 6, which are due after the moment.
	a.dueIn("0", "1")
	a.Checkout([]string{"2"}, producer.After(timers.MinDelay))
	a.dueIn("0", "3")
	moment := a.Timer("2").ReadAt.Add(2 * time.Second).Truncate(time.Second)
	a.dueIn("2", "5")
	a.Checkout([]string{"6"}, producer.After(2*time.Second))

	during := adopter{Shop: a.Shop, settings: append(a.settings, "TAKE_OVER_FROM="+moment.Format(time.RFC3339))}
	service := a.Serve(during.settings...)
	a.Await(timers.Closed, "5", "6")
	testservers.Eventually(t, "order 2 to be left", func() bool { return strings.Contains(a.Timer("2").Cause, "old closer") })
	during.says("adopt --yes", 0, "Left to the old closer, as they fall due before ORDERTIMEOUT_TAKE_OVER_FROM: 2.", "Timers set: 0.")
	during.says("audit", 0)
	a.CheckBooks(2)
	a.oldListener("1")
	a.oldListener("2")
	a.CheckBooks(4)

	service.Stop()
	a.Serve(a.settings...)
	a.awaitMismatch("3", timers.OverdueWithoutTimer)
	a.says("adopt --yes", 0, "Timers set: 1.")
	a.Await(timers.Closed, "3")
	a.Await(timers.Ended, "2")
	a.CheckBooks(5)
}

func TestDiscoveryTakesNewOrdersOnceAFutureTakeOverIsRemoved(t *testing.T) {
	t.Parallel()
	a := shopWithDeadlines(t, sampleshop.IntegerKeys, "DISCOVER=true")
	tomorrow := time.Now().Add(24 * time.Hour).Format(time.RFC3339)
	a.Serve(append(a.settings, "TAKE_OVER_FROM="+tomorrow)...).Stop()

	a.Serve(a.settings...)
	a.dueIn("5", "1")
	a.Await(timers.Closed, "1")
}

func TestShadowModeAfterALongBreakDoesNotAdoptWhatFellDueMeanwhile(t *testing.T) {
	t.Parallel()
	a := shopWithDeadlines(t, sampleshop.IntegerKeys)
	a.Must(a.Store().BeginDiscovery(t.Context(), true, time.Now().Add(-90*24*time.Hour)))
	a.Exec("UPDATE ordertimeout_discovery SET passed_at = due_from")
	a.dueIn("-86400", "1")
	shadow := a.Serve(append(a.settings, "SHADOW=true")...)
	testservers.Eventually(t, "shadow mode to save its progress", func() bool {
		return a.Count("SELECT COUNT(*) FROM ordertimeout_discovery WHERE passed_at > UTC_TIMESTAMP() - INTERVAL 1 DAY") == 1
	})
	shadow.Stop()

	a.Serve(append(a.settings, "DISCOVER=true")...)
	a.dueIn("3", "2")
	a.Await(timers.Closed, "2")
	a.hasTimers(1)
}

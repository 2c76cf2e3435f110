package cli_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestDiscoveryStopsWhileNewOrdersSeemAnHourOld(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	// The shop writes its times an hour behind the session's zone. With a day to pay, no order is born overdue.
	s.Exec("ALTER TABLE orders ADD placed_at DATETIME NOT NULL DEFAULT (NOW() - INTERVAL 1 HOUR)")
	a := withRecipe(s, `deadline = "UNIX_TIMESTAMP(placed_at) + 86400"`, "", "DISCOVER=true")
	process := a.Serve(a.settings...)
	lastKey := 0
	placeOrder := func() {
		lastKey++
		a.Place(strconv.Itoa(lastKey))
		time.Sleep(time.Second)
	}
	testservers.Eventually(t, "the log to name the time zone", func() bool {
		placeOrder()
		return strings.Contains(process.Log(), "1h0m0s before they appear")
	})
	if process.Ready() {
		t.Error("the consumer is ready")
	}
	given := a.Count("SELECT COUNT(*) FROM ordertimeout_timers")
	// This outlasts the time for which discovery lets a new order wait.
	for range 12 {
		placeOrder()
	}
	a.hasTimers(given)

	a.Exec("UPDATE orders SET placed_at = placed_at + INTERVAL 1 HOUR")
	testservers.Eventually(t, "every order to get its timer", func() bool {
		return a.Count("SELECT COUNT(*) FROM ordertimeout_timers") == lastKey && process.Ready()
	})
}

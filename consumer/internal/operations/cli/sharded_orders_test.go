package cli_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func withThreeShards(t *testing.T) adopter {
	s := shoptest.New(t)
	for _, shard := range []string{"0", "1", "2"} {
		s.Exec("CREATE TABLE orders_" + shard + " LIKE orders")
	}
	return adopter{Shop: s, settings: []string{"DISCOVER=true", "RECIPE=" + shoptest.WriteFile(t, `
		[order]
		table    = "orders_{shard}"
		shards   = 3
		key      = "id"
		unpaid   = "status = 0"
		paid     = "status = 1"
		close    = "status = 2"
		deadline = "UNIX_TIMESTAMP(created_at)"`)}}
}

func TestAdoptDiscoveryAndMismatchesCoverEveryShard(t *testing.T) {
	t.Parallel()
	a := withThreeShards(t)
	a.Exec("INSERT INTO orders_0 (id, created_at) VALUES (10, NOW() - INTERVAL 1 DAY)")
	a.Exec("INSERT INTO orders_2 (id, created_at, status) VALUES (12, NOW() - INTERVAL 1 DAY, 0), (22, NOW(), 5)")
	a.says("audit", attention, "no timer: 2")
	a.says("adopt --yes", 0, "Timers set: 2.")
	a.Exec("INSERT INTO ordertimeout_timers (order_key, timeout_seconds) VALUES ('22', 0.1)")

	a.Serve(a.settings...)
	a.Exec("INSERT INTO orders_1 (id) VALUES (11)")
	a.Await(timers.Closed, "10", "11", "12")
	a.Await(timers.Ended, "22")
	a.Exec("UPDATE orders_2 SET status = IF(id = 12, 1, 0)")
	a.Await(timers.Closed, "22")
	a.awaitMismatch("12", timers.ClosedButPaid)
}

func TestAnUnpaidOrderIsNotHiddenByAnotherRowWithItsKey(t *testing.T) {
	t.Parallel()
	a := withThreeShards(t)
	a.Exec("INSERT INTO orders_1 (id, created_at) VALUES (1, NOW() - INTERVAL 1 DAY), (2, NOW() - INTERVAL 1 DAY), (3, NOW() - INTERVAL 1 DAY)")
	a.Exec("INSERT INTO orders_0 (id, status) VALUES (1, 1)")
	a.Exec("INSERT INTO orders_2 (id, status) VALUES (2, 1), (3, 2)")
	a.says("adopt --yes", 0, "Timers set: 3.")
	a.Serve(append(a.settings, "MAX_ATTEMPTS=1")...)
	a.Await(timers.Parked, "1", "2", "3")
	a.says("show 1", 0, "more than one row")
}

func TestCheckNamesATableThatLooksLikeAMissingShard(t *testing.T) {
	t.Parallel()
	a := withThreeShards(t)
	a.Exec("CREATE TABLE orders_3 LIKE orders")
	a.Exec("CREATE TABLE orders_archive LIKE orders")
	a.says("check", 0, "these tables look like shards but are not listed, so their orders never close: orders_3 ->")
}

func TestATimeoutThatIsNotAboutPaymentHasNoGatewayAndLetsOrdersMoveOn(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	gateway := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer gateway.Close()
	s := shoptest.New(t)
	a := adopter{Shop: s, settings: []string{"GATEWAY_URL=" + gateway.URL, "RECIPE=" + shoptest.WriteFile(t, `
		[order]
		action  = "confirmed"
		table   = "orders"
		key     = "id"
		pending = "status = 3"
		close   = "status = 4"`)}}
	a.Exec("INSERT INTO orders (id, status) VALUES (1, 3)")
	a.Exec("INSERT INTO ordertimeout_timers (order_key, timeout_seconds) VALUES ('1', 0.1)")
	a.Serve(a.settings...)
	a.Await(timers.Closed, "1")
	a.Exec("UPDATE orders SET status = 5")
	a.says("audit", 0)
	if calls.Load() > 0 {
		t.Errorf("the gateway was called %d times", calls.Load())
	}
}

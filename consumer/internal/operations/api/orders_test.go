package api_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/api"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func (c client) pay(key, id string, want timers.Outcome) {
	c.T.Helper()
	equal(c.T, "payment "+id, c.get[api.Verdict]("POST /v1/orders/"+key+"/pay", `{"payment_id":"`+id+`"}`).Outcome, want)
}

func TestAnOrderIsClosedRefundedAndReopened(t *testing.T) {
	t.Parallel()
	c := serve(shoptest.New(t).UseBroker(time.Hour), "TIMEOUT=200ms")
	c.Place("1")
	equal(t, "state", c.get[operator.Order]("PUT /v1/orders/1", "").State, timers.Waiting)
	c.Await(timers.Closed, "1")
	c.CheckBooks(1)
	c.refused("PUT /v1/orders/1", "", 409, "finished", "it is closed")

	c.pay("1", "late", timers.Refund)
	c.pay("1", "late", timers.Refund)
	refunds := c.get[operator.RefundPage]("GET /v1/refunds", "").Refunds
	if len(refunds) != 1 || refunds[0].PaymentID != "late" || !refunds[0].RefundDue {
		t.Fatalf("refunds: %+v", refunds)
	}
	equal(t, "due", c.get[operator.Payment]("POST /v1/orders/1/settle", `{"payment_id":"late"}`).RefundDue, false)
	c.refused("POST /v1/orders/1/settle", `{"payment_id":"other"}`, 404, "no_refund", "no refund")

	equal(t, "payable", c.get[operator.Order]("POST /v1/orders/1/reopen", `{"after":"1h"}`).Payable, true)
	c.refused("POST /v1/orders/1/reopen", "", 409, "not_closed", "it is waiting")
	c.pay("1", "good", timers.Accepted)
	c.pay("1", "good", timers.Duplicate)
	equal(t, "reason", c.get[operator.Payment]("POST /v1/orders/1/reject", `{"payment_id":"good"}`).Reason, timers.ReasonRejected)
	story := c.get[operator.Story]("GET /v1/orders/1", "")
	if story.State != timers.Waiting || len(story.Payments) != 2 || story.Timeline[1].Text != "Closed and released (trigger: queue)" {
		t.Errorf("story: %+v", story)
	}
	c.pay("2", "stray", timers.Untracked)
	if queues := c.get[api.Depths]("GET /v1/queues", "").Queues; queues[0].Name != c.Prefix+".close" || queues[0].Consumers != 1 {
		t.Errorf("queues: %+v", queues)
	}
}

func TestDeadlinesMoveAndTimersStop(t *testing.T) {
	t.Parallel()
	c := serve(shoptest.New(t))
	c.Place("1", "2")
	first := c.get[operator.Order]("PUT /v1/orders/1", `{"after":"2h","remind_before":"30m"}`)
	equal(t, "reminder", first.Deadline.Sub(first.NextLook), 30*time.Minute)
	equal(t, "repeated", c.get[operator.Order]("PUT /v1/orders/1", `{"after":"5h"}`).Deadline, first.Deadline)
	later := first.Deadline.Add(time.Hour)
	body := `{"deadline":"` + later.In(time.FixedZone("", 8*3600)).Format(time.RFC3339Nano) + `"}`
	equal(t, "moved", c.get[operator.Order]("POST /v1/orders/1/reschedule", body).Deadline, later)
	equal(t, "cancelled", c.get[operator.Order]("POST /v1/orders/1/cancel", "").Cancelled, true)
	c.Await(timers.Closed, "1")
	c.get[operator.Order]("PUT /v1/orders/2", "")
	equal(t, "forgotten", c.get[operator.Order]("POST /v1/orders/2/forget", "").State, timers.Forgotten)
	c.CheckBooks(1)
}

func TestAnyKeyNamesItsOwnOrder(t *testing.T) {
	t.Parallel()
	c := serve(shoptest.New(t))
	keys := []string{"a/b", "a%2Fb", "/", "//", "%", ".", "..", "../status", "-", "1/pay", "a b+c", " x ", "?#&=;", "订单/一", "007", "7", "a\nb\x00", strings.Repeat("k", 128)}
	for _, key := range keys {
		inPath := "/v1/orders/" + url.PathEscape(key)
		inQuery := "?key=" + url.QueryEscape(key)
		equal(t, "scheduled", c.get[operator.Order]("PUT "+inPath, "").Key, key)
		equal(t, "shown", c.get[operator.Story]("GET /v1/orders/-"+inQuery, "").Key, key)
		equal(t, "moved", c.get[operator.Order]("POST /v1/orders/-/reschedule"+inQuery, `{"after":"1h"}`).Key, key)
		equal(t, "forgotten", c.get[operator.Order]("POST "+inPath+"/forget", "").Key, key)
		equal(t, "stored", c.Timer(key).State, timers.Forgotten)
	}
	equal(t, "timers", c.Count("SELECT COUNT(*) FROM ordertimeout_timers"), len(keys))
}

func TestReadingClosesWhatIsDue(t *testing.T) {
	t.Parallel()
	c := serve(shoptest.New(t).UseBroker(time.Hour))
	c.Checkout([]string{"1", "2"})
	// No alarm rings for an hour, and the sweeper is off.
	c.Exec("UPDATE ordertimeout_timers SET deadline = UTC_TIMESTAMP(3), look_at = UTC_TIMESTAMP(3) WHERE order_key = '2'")
	orders := c.get[api.PageOrders]("POST /v1/close-due", `{"keys":["2","none","1"]}`).Orders
	if len(orders) != 2 || orders[0].Key != "2" || orders[0].Payable || !orders[1].Payable || orders[1].RemainingMS <= 0 {
		t.Fatalf("orders: %+v", orders)
	}
	c.Await(timers.Closed, "2")
	equal(t, "trigger", c.Timer("2").FinishedBy, "read")
	c.CheckBooks(1)
}

func TestAPaymentOutwaitsALockTimeout(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	dsn, _, _ := strings.Cut(s.DSN, "?")
	c := serve(s, "MYSQL_DSN="+dsn+"?innodb_lock_wait_timeout=1")
	c.Checkout([]string{"1"})
	holder := c.DB.Begin()
	c.Must(holder.Exec("UPDATE ordertimeout_timers SET asks = 1 WHERE order_key = '1'").Error)
	// The wait must outlast the lock timeout, so here time is the event.
	time.AfterFunc(2500*time.Millisecond, func() { holder.Rollback() })
	c.pay("1", "p", timers.Accepted)
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	c := serve(shoptest.New(t))
	c.get[operator.Order]("PUT /v1/orders/1", "")
	for _, bad := range []struct {
		request, body string
		status        int
		code, detail  string
	}{
		{"GET /v1/orders/2", "", 404, "no_timer", "never scheduled"},
		{"POST /v1/orders/1/retry", "", 409, "not_parked", "it is waiting"},
		{"POST /v1/orders/1/cancel", `{"scope":"gifts"}`, 422, "invalid", "takes no body"},
		{"POST /v1/orders/1/forget", `scope=gifts`, 422, "invalid", "takes no body"},
		{"POST /v1/pause", `{"scope":"gifts"}`, 422, "invalid", "takes no body"},
		{"POST /v1/orders/1/retry", " { }\r\n", 409, "not_parked", "it is waiting"},
		{"POST /v1/orders/1/retry", "[]", 409, "not_parked", "it is waiting"},
		{"GET /v1/messages", "", 409, "no_broker", "AMQP_URL"},
		{"GET /v1/orders/a/b", "", 404, "no_route", "%2F"},
		{"DELETE /v1/orders/1", "", 405, "no_route", "GET or PUT"},
		{"PUT /v1/orders/", "", 422, "invalid", "key"},
		{"PUT /v1/orders/%FF", "", 422, "invalid", "not UTF-8"},
		{"PUT /v1/orders/" + strings.Repeat("k", 129), "", 422, "invalid", "129 bytes"},
		{"PUT /v1/orders/-?key=a&key=b", "", 422, "invalid", "one percent-encoded key"},
		{"PUT /v1/orders/2?after=1m", "", 422, "invalid", "query.after"},
		{"PUT /v1/orders/2", `{"after":60}`, 422, "invalid", "body.after: expected string"},
		{"PUT /v1/orders/2", `{"after":"soon"}`, 422, "invalid", "not a span of time"},
		{"PUT /v1/orders/2", `{"after":"1ms"}`, 422, "invalid", "from 100ms"},
		{"PUT /v1/orders/2", `{"After":"1ms"}`, 422, "invalid", "from 100ms"},
		{"PUT /v1/orders/2", `{"afer":"1m"}`, 422, "invalid", "body.afer"},
		{"PUT /v1/orders/2", `{"after"`, 400, "invalid", "unexpected EOF"},
		{"POST /v1/orders/1/reschedule", `{}`, 422, "invalid", "either deadline or after"},
		{"POST /v1/orders/1/reschedule", `{"deadline":"2030-01-01 10:00"}`, 422, "invalid", "body.deadline"},
		{"POST /v1/orders/1/pay", "", 400, "invalid", "body is required"},
		{"POST /v1/orders/1/pay", `{"payment_id":""}`, 422, "invalid", "payment id is empty"},
		{"POST /v1/orders/1/pay", "{\"payment_id\":\"\xff\"}", 400, "invalid", "invalid UTF-8"},
		{"POST /v1/orders/1/pay", `{"payment_id":"p\ud800"}`, 400, "invalid", "surrogate"},
		{"POST /v1/orders/1/pay", `{"payment_id":"p1","payment_id":"p2"}`, 400, "invalid", "duplicate"},
		{"POST /v1/close-due", `{"keys":[1]}`, 422, "invalid", "body.keys[0]: expected string"},
		{"POST /v1/close-due", `{"keys":[` + strings.Repeat(`"k",`, 1000) + `"k"]}`, 422, "invalid", "1000"},
		{"POST /v1/close-due", strings.Repeat(" ", 1<<20+1), 413, "invalid", "too large"},
		{"GET /v1/orders?state=lost", "", 422, "invalid", "not one of"},
		{"GET /v1/orders?limit=1001", "", 422, "invalid", "query.limit"},
		{"GET /v1/refunds?cursor=x", "", 422, "invalid", "cursor"},
	} {
		c.refused(bad.request, bad.body, bad.status, bad.code, bad.detail)
	}
	equal(t, "timers", c.Count("SELECT COUNT(*) FROM ordertimeout_timers WHERE state = 'waiting'"), 1)
}

type document struct {
	Paths map[string]map[string]struct{ Summary string }
}

func TestEveryDocumentedCallNeedsTheToken(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout([]string{"1"})
	on := serve(s)
	off := serve(s, "API_TOKEN=")
	on.header.Del("Authorization")
	paths := on.get[document]("GET /v1/openapi.json", "").Paths
	if paths["/v1/orders/{key}/pay"]["post"].Summary == "" {
		t.Fatalf("the document lacks pay: %v", paths)
	}
	for path, methods := range paths {
		for method := range methods {
			request := fmt.Sprint(strings.ToUpper(method), " ", strings.Replace(path, "{key}", "1", 1))
			for _, given := range []string{"", "Bearer ", "Bearer " + token + "x", "Basic " + token, token} {
				on.header.Set("Authorization", given)
				on.refused(request, "", 401, "unauthorized", "token")
				off.header.Set("Authorization", given)
				off.refused(request, "", 403, "api_off", "API_TOKEN")
			}
		}
	}
	on.header.Set("Authorization", "bearer  "+token)
	equal(t, "state", on.get[operator.Story]("GET /v1/orders/1", "").State, timers.Waiting)
	on.header.Set("Sec-Fetch-Site", "cross-site")
	status, _ := on.send("POST /v1/orders/1/cancel", "")
	equal(t, "a call from another site", status, 403)
	equal(t, "the token is logged", strings.Contains(on.process.Log(), token), false)
}

func TestAnOutageIsToldInFullOnlyToTheTokensHolder(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	proxy := testservers.Proxy(t, mysqlOf(s).Addr)
	c := serve(s, "MYSQL_DSN="+proxy.Reroute(s.DSN))
	proxy.Stop()
	c.refused("POST /v1/orders/1/pay", `{"payment_id":"p"}`, 503, "unavailable", "repeat the call")
	testservers.Eventually(t, "readyz to name the address", func() bool {
		_, full := c.send("GET /readyz", "")
		return strings.Contains(full, proxy.Listen)
	})
	if status, public := c.process.Get("/readyz"); status != 503 || !strings.HasPrefix(public, "MySQL") || strings.Contains(public, proxy.Listen) {
		t.Errorf("readyz without the token: %d %s", status, public)
	}
	if _, metrics := c.process.Get("/metrics"); !strings.Contains(metrics, "\nordertimeout_ready 0\n") || strings.Contains(metrics, "ordertimeout_parked_orders") {
		t.Errorf("metrics: %s", metrics)
	}
	c.Must(proxy.Start())
	testservers.Eventually(t, "the binary to be ready again", c.process.Ready)
	c.pay("1", "p", timers.Untracked)
}

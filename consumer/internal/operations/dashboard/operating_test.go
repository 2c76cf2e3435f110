package dashboard_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestAnOperatorFixesWhatIsStuck(t *testing.T) {
	s := shoptest.New(t)
	s.Checkout(shoptest.Keys(101, 110), producer.After(20*time.Minute))
	s.Checkout([]string{"1", "4", "8"}, producer.After(timers.MinDelay))
	s.Exec("DELETE FROM coupons WHERE id < 100")
	// Another replica does the closing.
	closing := s.Serve("MAX_ATTEMPTS=1")
	s.Await(timers.Parked, "4", "8")
	s.Await(timers.Closed, "1")
	closing.Stop()
	s.Pay("1", "late", producer.Refund)
	process := s.Serve("API_TOKEN=" + token)
	b := newBrowser(s)

	b.Do(chromedp.Navigate(process.URL))
	b.enter("#token", "wrong")
	b.see("#sign-in", "The token is wrong")
	b.enter("#token", token)
	b.see("#health.bad", "Parked orders: 2 · other problems: 1")
	b.see("#problems", "Refund each at the gateway")
	b.see("#count-waiting", "Waiting10")
	b.see("#closes-note", "1 in 10 min")
	b.see("#lateness-note", "median")
	b.see("#upcoming-note", "10 in the next hour")
	b.press("#orders", "Next")
	b.see("#orders", "110")

	s.Exec("INSERT INTO coupons VALUES (4, 1), (8, 1)")
	b.press("#parked", "4")
	b.see("#story .why", "coupon")
	b.press("#story", "Retry")
	b.see("#story .timeline", "Closed and released")
	b.see("#closes-note", "2 in 10 min")
	b.confirm("#parked-card", "Retry all", "Retry all")
	b.see("#parked", "Nothing is parked")
	b.confirm("#refunds", "Settle", "Mark as settled")
	b.see("#refunds", "No refunds are due")
	b.see("#health.good", "On time")

	before := s.Timer("105").Deadline
	b.enter("#search", "105")
	b.see("#story h2", "105")
	b.confirm("#story", "Stop timer", "Go back")
	b.press("#story", "Add 15 min")
	inShanghai := before.Add(15*time.Minute + 8*time.Hour).Format(time.TimeOnly)
	b.see("#story .rescheduled span time", inShanghai)
	if moved := s.Timer("105").Deadline.Sub(before); moved != 15*time.Minute {
		t.Errorf("the deadline moved by %s", moved)
	}
	b.confirm("header", "Pause closing", "Pause")
	b.see("#health", "Paused")
	b.confirm("#story", "Cancel order", "Cancel the order")
	b.see("#story .why", "closing is paused")
	b.confirm("header", "Resume closing", "Resume")
	s.Await(timers.Closed, "105", "8")
	s.CheckBooks(4)

	b.press("header", "Sign out")
	b.see("#sign-in", "API token")
	b.enter("#token", token)
	b.see("#health", "On time")
}

func TestALostBrokerAndASlowGatewayShow(t *testing.T) {
	s := shoptest.New(t).UseBroker(time.Hour)
	s.Exec("INSERT INTO ordertimeout_timers (order_key, state, deadline, look_at, unconfirmed) VALUES " +
		"('1', 'closing', UTC_TIMESTAMP(3) - INTERVAL 5 MINUTE, UTC_TIMESTAMP(3) + INTERVAL 5 MINUTE, FALSE)")
	broker, err := url.Parse(s.AMQPURL)
	s.Must(err)
	proxy := testservers.Proxy(t, broker.Host)
	process := s.Serve("API_TOKEN="+token, "AMQP_URL="+proxy.Reroute(s.AMQPURL))
	b := newBrowser(s)
	b.open(process, "")
	b.see("#health", "Waiting for the gateway")
	proxy.Stop()
	b.see("#unready", "RabbitMQ")
	b.see("#health.bad", "other problems")
}

func TestKeysAndCausesStayText(t *testing.T) {
	s := shoptest.New(t)
	const markup = `<img src=x id=injected>`
	for _, key := range []string{markup, "..", "a\u202eb"} {
		s.InTx(func(tx *gorm.DB) error { return s.Producer.Schedule(t.Context(), tx, key) })
	}
	s.Exec("UPDATE ordertimeout_timers SET state = 'parked', cause = " + sqltext.Bytes("cause "+markup))
	s.InTx(func(tx *gorm.DB) error { return s.Producer.Reject(t.Context(), tx, markup, "id "+markup) })
	process := s.Serve("API_TOKEN=" + token)
	b := newBrowser(s)
	b.open(process, "")

	b.see("#parked", `"a\u{202e}b"`)
	b.press("#parked", "..")
	b.see("#story h2", "..")
	b.see("#story .why", "cause "+markup)
	b.press("#refunds", markup)
	b.see("#story .timeline", "id "+markup)
	b.press("#refunds", "Settle")
	b.see("dialog", "id "+markup)
	for what, holds := range map[string]string{
		"no element was made":            `!document.getElementById('injected')`,
		"the token has left the address": `!location.href.includes('token') && document.cookie === ''`,
		"nothing came from outside":      `performance.getEntriesByType('resource').every(r => r.name.startsWith(location.origin))`,
		"the policy refuses markup":      `(() => { try { document.body.innerHTML = '<b>'; return false } catch { return true } })()`,
	} {
		b.expect(what, holds)
	}

	b.Do(chromedp.Navigate(s.Serve().URL + "/#token=" + token))
	b.see("#sign-in", "ORDERTIMEOUT_API_TOKEN is not set")
}

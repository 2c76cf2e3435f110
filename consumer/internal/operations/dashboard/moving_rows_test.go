package dashboard_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const countParked = "SELECT COUNT(*) FROM ordertimeout_timers WHERE state = 'parked'"

func TestNoClickLandsOnARowThatMovedUnderIt(t *testing.T) {
	s := shoptest.New(t)
	park(s, shoptest.Keys(101, 106)...)
	b := newBrowser(s)
	// An empty list of orders keeps its height, so only the parked rows move.
	b.open(s.Serve("API_TOKEN="+token), "&state=paid")
	const firstRow = "#parked tbody tr:first-child"

	at := b.aim(firstRow, "Retry")
	b.Click(at)
	time.Sleep(200 * time.Millisecond)
	b.Click(at)
	b.see(firstRow, "102")

	// A colleague retries the order at which this person is pointing, who then takes a while to click.
	at = b.aim(firstRow, "Retry")
	s.Exec("UPDATE ordertimeout_timers SET state = 'closing' WHERE order_key = '102'")
	b.see(firstRow, "103")
	time.Sleep(time.Second)
	b.Click(at)
	b.see("#notice", "The rows have moved")
	if parked := s.Count(countParked); parked != 4 {
		t.Fatalf("%d orders are parked, want 103 to 106", parked)
	}

	time.Sleep(time.Second)
	b.Click(at)
	s.Await(timers.Closing, "103")
	b.see(firstRow, "104")

	// The focus follows its order to the row above.
	b.Evaluate[bool](`!document.querySelector('#parked tbody tr:nth-child(2) .change').focus()`)
	s.Exec("UPDATE ordertimeout_timers SET state = 'closing' WHERE order_key = '104'")
	b.see(firstRow, "105")
	time.Sleep(time.Second)
	b.Do(chromedp.KeyEvent("\r"))
	s.Await(timers.Closing, "105")
	s.Await(timers.Parked, "106")
}

func TestPagesKeepTheirPlace(t *testing.T) {
	s := shoptest.New(t)
	park(s, shoptest.Keys(101, 117)...)
	b := newBrowser(s)
	b.open(s.Serve("API_TOKEN="+token), "&state=parked")

	b.press("#parked", "Next")
	b.see("#parked", "Page 2")
	b.Do(chromedp.KeyEvent("\r"))
	b.see("#parked", "Page 3")
	b.expect("the focus is still on Next", `document.activeElement.textContent === 'Next'`)
	b.press("#orders", "Next")
	b.see("#orders", "Page 2")
	b.press("#orders", "Next")
	b.see("#orders", "Page 3")
	b.press("#orders", "117")

	b.Do(chromedp.Reload())
	b.see("#parked", "Page 3")
	b.see("#story h2", "117")
	b.press("#parked", "Retry")
	for _, list := range []string{"#parked", "#orders"} {
		b.see(list, "Page 2")
		b.see(list, "116")
	}

	b.Evaluate[string](`location.hash = '#parked=cut-short'`)
	b.see("#parked", "101")
}

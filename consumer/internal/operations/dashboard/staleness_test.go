package dashboard_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/go-sql-driver/mysql"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// everyPartIsDated is true once each card is dimmed and says when it was read.
const everyPartIsDated = `[...document.querySelectorAll('#status, #charts .card, #work .card')].every(part =>
	/Not live. Read at \d\d:/.test(getComputedStyle(part, '::before').content) && getComputedStyle(part.lastElementChild).opacity < 1)`

func TestNothingOldReadsAsLive(t *testing.T) {
	s := shoptest.New(t)
	s.Checkout([]string{"1001", "1002"})
	dsn, err := mysql.ParseDSN(s.DSN)
	s.Must(err)
	database := testservers.Proxy(t, dsn.Addr)
	process := s.Serve("API_TOKEN="+token, "MYSQL_DSN="+database.Reroute(s.DSN))
	b := newBrowser(s)
	b.Do(chromedp.EmulateViewport(375, 667))
	b.open(process, "&order=1001")
	const allIsLive = `!document.querySelector('[data-stale]') && document.querySelectorAll('.chart svg').length === 3 && document.querySelectorAll('.list > *').length === 4`
	b.see("#story", "left to pay")
	b.await("every part to be read", allIsLive)

	// A database that hangs gives no error for a long time.
	resume, err := database.Stall()
	s.Must(err)
	b.await("the parts to be dated while MySQL hangs", everyPartIsDated)
	b.see("#health", "Unknown")
	s.Must(resume())
	b.await("the parts to be live again", allIsLive)
	b.see("#health", "On time")

	process.Stop()
	b.see("#trouble", "does not answer")
	b.await("the parts to be dated without a consumer", everyPartIsDated)
	b.keepPicture("not-live")
	b.expect("the warning stays in sight at the foot of the page", `(() => {
		scrollTo(0, document.body.scrollHeight);
		const box = document.getElementById('trouble').getBoundingClientRect();
		return scrollY > innerHeight && box.top >= 0 && box.bottom < innerHeight / 2;
	})()`)

	b.press("#orders", "1002")
	b.see("#story h2", "1002")
	b.expect("one order's story does not stand for another's", "!"+showing("#story", "left to pay"))
}

func TestAWrongTokenShowsNothingThatTheRightOneRead(t *testing.T) {
	s := shoptest.New(t)
	s.Checkout([]string{"77001"})
	first := s.Serve("API_TOKEN=" + token)
	b := newBrowser(s)
	b.open(first, "")
	b.press("#orders", "77001")
	b.confirm("#story", "Cancel order", "Go back")

	const newToken = "another-token-for-tests-of-the-dashboard"
	first.Stop()
	second := s.Serve("API_TOKEN="+newToken, "HTTP_ADDR="+strings.TrimPrefix(first.URL, "http://"))
	b.see("#sign-in", "The token is wrong")
	const nothingIsLeft = `!document.body.textContent.includes('77001') && !document.getElementById('board').checkVisibility()`
	b.expect("the orders have left the page", nothingIsLeft)

	// The page is already open, so the link changes only its fragment.
	b.Evaluate[string](`location.hash = '#token=` + newToken + `'`)
	b.see("#orders", "77001")

	b.press("header", "Sign out")
	second.Stop()
	b.enter("#token", "wrong")
	b.see("#sign-in", "does not answer")
	b.expect("nothing shows while the consumer is down", nothingIsLeft)
}

package dashboard_test

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/chromedp/chromedp"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/testservers/chromium"
)

// browser is a tab of headless Chromium.
type browser struct {
	*shoptest.Shop
	chromium.Tab
}

const token = "a+token/for=tests-of-the-dashboard"

func newBrowser(s *shoptest.Shop) browser { return newBrowserIn(s, "en-GB") }

func newBrowserIn(s *shoptest.Shop, language string) browser {
	s.T.Helper()
	tab := chromium.Start(s.T, chromedp.WindowSize(1440, 1200), chromedp.Flag("accept-lang", language), chromedp.Env("TZ=Asia/Shanghai"))
	return browser{Shop: s, Tab: tab}
}

// open signs in with a link. The address may have more values, such as "&order=1".
func (b browser) open(process *shoptest.Process, address string) {
	b.T.Helper()
	b.Do(chromedp.Navigate(process.URL + "/#token=" + token + address))
	b.await("the board", `document.querySelector('.tile')?.checkVisibility()`)
}

// await waits until the expression is true.
func (b browser) await(what, expression string) {
	b.T.Helper()
	testservers.Eventually(b.T, what, func() bool { return b.Holds(expression) })
}

func (b browser) expect(what, expression string) {
	b.T.Helper()
	if !b.Evaluate[bool]("Boolean(" + expression + ")") {
		b.T.Errorf("it is not so that %s", what)
	}
}

// showing is an expression for the first visible element that matches the selector and has the words.
func showing(selector, words string) string {
	return "[...document.querySelectorAll(" + strconv.Quote(selector) + ")].find(e => e.checkVisibility() && e.textContent.includes(" + strconv.Quote(words) + "))"
}

// see waits until the element shows the words.
func (b browser) see(selector, words string) {
	b.T.Helper()
	b.await(selector+" to show "+words, showing(selector, words))
}

// aim moves the mouse onto the first button within the element that has the label.
// Like a person, it comes from elsewhere, and only once the button has kept its place for a while.
func (b browser) aim(selector, label string) chromium.Point {
	b.T.Helper()
	b.Do(chromedp.MouseEvent("mouseMoved", 0, 0))
	var at chromium.Point
	testservers.Eventually(b.T, selector+" to have a steady button "+label, func() bool {
		at = b.Evaluate[chromium.Point](`(async () => {
			const button = ` + showing(selector+" button", label) + `;
			if (!button) return {};
			button.scrollIntoView({block: 'nearest'});
			const before = button.getBoundingClientRect();
			if (button.matches('.change, #yes')) await new Promise(resolve => setTimeout(resolve, 700));
			const box = button.getBoundingClientRect();
			const steady = button.isConnected && !button.disabled && box.top === before.top && !button.closest('[aria-busy=true]');
			return steady ? {x: box.x + box.width / 2, y: box.y + box.height / 2} : {};
		})()`)
		return at != chromium.Point{}
	})
	b.Do(chromedp.MouseEvent("mouseMoved", at.X, at.Y))
	return at
}

// press clicks a button with the mouse, and again if the page says that it moved at that very moment.
func (b browser) press(selector, label string) {
	b.T.Helper()
	for range 5 {
		at := b.aim(selector, label)
		b.Evaluate[string](`document.getElementById('notice').textContent = ''`)
		b.Click(at)
		if !b.Holds(showing("#notice", "rows have moved")) {
			return
		}
	}
	b.T.Fatalf("the button %s never took a click", label)
}

// confirm presses a button and agrees to its question.
func (b browser) confirm(selector, label, verb string) {
	b.T.Helper()
	b.press(selector, label)
	b.press("dialog", verb)
}

func (b browser) enter(selector, text string) {
	b.T.Helper()
	b.Evaluate[string]("document.querySelector(" + strconv.Quote(selector) + ").value = ''")
	b.Do(chromedp.SendKeys(chromedp.CSS(selector), text+"\r"))
}

// keepPicture saves the whole page among the test's artifacts.
func (b browser) keepPicture(name string) {
	b.T.Helper()
	picture, err := chromedp.Run(b.Context(), chromedp.FullScreenshot(100))
	b.Must(err)
	b.Must(os.WriteFile(filepath.Join(b.T.ArtifactDir(), name+".png"), picture, 0o600))
}

// park stores orders whose timers are parked, in the order of their keys. Closing is paused, so a retried one stays closing.
func park(s *shoptest.Shop, keys ...string) {
	s.T.Helper()
	s.Must(s.Store().SetPaused(s.T.Context(), true))
	s.Checkout(keys)
	s.Exec("UPDATE ordertimeout_timers SET state = 'parked', cause = 'no coupon', deadline = UTC_TIMESTAMP(3), look_at = UTC_TIMESTAMP(3)")
}

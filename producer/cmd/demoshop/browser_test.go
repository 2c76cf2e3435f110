package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/testservers/chromium"
)

// browser is a tab of headless Chromium.
type browser struct {
	chromium.Tab
	t *testing.T
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	return browser{Tab: chromium.Start(t, chromedp.WindowSize(1100, 1100)), t: t}
}

func (b browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) open(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(url))
}

// text is what the buyer can read in the elements, with commas between them.
func (b browser) text(selector string) string {
	b.t.Helper()
	return b.Evaluate[string](fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join()", selector))
}

// see waits until the element shows the words.
func (b browser) see(selector, words string) {
	b.t.Helper()
	testservers.Eventually(b.t, selector+" to show "+words, func() bool { return strings.Contains(b.text(selector), words) })
}

func (b browser) wantText(selector, want string) {
	b.t.Helper()
	got := b.text(selector)
	if got != want {
		b.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// press waits until a button takes clicks, clicks it with the mouse, and returns the place.
func (b browser) press(selector string) chromium.Point {
	b.t.Helper()
	ready := selector + `[aria-disabled="false"]:enabled`
	testservers.Eventually(b.t, selector+" to take clicks", func() bool { return b.text(ready) != "" })
	at := b.centre(selector)
	b.Click(at)
	return at
}

// waitForButtons waits until the page has been drawn again and no button is resting.
func (b browser) waitForButtons() {
	b.t.Helper()
	b.Evaluate[bool]("new Promise(resolve => setTimeout(resolve, 250, true))")
	testservers.Eventually(b.t, "the buttons to take clicks", func() bool { return b.text(`button[aria-disabled="true"]`) == "" })
}

func (b browser) centre(selector string) chromium.Point {
	b.t.Helper()
	return b.Evaluate[chromium.Point](fmt.Sprintf(`(() => {
		const box = document.querySelector(%q).getBoundingClientRect();
		return {x: box.x + box.width / 2, y: box.y + box.height / 2};
	})()`, selector))
}

// clickOnArrival makes the page click a button in the very moment at which it comes to match the selector.
// A second click from outside would come too late on a busy machine, and then be a click of its own.
func (b browser) clickOnArrival(selector string) (wait func()) {
	b.t.Helper()
	b.Evaluate[bool](fmt.Sprintf(`(() => {
		window.clicked = new Promise(resolve => {
			const observer = new MutationObserver(() => {
				const button = document.querySelector(%q);
				if (button?.checkVisibility()) {
					observer.disconnect();
					button.click();
					resolve(true);
				}
			});
			observer.observe(document.body, {subtree: true, childList: true, attributes: true});
		});
		return true;
	})()`, selector))
	return func() { b.Evaluate[bool]("window.clicked") }
}

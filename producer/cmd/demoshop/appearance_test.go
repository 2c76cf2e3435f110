package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// stickingOut lists what lies outside its card or the window.
const stickingOut = `[...document.querySelectorAll('body *')].filter(element => {
	const outer = (element.parentElement.closest('article') ?? document.documentElement).getBoundingClientRect();
	const box = element.getBoundingClientRect();
	return element.checkVisibility() && (box.left < outer.left || box.right > outer.right);
}).map(element => element.outerHTML)`

// faintText lists the texts whose contrast is under the 4.5 to 1 that WCAG 2 asks for.
const faintText = `(() => {
	const luminance = colour => {
		const [red, green, blue] = colour.match(/[\d.]+/g).map(value => value / 255)
			.map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
		return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
	};
	const background = element => {
		const colour = getComputedStyle(element).backgroundColor;
		return colour === 'rgba(0, 0, 0, 0)' ? background(element.parentElement) : colour;
	};
	return [...document.querySelectorAll('body *')].filter(element => element.textContent).filter(element => {
		const both = [luminance(getComputedStyle(element).color), luminance(background(element))];
		return (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05) < 4.5;
	}).map(element => element.outerHTML);
})()`

// Run it with -artifacts to keep the screenshots.
func TestThePageFitsAPhoneAndItsTextIsReadable(t *testing.T) {
	r := newRig(t)
	r.startConsumer()
	late := r.order(100 * time.Millisecond)
	r.see(card(late), "Closed unpaid")
	r.press(card(late) + " .pay-anyway")
	r.see(card(late), "will be refunded")
	inTime := r.order(time.Hour)
	r.press(card(inTime) + " .pay")
	r.see(card(inTime), "Paid.")
	failing := r.order(time.Hour)
	r.must(r.db.Exec("DELETE FROM coupons WHERE id = (SELECT coupon_id FROM orders WHERE id = ?)", failing).Error)
	r.must(r.shop.cancel(t.Context(), failing))
	r.see(card(failing), "could not be closed")
	r.order(5 * time.Minute)

	r.checkAppearance("open")
	r.proxy.Stop()
	r.see("#outage", "database")
	r.checkAppearance("outage")
}

func (r *rig) checkAppearance(name string) {
	r.t.Helper()
	for _, width := range []int64{320, 1000} {
		for _, scheme := range []string{"light", "dark"} {
			view := fmt.Sprintf("%s-%d-%s", name, width, scheme)
			r.Do(chromedp.EmulateViewport(width, 900))
			r.Evaluate[string](fmt.Sprintf("document.documentElement.style.colorScheme = %q", scheme))
			r.waitForButtons()
			for _, element := range r.Evaluate[[]string](stickingOut) {
				r.t.Errorf("%s: this sticks out: %s", view, element)
			}
			for _, element := range r.Evaluate[[]string](faintText) {
				r.t.Errorf("%s: this is too faint: %s", view, element)
			}
			picture, err := chromedp.Run(r.Context(), chromedp.FullScreenshot(100))
			r.must(err)
			r.must(os.WriteFile(filepath.Join(r.t.ArtifactDir(), view+".png"), picture, 0o600))
		}
	}
}

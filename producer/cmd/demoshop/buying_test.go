package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestOnlyAnOrderThatCanBePaidOffersPayAndACountdown(t *testing.T) {
	r := newRig(t)
	wantNoOffer := func(key, words string) {
		t.Helper()
		r.see(card(key)+" .phase", words)
		r.wantText(card(key)+" button", "")
	}

	// No consumer runs yet, so these orders stay unpaid in the shop's table.
	givenUp := r.order(time.Hour)
	r.see(card(givenUp), "s to pay")
	r.wantText(card(givenUp)+" button", "Pay,More time,Cancel")
	r.press(card(givenUp) + " .cancel")
	wantNoOffer(givenUp, "Cancelled. Its stock is about to be returned.")

	forgotten := r.order(time.Hour)
	tx := r.db.Begin()
	r.must(r.shop.timers.Forget(t.Context(), tx, forgotten))
	r.must(tx.Commit().Error)
	wantNoOffer(forgotten, "timer was stopped")

	failing := r.order(100 * time.Millisecond)
	wantNoOffer(failing, "Time is up")

	r.must(r.db.Exec("DELETE FROM coupons WHERE id = (SELECT coupon_id FROM orders WHERE id = ?)", failing).Error)
	r.startConsumer()
	wantNoOffer(failing, "could not be closed")
	wantNoOffer(givenUp, "Cancelled. All that it held is back.")
}

func TestTheSecondHalfOfADoubleClickDoesNothing(t *testing.T) {
	r := newRig(t)
	r.startConsumer()

	// "Pay again" takes the place of the buttons of an order that was just paid.
	key := r.order(time.Hour)
	wait := r.clickOnArrival(card(key) + " .pay-anyway")
	at := r.press(card(key) + " .pay")
	r.Do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2)))
	wait()

	// Whatever lies under the pointer after Cancel takes no second click.
	givenUp := r.order(time.Hour)
	at = r.press(card(givenUp) + " .cancel")
	r.see(card(givenUp), "All that it held is back")
	r.Do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2)))

	// A new order pushes the others down, so another button comes under the pointer.
	pushed := r.order(time.Hour)
	r.press(card(pushed) + " .extend")
	r.see("#message", "more")
	wait = r.clickOnArrival("#order-1004 + " + card(pushed) + " .pay")
	at = r.press("#product-2 .buy")
	r.Do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2)))
	wait()

	r.press(card("1004") + " .pay")
	r.see(card("1004"), "Paid.")
	r.wantPayments(key, 1)
	r.wantPayments(givenUp, 0)
	r.wantPayments(pushed, 0)
	r.wantText("#product-2 .stock", "999,999 in stock")
}

func TestAPaymentRequestThatIsSentTwiceIsOnePayment(t *testing.T) {
	r := newRig(t)
	key := r.order(time.Hour)
	r.press(card(key) + " .pay")
	r.see(card(key), "Paid.")
	sent := r.Evaluate[string]("performance.getEntriesByType('resource').find(entry => entry.name.includes('/pay/')).name")
	response, err := http.Post(sent, "", nil)
	r.must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the repeat got %s", response.Status)
	}
	r.wantPayments(key, 1)
}

func TestCouponsAndRefundsShowAfterAReload(t *testing.T) {
	r := newRig(t)
	r.startConsumer()
	box := r.centre("#use-coupon")
	r.Click(box)
	r.press("#product-3 .buy")
	r.see(card("1001"), "Mug, with a coupon")
	r.wantText("#coupons", "(2 left)")

	r.must(r.shop.extend(t.Context(), "1001", -r.config.Timeout))
	r.see(card("1001"), "Closed unpaid")
	r.wantText("#coupons", "(3 left)")
	r.press(card("1001") + " .pay-anyway")
	r.see("#message", "will be refunded")

	r.open(r.server.URL)
	r.see(card("1001"), "Payment pay-1001-1 will be refunded.")
	r.must(r.shop.refund(t.Context(), "1001", "pay-1001-1"))
	r.see(card("1001"), "Payment pay-1001-1 was refunded.")
	r.must(sampleshop.CheckBooks(t.Context(), r.db))
}

func TestMoreTimeAddsToADeadlineThatIsAlreadyFarOff(t *testing.T) {
	r := newRig(t)
	key := r.order(time.Hour)
	before := r.deadline(key)
	r.press(card(key) + " .extend")
	r.see("#message", "more")
	added := r.deadline(key).Sub(before)
	if added != r.config.Timeout {
		t.Errorf("the deadline moved by %s, want %s", added, r.config.Timeout)
	}
}

func TestARestartedShopSellsAgain(t *testing.T) {
	r := newRig(t)
	r.press("#product-1 .buy")
	r.see(card("1001"), "Teapot")
	r.shop.close()
	r.startShop()
	r.press("#product-2 .buy")
	r.see(card("1002"), "Kettle")
}

func TestAnOutageIsExplainedAndCountdownsGoOn(t *testing.T) {
	r := newRig(t)
	key := r.order(time.Hour)
	r.proxy.Stop()
	r.see("#outage", "The shop cannot reach its database. This is the shop as it was at")
	r.wantText("button:enabled", "")
	countdown := r.text(card(key) + " .phase")
	testservers.Eventually(t, "the countdown to go on", func() bool { return r.text(card(key)+" .phase") != countdown })
	answer := r.Evaluate[string]("fetch('/buy/1', {method: 'POST'}).then(response => response.json())")
	if answer != "The shop cannot reach its database." {
		t.Errorf("a purchase got the answer %q", answer)
	}

	r.open(r.server.URL)
	r.see("#outage", "Products and orders cannot be shown.")
	if strings.Contains(r.text("body"), "no orders") {
		t.Error("the page looks like an empty shop")
	}

	r.must(r.proxy.Start())
	r.see(card(key), "s to pay")
	r.wantText("#outage", "")

	resume, err := r.proxy.Stall()
	r.must(err)
	r.see("#outage", "as it was at")
	r.must(resume())
	r.press(card(key) + " .pay")
	r.see(card(key), "Paid.")

	r.server.Close()
	r.see("#outage", "The shop is not answering.")
}

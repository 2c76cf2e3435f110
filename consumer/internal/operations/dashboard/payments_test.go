package dashboard_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func pay(s *shoptest.Shop, key, id string, options ...producer.PaymentOption) {
	s.T.Helper()
	s.InTx(func(tx *gorm.DB) error {
		_, err := s.Producer.Pay(s.T.Context(), tx, key, id, options...)
		return err
	})
}

// closeAndServe has the orders closed, and returns the process that did it.
func closeAndServe(s *shoptest.Shop, keys ...string) *shoptest.Process {
	s.T.Helper()
	s.Checkout(keys, producer.After(timers.MinDelay))
	process := s.Serve("API_TOKEN=" + token)
	s.Await(timers.Closed, keys...)
	return process
}

func TestARefundIsFoundAndSettled(t *testing.T) {
	s := shoptest.New(t)
	keys := shoptest.Keys(101, 117)
	process := closeAndServe(s, keys...)
	longID := strings.Repeat("x", 130)
	for _, key := range keys[1:] {
		pay(s, key, "pi_"+key, producer.Amount("12.50"), producer.Currency("CNY"), producer.Channel("wechat"))
	}
	pay(s, "101", longID)
	b := newBrowser(s)
	b.open(process, "")

	b.press("#refunds", "Next")
	b.see("#refunds", "Page 2")
	b.press("#refunds", "Next")
	b.see("#refunds", "Page 3")
	b.see("#refunds tr", "12.50 CNYwechat")
	b.confirm("#refunds", "Settle", "Mark as settled")
	b.see("#count-refunds_due", "16")
	b.see("#refunds", "pi_116")

	b.enter("#search", longID)
	b.see("#story h2", "101")
	b.see("#orders", "No key begins with that")
	b.see("#refunds tbody tr:only-child", longID)
	b.expect("a long search is no outage", "!"+showing("#trouble", ""))

	b.enter("#search", "pi_113")
	b.see("#story h2", "113")
	b.Do(chromedp.Reload())
	b.see("#refunds tbody tr:only-child", "pi_113")
	b.expect("the search is kept", `document.getElementById('search').value === 'pi_113'`)

	b.Evaluate[bool](`Boolean(URL.createObjectURL = (file) => { file.text().then(text => window.exported = text); return 'blob:' })`)
	b.press("#refunds-card", "Export CSV")
	b.await("the refund that was found to be exported", `/pi_113.*12.50/.test(window.exported) && !window.exported.includes('pi_112')`)

	b.confirm("#story", "Settle", "Mark as settled")
	b.see("#story .payments", "refunded")
	b.see("#refunds", "No refund that is due has such a key")
}

func TestPaymentsAreKeptAndReversed(t *testing.T) {
	s := shoptest.New(t)
	process := closeAndServe(s, "1")
	pay(s, "1", "late")
	s.Checkout([]string{"2"})
	pay(s, "2", "deposit", producer.Amount("50"), producer.Partial())
	b := newBrowser(s)
	b.open(process, "&order=1")

	b.confirm("#story", "Keep", "Keep the payment")
	b.see("#story .payments", "accepted")
	b.see("#story .timeline", "Payment kept")
	b.see("#refunds", "No refunds are due")

	b.enter("#search", "deposit")
	b.see("#story .payments", "50 · part payment")
	b.confirm("#story", "Reverse", "Reverse the payment")
	b.see("#story .timeline", "Payment reversed: deposit")
}

package dashboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// busyShop has something in every part of the page. The order 20480412 is parked.
func busyShop(t *testing.T) (*shoptest.Shop, *shoptest.Process) {
	s := shoptest.New(t)
	late := []string{"20480651", "20480777", "20480823"}
	process := s.Serve("API_TOKEN="+token, "MAX_ATTEMPTS=2")
	s.Checkout(append([]string{"20480412"}, late...), producer.After(time.Hour))
	s.Exec("DELETE FROM coupons")
	s.Exec("UPDATE ordertimeout_timers SET deadline = UTC_TIMESTAMP(3), look_at = NULL")
	s.Await(timers.Closed, late...)
	s.Await(timers.Parked, "20480412")
	pay(s, late[0], "pi_3Q8wTn9aLm4R", producer.Amount("49.90"), producer.Currency("USD"), producer.Channel("stripe"))
	pay(s, late[1], "4200001937202701041234567890", producer.Amount("128.00"), producer.Currency("CNY"), producer.Channel("wechat"))
	s.Exec("UPDATE orders SET status = 1 WHERE id = " + late[2])

	s.Exec("CREATE TABLE numbers (n INT PRIMARY KEY)")
	s.Exec("INSERT INTO numbers VALUES (" + strings.Join(shoptest.Keys(1, 2000), "),(") + ")")
	s.Exec("INSERT INTO ordertimeout_timers (order_key, timeout_seconds) SELECT 20482000 + n, 600 + CRC32(n) % 900 + CRC32(-n) % 900 FROM numbers")
	s.Exec(`INSERT INTO ordertimeout_timers (order_key, state, deadline, look_at, unconfirmed)
		SELECT 20470000 + n, 'closed', closed - INTERVAL 1000 * (2 + CRC32(n) % 5 * (CRC32(-n) % 4)) MICROSECOND, closed, FALSE
		FROM (SELECT n, UTC_TIMESTAMP(3) - INTERVAL CRC32(n) % 600 SECOND AS closed FROM numbers) closes`)
	return s, process
}

// With -artifacts, this test keeps a picture of each layout. docs/dashboard.png is en-1440-light.png.
func TestThePageSpeaksBothLanguagesOnAnyScreen(t *testing.T) {
	s, process := busyShop(t)
	b := newBrowserIn(s, "zh-CN,en")
	b.open(process, "&order=20480412")
	b.see("#health", "关单后变为已支付")
	b.see("#story .why", "请恢复该记录")
	b.see("#story .timeline", "关单失败")
	b.see("#orders", "买家还有")
	b.see("#refunds", "关单后支付")
	b.see("#mismatches", "关单后变为已支付")
	b.checkLayouts("zh")

	b.press("header", "English")
	b.see("#story .why", "Parked, with its stock still held")
	b.Do(chromedp.Reload())
	b.see("#health", "Closed, then paid")
	b.checkLayouts("en")

	faulty := b.Evaluate[[]string](`import('./words.js').then(({words}) => Object.keys(words).filter(name => {
		const [english, chinese] = words[name].map(text => String(text.match(/{\w+}/g)?.sort()));
		return words[name].length !== 2 || english !== chinese;
	}))`)
	if len(faulty) > 0 {
		t.Errorf("these words lack a language or a placeholder: %v", faulty)
	}
}

func (b browser) checkLayouts(language string) {
	b.T.Helper()
	for _, width := range []int64{1440, 800, 360} {
		b.Do(chromedp.EmulateViewport(width, 900))
		b.await("the charts to be drawn to this width", `[...document.querySelectorAll('.chart')].every(chart => chart.firstChild?.viewBox.baseVal.width === chart.clientWidth)`)
		b.await("the lists", `document.querySelectorAll('.list table').length === 4`)
		layout := fmt.Sprintf("%s-%d", language, width)
		b.expect("nothing sticks out in "+layout, `[document.documentElement, ...document.querySelectorAll('.card, .list')].every(e => e.scrollWidth <= e.clientWidth)`)
		for _, scheme := range []string{"light", "dark"} {
			media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
			_, err := chromedp.Call(b.Context(), emulation.SetEmulatedMedia, media)
			b.Must(err)
			b.keepPicture(layout + "-" + scheme)
		}
	}
}

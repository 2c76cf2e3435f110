package dashboard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

const receiptRecipe = `
[order]
scope   = "receipts"
action  = "confirmed"
table   = "shipments"
key     = "id"
pending = "status = 0"
close   = "status = 2"
`

func TestOnePageShowsEveryScope(t *testing.T) {
	s := shoptest.New(t)
	folder := t.TempDir()
	orderRecipe := strings.Replace(sampleshop.Recipe, "[order]", "[order]\nscope = \"orders\"", 1)
	s.Must(os.WriteFile(filepath.Join(folder, "orders.toml"), []byte(orderRecipe), 0o600))
	s.Must(os.WriteFile(filepath.Join(folder, "receipts.toml"), []byte(receiptRecipe), 0o600))
	// One key names an order in each scope.
	s.Place("1001")
	s.Exec("CREATE TABLE shipments AS SELECT * FROM orders")
	s.Exec("ALTER TABLE shipments ADD PRIMARY KEY (id)")
	s.Exec("INSERT INTO ordertimeout_timers (scope, order_key, timeout_seconds) VALUES ('orders', '1001', 1800), ('receipts', '1001', 604800)")
	b := newBrowser(s)
	b.open(s.Serve("API_TOKEN="+token, "RECIPE="+folder), "&order=1001")
	b.see("#story", "left to pay")
	b.see("#scopes tfoot", "All2")

	b.confirm("#scopes tbody tr:first-child", "Pause", "Pause")
	b.see("#health.warn", "orders: Paused")
	b.see("#scopes tbody tr:last-child", "On time")

	b.press("#scopes", "receipts")
	b.see("#orders", "It will be confirmed in")
	b.press("#orders", "1001")
	b.Do(chromedp.Reload())
	b.see("#story", "It will be confirmed in")
	b.see("#tiles", "not confirmed yet")
	b.expect("nothing in this scope speaks of payment", `!/buyer|paid|pay|refund|stock/i.test(['tiles', 'charts', 'work'].map(id => document.getElementById(id).innerText).join())`)
	b.keepPicture("wide")
	b.confirm("#story", "Do it now", "Do it now")
	b.see("#story .timeline", "The order was confirmed")
	if s.Count("SELECT status FROM shipments") != 2 || s.Count("SELECT status FROM orders") != 0 {
		t.Error("the action did not land in the chosen scope alone")
	}

	b.confirm("header", "Pause all", "Pause all")
	b.see("#scopes tbody tr:last-child", "Paused")
	b.Do(chromedp.EmulateViewport(360, 700))
	b.expect("the scopes fit a phone", `document.getElementById('scopes').scrollWidth <= document.getElementById('scopes').clientWidth`)
	b.keepPicture("narrow")

	b.Evaluate[string](`location.hash = '#scope=gone&order=1001'`)
	b.see("#trouble", "one of the scopes that are served here")
	b.await("no other scope's order to stand in", "!"+showing("#story", "confirmed"))
}

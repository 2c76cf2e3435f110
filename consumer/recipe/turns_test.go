package recipe_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// countClosed stores how many orders have closed. The pause lets other transactions read before this one commits.
const countClosed = "DECLARE n INT; SELECT COUNT(*) INTO n FROM orders WHERE status = 2; DO SLEEP(0.02); INSERT INTO log (order_id, note) VALUES (0, n);"

func TestClosesThatDependOnEachOtherThroughStoredCodeTakeTurns(t *testing.T) {
	t.Parallel()
	call := rawStep("count", "CALL count_closed(@key)")
	procedure := func(body string) string { return "CREATE PROCEDURE count_closed(k BIGINT) BEGIN " + body + " END" }
	trigger := "CREATE TRIGGER count_closed AFTER UPDATE ON orders FOR EACH ROW BEGIN " + countClosed + " END"
	for name, c := range map[string]struct {
		code, step string
		fewRights  bool
	}{
		"procedure":                 {code: procedure(countClosed), step: call},
		"unreadable procedure":      {code: procedure(countClosed + " SET @last = k;"), step: call},
		"procedure that reads back": {code: procedure(strings.Replace(countClosed, "INTO n FROM orders WHERE status = 2", "+ 1 INTO n FROM log", 1)), step: call},
		"trigger":                   {code: trigger},
		"hidden trigger":            {code: trigger, fewRights: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, smallShop+"INSERT INTO orders (id) VALUES (4), (5), (6);\n"+c.code)
			r.Must(consumer.Migrate(t.Context(), r.DB))
			r.run("INSERT INTO ordertimeout_timers (order_key, timeout_seconds) SELECT id, 0.1 FROM orders")
			closing := r
			if c.fewRights {
				closing = r.as(plainRights)
			}
			// With one order in each transaction, the closer's workers run side by side.
			bound := closing.Bind(orderPart + "batch = false\n" + c.step)
			closing.UseBroker(time.Minute).Start(consumer.Config{Shop: bound})
			r.Await(timers.Closed, shoptest.Keys(1, 6)...)
			r.want("SELECT note FROM log ORDER BY note", "1, 2, 3, 4, 5, 6")
		})
	}
}

package checker_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/scripts/chaos/checker"
	"github.com/ordertimeout/ordertimeout/scripts/chaos/wire"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

var placedAt = time.Unix(1_700_000_000, 0)

// soundRun has an order that closed and was then paid (1), one that was paid (2), one that was
// cancelled (3), one that was extended (4), one that the shop marked paid (5) and one rolled back (6).
func soundRun(t *testing.T) (*gorm.DB, *checker.Evidence) {
	db, _ := testservers.MySQL(t)
	must(t, sampleshop.Create(t.Context(), db, sampleshop.IntegerKeys, 1))
	for _, statement := range []string{
		`INSERT INTO orders (id, status, coupon_id, payment_id) VALUES (1, 2, 1, NULL), (2, 1, NULL, 'won'), (3, 2, NULL, NULL), (4, 2, NULL, NULL), (5, 1, NULL, 'marked')`,
		`UPDATE orders SET created_at = FROM_UNIXTIME(1700000000), closed_at = created_at + INTERVAL ELT(id, 60, NULL, 10, 120, NULL) SECOND`,
		`INSERT INTO order_items (order_id, sku_id, quantity) SELECT id, 1, 2 FROM orders`,
		`UPDATE skus SET available = available - 4`,
		`INSERT INTO coupons VALUES (1, 0)`,
		`INSERT INTO order_log (order_id, note) SELECT id, '' FROM orders WHERE status = 2`,
	} {
		must(t, db.Exec(statement).Error)
	}
	type told = map[string]*checker.Payment
	return db, &checker.Evidence{
		Orders: map[string]*checker.Order{
			"1": {Placed: wire.Done, Delay: time.Minute, Payments: told{"late": {Cents: 100, Answers: []producer.Outcome{producer.Refund, producer.Refund}}}},
			"2": {Placed: wire.Done, Delay: time.Minute, Payments: told{"won": {Cents: 200, Answers: []producer.Outcome{producer.Accepted, producer.Duplicate}}}},
			"3": {Placed: wire.Done, Delay: time.Minute, CancelledAt: placedAt.Add(10 * time.Second), Cancelled: true},
			"4": {Placed: wire.Done, Delay: time.Minute, ExtendedTo: placedAt.Add(2 * time.Minute), Payments: told{"debit": {Cents: 400, Reversed: true}}},
			"5": {Placed: wire.Done, Delay: time.Minute, MarkedPaid: "marked"},
			"6": {Placed: wire.Refused},
			"7": {Placed: wire.Lost},
		},
		// A busy machine and a dead database are no violation.
		Checkouts: slices.Concat(checkouts(30, wire.Done, 0), checkouts(5, wire.Done, time.Second), checkouts(50, wire.DatabaseFailed, 0)),
		Refunds:   []producer.DueRefund{{Key: "1", PaymentID: "late"}},
		Sums: []checker.Sum{
			{Key: "1", Outcome: producer.Refund, Cents: 100},
			{Key: "2", Outcome: producer.Accepted, Cents: 200},
			{Key: "4", Outcome: timers.Reversed, Cents: 400},
		},
		Events: []outbox.Event{
			{ID: "a", Type: outbox.RefundDue, Key: "1", PaymentID: "late"},
			{ID: "b", Type: outbox.Closed, Key: "1"}, {ID: "b", Type: outbox.Closed, Key: "1"},
			{ID: "c", Type: outbox.Closed, Key: "3"}, {ID: "d", Type: outbox.Closed, Key: "4"},
		},
	}
}

func checkouts(n int, result wire.Result, waited time.Duration) []checker.Checkout {
	return slices.Repeat([]checker.Checkout{{Result: result, Waited: waited, BrokerFault: "broker killed"}}, n)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASoundRunPasses(t *testing.T) {
	t.Parallel()
	db, evidence := soundRun(t)
	if found, err := checker.Check(t.Context(), db, *evidence); err != nil || len(found) > 0 {
		t.Fatal(found, err)
	}
}

func TestEachPlantedFaultIsCaught(t *testing.T) {
	t.Parallel()
	type evidence = *checker.Evidence
	event := func(id, key string) func(evidence) {
		return func(e evidence) { e.Events = append(e.Events, outbox.Event{ID: id, Type: outbox.Closed, Key: key}) }
	}
	refund := func(key, id string) func(evidence) {
		return func(e evidence) { e.Refunds = append(e.Refunds, producer.DueRefund{Key: key, PaymentID: id}) }
	}
	told := func(key, id string, outcomes ...producer.Outcome) func(evidence) {
		return func(e evidence) { e.Orders[key].Payments[id] = &checker.Payment{Answers: outcomes} }
	}
	checkout := func(n int, result wire.Result, waited time.Duration) func(evidence) {
		return func(e evidence) { e.Checkouts = append(e.Checkouts, checkouts(n, result, waited)...) }
	}
	blocked := func(answer wire.Answer) func(evidence) {
		return func(e evidence) {
			e.Checkouts = append(e.Checkouts, checker.Checkout{Answer: answer, Blockage: "log table locked"})
		}
	}
	const wipePayment = "UPDATE orders SET status = 2, payment_id = NULL, closed_at = NOW() WHERE id = "
	const closeSooner = "UPDATE orders SET closed_at = closed_at - INTERVAL 1000 MICROSECOND WHERE id = "
	for name, fault := range map[string]struct {
		invariant checker.Invariant
		says, sql string
		change    func(evidence)
	}{
		"paid order closed":              {checker.NeverWrongly, "paid and is closed", wipePayment + "2", nil},
		"marked order closed":            {checker.NeverWrongly, "paid and is closed", wipePayment + "5", nil},
		"closed before its deadline":     {checker.NeverWrongly, "1ms early", closeSooner + "1", nil},
		"closed before its cancel":       {checker.NeverWrongly, "1ms early", closeSooner + "3", nil},
		"closed before its extension":    {checker.NeverWrongly, "1ms early", closeSooner + "4", nil},
		"order left open":                {checker.ClosesOnce, "still open", "UPDATE orders SET status = 0 WHERE id = 4", nil},
		"order lost":                     {checker.ClosesOnce, "is gone", "DELETE FROM orders WHERE id = 4", nil},
		"order from nowhere":             {checker.ClosesOnce, "nobody placed", "INSERT INTO orders (id) VALUES (99)", nil},
		"rollback kept":                  {checker.ClosesOnce, "rolled back", "INSERT INTO orders (id) VALUES (6)", nil},
		"cancelled order paid":           {checker.ClosesOnce, "was cancelled", "UPDATE orders SET status = 1 WHERE id = 3", nil},
		"stock released twice":           {checker.ClosesOnce, "stock is off", "UPDATE skus SET available = available + 2", nil},
		"stock not released":             {checker.ClosesOnce, "stock is off", "UPDATE skus SET available = available - 2", nil},
		"coupon not released":            {checker.ClosesOnce, "coupons", "UPDATE coupons SET used = 1", nil},
		"log row doubled":                {checker.ClosesOnce, "log rows", "INSERT INTO order_log (order_id, note) VALUES (1, '')", nil},
		"log row missing":                {checker.ClosesOnce, "log rows", "DELETE FROM order_log WHERE order_id = 1", nil},
		"payment from nowhere":           {checker.NoMoneyLost, "nobody made", "UPDATE orders SET payment_id = 'x' WHERE id = 5", nil},
		"refund missing":                 {checker.NoMoneyLost, "0 refund records", "", func(e evidence) { e.Refunds = nil }},
		"refund doubled":                 {checker.NoMoneyLost, "2 refund records", "", refund("1", "late")},
		"accepted and refunded":          {checker.NoMoneyLost, "1 refund records", "", refund("2", "won")},
		"refund of no payment":           {checker.NoMoneyLost, "never made", "", refund("3", "x")},
		"two payments accepted":          {checker.NoMoneyLost, "0 refund records", "", told("2", "second", producer.Accepted)},
		"one payment accepted twice":     {checker.NoMoneyLost, "was told", "", told("2", "won", producer.Accepted, producer.Accepted)},
		"answer changed":                 {checker.NoMoneyLost, "was told", "", told("2", "won", producer.Refund, producer.Duplicate)},
		"amount changed":                 {checker.NoMoneyLost, "off by 1 cents", "", func(e evidence) { e.Sums[1].Cents-- }},
		"reversal not recorded":          {checker.NoMoneyLost, "reversed is off", "", func(e evidence) { e.Sums[2].Outcome = producer.Accepted }},
		"part kept after the close":      {checker.NoMoneyLost, "0 refund records", "", func(e evidence) { e.Orders["1"].Payments["deposit"] = &checker.Payment{Partial: true} }},
		"event of the shop's own cancel": {checker.EventsArrive, "should not have", "UPDATE order_log SET note = '" + wire.OwnCancelNote + "'", nil},
		"checkout aborted":               {checker.CheckoutFirst, "Deadlock", "", blocked(wire.Answer{Error: "Deadlock found"})},
		"checkout blocked":               {checker.CheckoutFirst, "took 1s", "", blocked(wire.Answer{Placing: time.Second})},
		"close event lost":               {checker.EventsArrive, "closed never arrived", "", func(e evidence) { e.Events = e.Events[:4] }},
		"refund event lost":              {checker.EventsArrive, "refund_due never arrived", "", func(e evidence) { e.Events = e.Events[1:] }},
		"event of no close":              {checker.EventsArrive, "should not have", "", event("x", "2")},
		"event under a second id":        {checker.EventsArrive, "two ids", "", event("x", "1")},
		"checkout failed":                {checker.CheckoutFree, "failed", "", checkout(1, wire.Failed, 0)},
		"checkout hung":                  {checker.CheckoutFree, "hung", "", checkout(1, wire.Hung, 0)},
		"one checkout waited long":       {checker.CheckoutFree, "waited 3s", "", checkout(1, wire.Done, 3*time.Second)},
		"most checkouts waited a bit":    {checker.CheckoutFree, "median", "", checkout(40, wire.Done, 10*time.Millisecond)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, evidence := soundRun(t)
			if fault.sql != "" {
				must(t, db.Exec(fault.sql).Error)
			} else {
				fault.change(evidence)
			}
			found, err := checker.Check(t.Context(), db, *evidence)
			must(t, err)
			if !strings.Contains(strings.Join(found[fault.invariant], "\n"), fault.says) {
				t.Fatalf("want %q under %q; found %v", fault.says, fault.invariant, found)
			}
		})
	}
}

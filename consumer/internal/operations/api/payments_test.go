package api_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/api"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestAPaymentsDetailsAndChangesOverHTTP(t *testing.T) {
	t.Parallel()
	c := serve(shoptest.New(t))
	c.Checkout(shoptest.Keys(1, 3))
	const half = `{"payment_id":"half","amount":"50.00","currency":"CNY","channel":"wechat","partial":true}`
	equal(t, "a part", c.get[api.Verdict]("POST /v1/orders/1/pay", half).Outcome, timers.Accepted)
	c.refused("POST /v1/orders/1/pay", `{"payment_id":"p","amount":50}`, http.StatusUnprocessableEntity, "invalid", "amount")
	c.refused("POST /v1/orders/1/pay", `{"payment_id":"p","amount":"5e1"}`, http.StatusUnprocessableEntity, "invalid", "amount")
	c.get[operator.Order]("POST /v1/orders/1/cancel", "")
	c.Await(timers.Closed, "1")
	found := c.get[operator.RefundPage]("GET /v1/refunds?search=hal", "").Refunds
	if want := (operator.Details{Amount: "50.00", Currency: "CNY", Channel: "wechat", Partial: true}); len(found) != 1 || found[0].Details != want {
		t.Fatalf("the refunds are %+v", found)
	}
	equal(t, "refunds that match nothing", len(c.get[operator.RefundPage]("GET /v1/refunds?search=%25", "").Refunds), 0)

	first := c.get[operator.Settlement]("POST /v1/orders/1/settle", `{"payment_id":"half"}`)
	again := c.get[operator.Settlement]("POST /v1/orders/1/settle", `{"payment_id":"half"}`)
	if first.AlreadySettled || !again.AlreadySettled || first.SettledAt.IsZero() || !again.SettledAt.Equal(first.SettledAt) {
		t.Errorf("settled as %+v, and again as %+v", first, again)
	}
	c.refused("POST /v1/orders/1/keep", `{"payment_id":"half"}`, http.StatusConflict, "refund_settled", "settled")
	c.refused("POST /v1/orders/1/reverse", `{"payment_id":"typo"}`, http.StatusNotFound, "no_payment", "not recorded")

	verdicts := c.get[api.Verdicts]("POST /v1/payments", `{"payment_id":"cart","orders":[{"key":"2","amount":"1"},{"key":"1","amount":"2.50"}]}`)
	equal(t, "the cart", fmt.Sprint(verdicts), "{[{2 cart accepted} {1 cart refund}] 2.50}")
	equal(t, "payments with the cart's id", len(c.get[operator.FoundPayments]("GET /v1/payments?search=cart", "").Payments), 2)
	equal(t, "kept", c.get[operator.Payment]("POST /v1/orders/1/keep", `{"payment_id":"cart"}`).Outcome, timers.Accepted)
	equal(t, "reversed", c.get[operator.Payment]("POST /v1/orders/2/reverse", `{"payment_id":"cart"}`).Outcome, timers.Reversed)
	equal(t, "the timer after the bounce", c.Timer("2").State, timers.Waiting)
	c.refused("POST /v1/orders/2/keep", `{"payment_id":"cart"}`, http.StatusConflict, "reversed", "reversed")
}

func TestExportedRefundsStayTextInASpreadsheet(t *testing.T) {
	t.Parallel()
	c := serve(shoptest.New(t))
	cells := [][2]string{
		{"pi_1", "pi_1"},
		{"1001", "1001"},
		{"007", "'007"},
		{"4200001234202401011234567890", "'4200001234202401011234567890"},
		{"12E5", "'12E5"},
		{"=1+1", "'=1+1"},
		{" @A1", "' @A1"},
		{"a;=1+1", "a;'=1+1"},
		{"'quoted", "''quoted"},
		{"微信, \"x\"\ny", "微信, \"x\"\ny"},
	}
	const plain = operator.MaxPage
	c.InTx(func(tx *gorm.DB) error {
		for i, cell := range cells {
			c.Must(c.Producer.Reject(t.Context(), tx, fmt.Sprint("A", i), cell[0], producer.Amount("0.10")))
		}
		return nil
	})
	c.Exec("INSERT INTO ordertimeout_payments (scope, order_key, payment_id, outcome, reason, received_at) VALUES ('', 'B" +
		strings.Join(shoptest.Keys(1, plain), "', 'p', 'refund', 'closed', NOW()), ('', 'B") + "', 'p', 'refund', 'closed', NOW())")

	status, file := c.send("GET /v1/refunds.csv", "")
	text, marked := strings.CutPrefix(file, "\uFEFF")
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if status != http.StatusOK || !marked || err != nil || len(records) != 1+len(cells)+plain {
		t.Fatalf("status %d, byte order mark %t, %d records, error %v", status, marked, len(records), err)
	}
	for i, cell := range cells {
		equal(t, "the id and amount", strings.Join(records[i+1][1:3], " "), cell[1]+" 0.10")
	}
	printed, exit := c.CLI(nil, "refunds", "--csv")
	equal(t, "the command prints the same file", exit == 0 && printed == file, true)
}

func TestPaymentsOnTheCommandLine(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout([]string{"1"})
	s.Pay("1", "first", producer.Accepted)
	s.Pay("1", "second", producer.Refund)
	s.Pay("1", "third", producer.Refund)
	for _, step := range []struct {
		command string
		status  int
		prints  string
	}{
		{"refunds --search sec", 0, "paid_twice"},
		{"refunds settle 1 second", 0, "is settled"},
		{"refunds settle 1 second", 0, "was already settled, at 2"},
		{"payments find second", 0, "refund settled at 2"},
		{"payments keep 1 second", 4, "has been settled"},
		{"payments reject 1 typo", 3, "not recorded"},
		{"payments keep 1 third", 0, "accepted"},
		{"payments reject 1 third", 0, "refund due (rejected)"},
		{"payments reverse 1 first", 0, "reversed"},
		{"refunds --csv --json", 2, "--csv"},
	} {
		if output, status := s.CLI(nil, strings.Fields(step.command)...); status != step.status || !strings.Contains(output, step.prints) {
			t.Errorf("%s: status %d and %q, want %d and %q", step.command, status, output, step.status, step.prints)
		}
	}
}

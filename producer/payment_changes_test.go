package producer_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// closeTimer stands in for a consumer that has closed the order.
func closeTimer(db *gorm.DB, key string) {
	stopOn(db.Exec("UPDATE ordertimeout_timers SET state = 'closed', look_at = UTC_TIMESTAMP(3) WHERE order_key = ?", key).Error)
}

func storedEvents(t *testing.T, db *gorm.DB) string {
	t.Helper()
	var events []string
	must(t, db.Raw(`SELECT CONCAT(JSON_UNQUOTE(JSON_EXTRACT(b, '$.type')), ' ', JSON_UNQUOTE(JSON_EXTRACT(b, '$.payment_id')))
		FROM (SELECT id, CONVERT(body USING utf8mb4) AS b FROM ordertimeout_events) e ORDER BY id`).Scan(&events).Error)
	return strings.Join(events, ", ")
}

// countingTx counts the statements of a transaction.
type countingTx struct {
	*sql.Tx
	statements int
}

func (c *countingTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	c.statements++
	return c.Tx.ExecContext(ctx, query, args...)
}

func (c *countingTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	c.statements++
	return c.Tx.QueryContext(ctx, query, args...)
}

func TestAnEverydayPaymentTakesTwoStatements(t *testing.T) {
	t.Parallel()
	db, viaGORM := setUp(t, producer.Config{})
	must(t, schedule(t, db, viaGORM, "A1"))
	pool, err := db.DB()
	must(t, err)
	p, err := producer.NewClient(pool, producer.Config{})
	must(t, err)
	tx, err := pool.BeginTx(t.Context(), repeatableRead)
	must(t, err)
	counted := &countingTx{Tx: tx}
	outcome, err := p.Pay(t.Context(), counted, "A1", "p", producer.Amount("1"))
	must(t, errors.Join(err, tx.Commit()))
	if timer := timerOf(t, db, "A1"); outcome != producer.Accepted || counted.statements != 2 || timer.State != timers.Paid || timer.LookAt.After(timer.ReadAt) {
		t.Errorf("%s in %d statements, and the timer is %+v", outcome, counted.statements, timer)
	}
}

func TestARefundStaysARefundAfterReopen(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, schedule(t, db, p, "A1"))
	closeTimer(db, "A1")
	pay(t, db, p, "A1", "late", producer.Refund)
	must(t, db.Transaction(func(tx *gorm.DB) error { return p.Reopen(t.Context(), tx, "A1") }))
	pay(t, db, p, "A1", "late", producer.Refund)
	if timer := timerOf(t, db, "A1"); !timer.Payable() {
		t.Errorf("the timer is %+v", timer)
	}
	pay(t, db, p, "A1", "new", producer.Accepted)
}

func TestKeepWithdrawsARefundOnlyFromThoseWhoHeardOfIt(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	const odd = `微"信\<`
	for _, key := range []string{odd, "A2", "A3"} {
		must(t, schedule(t, db, p, key))
		closeTimer(db, key)
	}
	pay(t, db, p, "A2", "heard", producer.Refund)
	must(t, db.Exec("UPDATE ordertimeout_events SET receiver = 'handler'").Error)
	pay(t, db, p, "A3", "other", producer.Refund)
	must(t, db.Transaction(func(tx *gorm.DB) error {
		_, err := p.Pay(t.Context(), tx, odd, odd)
		return errors.Join(err, p.Keep(t.Context(), tx, odd, odd), p.Keep(t.Context(), tx, "A2", "heard"), p.Keep(t.Context(), tx, "A2", "heard"))
	}, repeatableRead))
	if got := storedEvents(t, db); got != "order.refund_due heard, order.refund_due other, order.refund_withdrawn heard" {
		t.Errorf("events: %s", got)
	}
	pay(t, db, p, odd, odd, producer.Duplicate)
	pay(t, db, p, odd, "second", producer.Refund)
}

func TestAReversedPaymentIsNeverOwedOrTakenAgain(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, schedule(t, db, p, "A1"))
	pay(t, db, p, "A1", "debit", producer.Accepted)
	must(t, db.Transaction(func(tx *gorm.DB) error {
		refused(t, "an unknown payment", p.Reverse(t.Context(), tx, "A1", "typo"), producer.ErrNoPayment)
		return errors.Join(p.Reverse(t.Context(), tx, "A1", "debit"), p.Reject(t.Context(), tx, "A1", "debit"))
	}))
	pay(t, db, p, "A1", "debit", producer.Reversed)
	pay(t, db, p, "A1", "card", producer.Accepted)
	must(t, db.Transaction(func(tx *gorm.DB) error { return p.Reverse(t.Context(), tx, "A1", "debit") }))
	state := timerOf(t, db, "A1").State
	events := storedEvents(t, db)
	if state != timers.Paid || events != "" {
		t.Errorf("the timer is %s, and the events are %q", state, events)
	}
}

func TestOnePaymentForSeveralOrdersSaysExactlyWhatIsOwed(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	for _, key := range []string{"A", "B", "C"} {
		must(t, schedule(t, db, p, key))
	}
	closeTimer(db, "A")
	closeTimer(db, "C")
	shares := []producer.Share{{Key: "C", Amount: "010.1"}, {Key: "B", Amount: "5"}, {Key: "A", Amount: " 0.20 "}}
	must(t, db.Transaction(func(tx *gorm.DB) error {
		for what, bad := range map[string][]producer.Share{
			"no orders":       nil,
			"too many orders": make([]producer.Share, producer.MaxShares+1),
			"an order twice":  {{Key: "B", Amount: "15"}, {Key: "B", Amount: "0.3"}},
			"no amount":       {{Key: "B", Amount: "15.3"}, {Key: "C"}},
			"a wrong sum":     shares[:2],
		} {
			_, err := p.PayOrders(t.Context(), tx, "cart", bad, producer.Amount("15.3"))
			refused(t, what, err, producer.ErrInvalid)
		}
		split, err := p.PayOrders(t.Context(), tx, "cart", shares, producer.Amount("15.3"), producer.Currency("EUR"))
		if got := fmt.Sprint(split); got != "{map[A:refund B:accepted C:refund] 10.30}" {
			t.Errorf("the split is %s", got)
		}
		return err
	}))
	refunds, err := p.FindRefunds(t.Context(), "cart")
	if err != nil || len(refunds) != 2 || refunds[0].Amount != "0.20" || refunds[0].Currency != "EUR" {
		t.Errorf("the refunds are %+v: %v", refunds, err)
	}
}

func TestBadDetailsAreRefusedBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, schedule(t, db, p, "A1"))
	must(t, db.Transaction(func(tx *gorm.DB) error {
		for i, option := range []producer.PaymentOption{
			producer.Amount("-1"), producer.Amount("1,50"), producer.Amount("1e3"), producer.Amount(strings.Repeat("9", 19)),
			producer.Currency(strings.Repeat("X", 17)), producer.Channel("\xff"),
		} {
			_, err := p.Pay(t.Context(), tx, "A1", "p", option)
			refused(t, fmt.Sprint("option ", i), err, producer.ErrInvalid)
		}
		return nil
	}))
	pay(t, db, p, "A1", "p", producer.Accepted)
}

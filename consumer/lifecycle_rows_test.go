package consumer_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/reconcile"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// This file has the model's steps in which the shop changes its row without a word, and those in which a consumer looks at it.

// statusCancelledByShop is a value of orders.status. Such an order keeps its stock here, so a release by us would show in the books.
const statusCancelledByShop = 6

// The turns that the random lives must take, or the test would prove nothing about them.
const (
	turnIdleCancel     = "a cancel that closed nothing"
	turnRestart        = "an order that was unpaid again"
	turnPaidThenUnpaid = "an order that was seen paid and then unpaid"
	turnDeadlineMoved  = "a deadline that moved in the row"
	turnWrongClock     = "a timer that was born overdue"
)

// rowDeadline is the SQL for a value of orders.pay_by.
type rowDeadline string

const (
	deadlinePassed rowDeadline = "UNIX_TIMESTAMP() - 60"
	deadlineAhead  rowDeadline = "UNIX_TIMESTAMP() + 3600"
	deadlineNever  rowDeadline = "NULL"
)

// bindWithDeadlineColumn gives the orders the column pay_by, and returns a recipe that reads their deadline from it.
func bindWithDeadlineColumn(s *shoptest.Shop) shop.Shop {
	s.Exec("ALTER TABLE orders ADD pay_by DECIMAL(14, 3) NULL")
	return s.Bind(strings.Replace(sampleshop.Recipe, "[order]\n", "[order]\ndeadline = \"pay_by\"\n", 1))
}

// begin gives the order a timer in one of the ways that need no call, or leaves it without.
func (m *model) begin(t *rapid.T) {
	m.setRowDeadline(deadlinePassed)
	insert := "INSERT INTO ordertimeout_timers SET order_key = '" + m.key + "', "
	switch rapid.SampledFrom([]string{"discovery", "none", "insert", "wrong clock"}).Draw(t, "timer") {
	case "none":
		return
	case "insert":
		m.s.Exec(insert + "timeout_seconds = 3600")
	case "wrong clock":
		m.s.Exec(insert + "deadline = UTC_TIMESTAMP() - INTERVAL 4 HOUR")
		m.overdue = true
		m.unconfirmed = true
	case "discovery":
		m.s.Exec(insert + "deadline = UTC_TIMESTAMP() - INTERVAL 1 MINUTE, discovered = TRUE")
		m.overdue = true
		m.discovered = true
		m.ShopMovesDeadline(t)
	}
	m.state = consumer.Waiting
}

func (m *model) setRowDeadline(deadline rowDeadline) {
	m.s.Exec("UPDATE orders SET pay_by = " + string(deadline) + " WHERE id = " + m.key)
	m.rowDeadline = deadline
}

func (m *model) ShopMovesDeadline(t *rapid.T) {
	m.setRowDeadline(rapid.SampledFrom([]rowDeadline{deadlinePassed, deadlineAhead, deadlineNever}).Draw(t, "deadline"))
}

func (m *model) ShopChangesStatus(t *rapid.T) {
	if m.status == sampleshop.Closed {
		t.Skip()
	}
	m.status = rapid.SampledFrom([]int{sampleshop.Unpaid, statusPaying, sampleshop.Unpaid, sampleshop.Paid, statusCancelledByShop}).Draw(t, "status")
	m.s.Exec(fmt.Sprintf("UPDATE orders SET status = %d WHERE id = %s", m.status, m.key))
}

func (m *model) CloserLooks(t *rapid.T) {
	if m.state == consumer.Held && m.status != sampleshop.Unpaid && m.status != sampleshop.Paid {
		t.Skip("the money would go to a person, which the model leaves to a test of its own")
	}
	m.trade = shop.Trade{
		Result:    rapid.SampledFrom([]shop.TradeResult{shop.TradeClosed, shop.TradePaid, shop.TradePending, ""}).Draw(t, "gateway"),
		PaymentID: paymentID(t),
	}
	// Time passes: whatever wait the last look asked for is over.
	m.s.Exec("UPDATE ordertimeout_timers SET look_at = NULL, asks = 1 WHERE state IN ('closing', 'held', 'waiting') AND order_key = '" + m.key + "'")
	_, err := m.closer.CloseDue(t.Context(), m.key)
	m.s.Must(err)
	followsRow := m.discovered && !m.cancelled
	switch {
	case !m.open() || m.state == consumer.Parked || !m.overdue && !m.cancelled:
	case m.status != sampleshop.Unpaid, followsRow && m.rowDeadline == deadlineNever:
		m.end()
	case followsRow && m.rowDeadline == deadlineAhead:
		m.reached[turnDeadlineMoved] = true
		m.overdue = false
		if m.state == consumer.Closing {
			m.state = consumer.Waiting
		}
	case m.unconfirmed:
		m.reached[turnWrongClock] = true
		m.state = consumer.Parked
	default:
		m.askGateway()
	}
}

func (m *model) end() {
	if m.cancelled {
		m.reached[turnIdleCancel] = true
	}
	m.state = consumer.Ended
	m.seenPaid = m.status == sampleshop.Paid
	m.cancelled = false
}

func (m *model) askGateway() {
	found := m.payments[m.trade.PaymentID]
	goesBack := found == producer.Refund || found == timers.Undecided
	paysNothing := goesBack || slices.Contains(m.beforeReopen, m.trade.PaymentID)
	switch {
	case m.trade.Result == shop.TradeClosed, m.trade.Result == shop.TradePaid && paysNothing:
		m.close()
	case m.trade.Result == shop.TradePaid, m.state == consumer.Held:
		m.state = consumer.Held
	case m.trade.Result == shop.TradePending:
		m.state = consumer.Closing
	default:
		m.state = consumer.Parked
	}
}

func (m *model) close() {
	m.state = consumer.Closed
	m.status = sampleshop.Closed
	for id, outcome := range m.payments {
		if outcome == timers.Undecided {
			m.payments[id] = producer.Refund
		}
	}
}

func (m *model) ReconcilerLooks(t *rapid.T) {
	followsRow := m.state == consumer.Waiting && m.discovered
	if m.state != consumer.Ended && !followsRow {
		t.Skip()
	}
	m.reconcileOnce(t.Context())
	hasDeadline := !m.discovered || m.rowDeadline != deadlineNever
	switch {
	case m.watched() && m.status == sampleshop.Paid:
		m.seenPaid = true
	case m.status != sampleshop.Unpaid || !hasDeadline:
	case m.seenPaid:
		m.reached[turnPaidThenUnpaid] = true
	default:
		if m.watched() {
			m.reached[turnRestart] = true
		}
		m.state = consumer.Waiting
		if m.discovered {
			m.overdue = m.rowDeadline == deadlinePassed
		}
	}
}

// reconcileOnce runs one round of the reconciler's passes.
func (m *model) reconcileOnce(ctx context.Context) {
	// Discovered deadlines are followed only in a scope that has used discovery.
	m.s.Exec("INSERT IGNORE INTO ordertimeout_discovery (scope, shadow, due_from, passed_at) VALUES ('', FALSE, UTC_TIMESTAMP(), UTC_TIMESTAMP())")
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hasRun := false
	reconcile.Run(ctx, reconcile.Config{
		DB:     m.s.DB,
		Shop:   m.recipe,
		Log:    m.s.Log(),
		Health: background.NewHealth("reconciling", m.s.Log()),
		// Yield is asked during a round, and Leads between rounds.
		Yield: func() bool {
			hasRun = true
			return false
		},
		Leads: func() bool {
			if hasRun {
				stop()
			}
			return !hasRun
		},
	})
}

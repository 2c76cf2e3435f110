package consumer_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestMoneyInAnEarlierTradeStillHoldsTheOrder(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Exec("ALTER TABLE orders ADD trade VARCHAR(10) DEFAULT 'first'")
	s.Checkout([]string{"1", "2"}, producer.After(brief))
	var events inbox
	gateway := fullGateway{answer: func(request shop.TradeRequest) (shop.Trade, error) {
		if request.Reference != "first" {
			return tradeClosed, nil
		}
		// The buyer of order 2 opens another trade during the call, and the buyer of order 1 after it.
		err := s.DB.Exec("UPDATE orders SET trade = 'second' WHERE id = 2 AND id = ?", request.Key).Error
		return shop.Trade{Result: shop.TradePaid, PaymentID: "lost-" + request.Key}, err
	}}
	recipe := strings.Replace(sampleshop.Recipe, "[order]", "[trade]\nreference = 'trade'\n[order]", 1)
	s.Start(consumer.Config{Shop: s.Bind(recipe), RetryDelay: 20 * time.Millisecond, Events: events.config(), Gateway: consumer.GatewayConfig{Gateway: gateway}})
	s.Await(consumer.Held, "1")
	s.Exec("UPDATE orders SET trade = NULL WHERE id = 1")
	told := len(events.of(consumer.EventPaymentFound, "1"))
	testservers.Eventually(t, "the shop to be told again, or an order to close", func() bool {
		isToldAgain := len(events.of(consumer.EventPaymentFound, "1")) > told+2 && len(events.of(consumer.EventPaymentFound, "2")) > 2
		return isToldAgain || s.Count("SELECT COUNT(*) FROM orders WHERE status = 2") > 0
	})
	s.CheckBooks(0)

	s.Pay("1", "lost-1", producer.Accepted)
	s.InTx(func(tx *gorm.DB) error { return s.Producer.Reject(t.Context(), tx, "2", "lost-2") })
	s.Await(consumer.Closed, "2")
	s.CheckBooks(1)
}

func TestMoneyForAHeldOrderThatTheShopClosesGoesToAPerson(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout([]string{"1", "2"}, producer.After(brief))
	var events inbox
	s.Start(withGateway(&events, func(_ context.Context, key string) (shop.Trade, error) {
		return shop.Trade{Result: shop.TradePaid, PaymentID: "lost-" + key}, nil
	}))
	s.Await(consumer.Held, "1", "2")
	s.Exec("UPDATE orders SET status = IF(id = 1, 2, 1)")
	s.Await(consumer.Ended, "1", "2")
	equal(t, "the payments on record", s.Count("SELECT COUNT(*) FROM ordertimeout_payments"), 1)
	equal(t, "the payment that needs a person", events.await(t, consumer.EventMismatch, "1").PaymentID, "lost-1")

	s.InTx(func(tx *gorm.DB) error { return s.Producer.Reject(t.Context(), tx, "1", "lost-1") })
	equal(t, "the refund", events.await(t, consumer.EventRefundDue, "1").PaymentID, "lost-1")
}

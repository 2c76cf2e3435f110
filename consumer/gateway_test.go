package consumer_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

type gatewayFunc func(ctx context.Context, key string) (shop.Trade, error)

func (f gatewayFunc) CloseTrade(ctx context.Context, key string) (shop.Trade, error) {
	return f(ctx, key)
}

var tradeClosed = shop.Trade{Result: shop.TradeClosed}

func withGateway(events *inbox, gateway gatewayFunc) consumer.Config {
	return consumer.Config{RetryDelay: 20 * time.Millisecond, Events: events.config(), Gateway: consumer.GatewayConfig{Gateway: gateway, Timeout: time.Minute}}
}

func TestTheTradeIsClosedFirstAndOutsideAnyTransaction(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	s.Checkout(shoptest.Keys(1, 3))
	s.Pay("2", "p2", producer.Accepted)
	s.Exec("UPDATE orders SET status = 1 WHERE id = 3")
	var asked sync.Map
	s.Start(withGateway(new(inbox), func(_ context.Context, key string) (shop.Trade, error) {
		var status int
		err := s.DB.Raw("SELECT status FROM orders WHERE id = ? FOR UPDATE NOWAIT", key).Scan(&status).Error
		asked.Store(key, err == nil && status == 0)
		return tradeClosed, nil
	}))
	s.Await(consumer.Closed, "1")
	s.Await(consumer.Ended, "3")
	for key, want := range map[string]bool{"1": true, "2": false, "3": false} {
		free, was := asked.Load(key)
		equal(t, "the gateway was asked about order "+key, was, want)
		equal(t, "order "+key+" was unpaid and unlocked then", free == true, want)
	}
	s.CheckBooks(1)
}

func TestNoClearAnswerNeverClosesAndInTheEndParks(t *testing.T) {
	t.Parallel()
	answers := map[string]gatewayFunc{
		"unreachable": func(context.Context, string) (shop.Trade, error) { return tradeClosed, errors.New("unreachable") },
		"not closed":  func(context.Context, string) (shop.Trade, error) { return shop.Trade{Result: "ok"}, nil },
		"payment id":  func(context.Context, string) (shop.Trade, error) { return shop.Trade{Result: shop.TradePaid}, nil },
		"panic":       func(context.Context, string) (shop.Trade, error) { panic("gateway") },
		"none within": func(context.Context, string) (shop.Trade, error) { <-t.Context().Done(); return tradeClosed, nil },
	}
	for cause, answer := range answers {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := shoptest.New(t)
			s.Checkout([]string{"1"}, producer.After(brief))
			var events inbox
			config := withGateway(&events, answer)
			config.Gateway.Timeout = 500 * time.Millisecond
			config.Gateway.Patience = 50 * time.Millisecond
			s.Start(config)
			if reason := events.await(t, consumer.EventParked, "1").Reason; !strings.Contains(reason, cause) {
				t.Errorf("parked because %q", reason)
			}
			equal(t, "answers: after waits of 20 and 40 ms", s.Timer("1").Asks, 3)
			s.CheckBooks(0)
			s.Pay("1", "p1", producer.Accepted)
		})
	}
}

func TestMoneyAtTheGatewayHoldsTheCloseAndTellsTheShop(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	s.Checkout(shoptest.Keys(1, 3))
	var events inbox
	s.Start(withGateway(&events, func(_ context.Context, key string) (shop.Trade, error) {
		return shop.Trade{Result: shop.TradePaid, PaymentID: "lost-" + key}, nil
	}))
	s.Await(consumer.Held, "1", "2", "3")
	equal(t, "the payment", events.await(t, consumer.EventPaymentFound, "1").PaymentID, "lost-1")
	testservers.Eventually(t, "the shop to be told again", func() bool { return len(events.of(consumer.EventPaymentFound, "1")) > 1 })
	s.CheckBooks(0)

	s.Pay("1", "lost-1", producer.Accepted)
	s.Exec("UPDATE orders SET status = 1 WHERE id = 2")
	s.Await(consumer.Ended, "2")
	// A cancelled order is released only once its money is on the way back.
	s.InTx(func(tx *gorm.DB) error { return s.Producer.Cancel(t.Context(), tx, "3") })
	s.Await(consumer.Held, "3")
	s.Pay("3", "lost-3", producer.Refund)
	s.Await(consumer.Closed, "3")
	s.CheckBooks(1)
}

func TestACancelledOrderClosesOnceItsPaymentIsReportedAsNotApplied(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(time.Hour)
	s.Checkout([]string{"1"})
	var events inbox
	s.Start(withGateway(&events, func(context.Context, string) (shop.Trade, error) {
		return shop.Trade{Result: shop.TradePaid, PaymentID: "p"}, nil
	}))

	// The buyer has cancelled, so the callback does not apply the payment.
	s.InTx(func(tx *gorm.DB) error { return s.Producer.Cancel(t.Context(), tx, "1") })
	s.Await(consumer.Held, "1")
	s.Exec("INSERT INTO ordertimeout_payment_reports (order_key, payment_id, applied) VALUES ('1', 'p', FALSE)")
	s.Await(consumer.Closed, "1")
	equal(t, "the refund's reason", events.await(t, consumer.EventRefundDue, "1").Reason, "cancelled")
}

func TestAnEarlierSalesPaymentDoesNotHoldAReopenedOrder(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(time.Hour)
	s.Checkout([]string{"1"})
	s.Pay("1", "first", producer.Accepted)
	s.Start(withGateway(new(inbox), func(context.Context, string) (shop.Trade, error) {
		return shop.Trade{Result: shop.TradePaid, PaymentID: "first"}, nil
	}))

	s.InTx(func(tx *gorm.DB) error {
		if err := s.Producer.Reopen(t.Context(), tx, "1", producer.After(brief)); err != nil {
			return err
		}
		return tx.Exec("UPDATE orders SET status = 0, payment_id = NULL WHERE id = 1").Error
	})
	s.Await(consumer.Closed, "1")
	s.CheckBooks(1)
}

func TestWhileTheGatewayIsAskedPayWinsAndRescheduleIsTooLate(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	s.Checkout([]string{"1", "2"})
	answer := make(chan struct{})
	stop := s.Start(withGateway(new(inbox), func(context.Context, string) (shop.Trade, error) {
		<-answer
		return tradeClosed, nil
	}))
	s.Await(consumer.Closing, "1", "2")
	err := s.DB.Transaction(func(tx *gorm.DB) error { return s.Producer.Reschedule(t.Context(), tx, "2", time.Now().Add(time.Hour)) })
	equal(t, "Reschedule is refused", errors.Is(err, producer.ErrClosing), true)
	s.Pay("1", "p1", producer.Accepted)
	close(answer)
	s.Await(consumer.Closed, "2")
	stop()
	s.CheckBooks(1)
}

func TestGatewayCallsAreBoundedAndASlowOneDelaysNoOther(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	s.Checkout(shoptest.Keys(1, 60))
	var calls, excess atomic.Int32
	answer := make(chan struct{})
	config := withGateway(new(inbox), func(_ context.Context, key string) (shop.Trade, error) {
		defer calls.Add(-1)
		if calls.Add(1) > 3 {
			excess.Add(1)
		}
		if time.Sleep(5 * time.Millisecond); key == "1" {
			<-answer
		}
		return tradeClosed, nil
	})
	config.Gateway.Concurrency = 3
	s.Start(config)
	s.Await(consumer.Closed, shoptest.Keys(2, 60)...)
	s.CheckBooks(59)
	close(answer)
	s.Await(consumer.Closed, "1")
	equal(t, "calls past the bound", excess.Load(), 0)
}

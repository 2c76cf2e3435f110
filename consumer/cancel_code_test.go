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
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	ownCancelRecipe = `[order]
table = "orders"
key = "id"
unpaid = "status = 0"
paid = "status = 1"
event = ["coupon_id"]
close_url = "http://127.0.0.1:1/unused"`
	noTableRecipe = "[order]\nclose_url = 'http://127.0.0.1:1/unused'"
)

// cancelCode counts its calls for each order.
type cancelCode struct {
	answer func(request shop.CancelRequest, call int) (shop.CancelResult, error)

	mu    sync.Mutex
	calls map[string]int
}

func (c *cancelCode) CancelOrder(_ context.Context, request shop.CancelRequest) (shop.CancelResult, error) {
	c.mu.Lock()
	c.calls[request.Key]++
	call := c.calls[request.Key]
	c.mu.Unlock()
	return c.answer(request, call)
}

func (c *cancelCode) callsFor(key string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[key]
}

func withCancelCode(s *shoptest.Shop, recipe string, events *inbox, answer func(shop.CancelRequest, int) (shop.CancelResult, error)) (consumer.Config, *cancelCode) {
	code := &cancelCode{answer: answer, calls: map[string]int{}}
	return consumer.Config{
		Shop:        s.Bind(recipe),
		Cancel:      consumer.CancelConfig{Code: code},
		Events:      events.config(),
		MaxAttempts: 2,
		RetryDelay:  20 * time.Millisecond,
	}, code
}

// cancelInShop is a shop's own cancel. It would wait for ever if it were called inside our transaction.
func cancelInShop(s *shoptest.Shop, key string) (shop.CancelResult, error) {
	return shop.CancelClosed, s.DB.Exec("UPDATE orders SET status = 2 WHERE id = ? AND status = 0", key).Error
}

func TestTheShopsCancelCodeIsCalledForUnpaidOrdersOnly(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	s.Checkout(shoptest.Keys(1, 4))
	s.Pay("1", "p1", producer.Accepted)
	s.Exec("UPDATE orders SET status = 1 WHERE id = 2")
	s.Exec("UPDATE orders SET status = 2 WHERE id = 3")
	var events inbox
	requests := make(chan shop.CancelRequest, 10)
	config, code := withCancelCode(s, ownCancelRecipe, &events, func(request shop.CancelRequest, _ int) (shop.CancelResult, error) {
		requests <- request
		return cancelInShop(s, request.Key)
	})
	s.Start(config)

	s.Await(consumer.Ended, "2", "3")
	equal(t, "the event's reason", events.await(t, consumer.EventClosed, "4").Reason, "timeout")
	equal(t, "the timer", s.Timer("4").State, consumer.Closed)
	for key, want := range map[string]int{"1": 0, "2": 0, "3": 0, "4": 1} {
		equal(t, "calls for order "+key, code.callsFor(key), want)
	}
	request := <-requests
	equal(t, "the request's deadline", request.Deadline, s.Timer("4").Deadline)
	equal(t, "the request's columns", strings.ReplaceAll(string(request.Order), " ", ""), `{"coupon_id":4}`)
	s.Pay("4", "late", producer.Refund)
}

func TestAPaymentThatIsRejectedDuringTheCallLeavesTheCloseOurs(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	s.Checkout([]string{"1"})
	var events inbox
	config, _ := withCancelCode(s, ownCancelRecipe, &events, func(request shop.CancelRequest, _ int) (shop.CancelResult, error) {
		result, err := cancelInShop(s, request.Key)
		// This is what the documented callback does when it finds the order closed.
		return result, errors.Join(err, s.DB.Transaction(func(tx *gorm.DB) error {
			outcome, err := s.Producer.Pay(t.Context(), tx, "1", "late")
			if outcome != producer.Accepted {
				return err
			}
			return s.Producer.Reject(t.Context(), tx, "1", "late")
		}))
	})
	s.Start(config)
	equal(t, "the event's reason", events.await(t, consumer.EventClosed, "1").Reason, "timeout")
	equal(t, "the timer", s.Timer("1").State, consumer.Closed)
}

func TestEachAnswerOfTheCancelCode(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout(shoptest.Keys(1, 4), producer.After(brief))
	var events inbox
	config, code := withCancelCode(s, ownCancelRecipe, &events, func(request shop.CancelRequest, call int) (shop.CancelResult, error) {
		switch {
		case request.Key == "1":
			return shop.CancelPaid, nil
		case request.Key == "2" && call < 3:
			return shop.CancelLater, nil
		case request.Key == "3":
			return shop.CancelClosed, nil
		case request.Key == "4" && call == 1:
			_, err := cancelInShop(s, request.Key)
			return "", errors.Join(err, errors.New("the answer was lost"))
		default:
			return cancelInShop(s, request.Key)
		}
	})
	s.Start(config)

	s.Await(consumer.Ended, "1")
	equal(t, "how the paid order's timer ended", s.Timer("1").EndedAs, timers.SeenPaid)
	events.await(t, consumer.EventClosed, "2")
	equal(t, "failures of the order that was put off", s.Timer("2").Failures, 0)
	if reason := events.await(t, consumer.EventParked, "3").Reason; !strings.Contains(reason, "still unpaid") {
		t.Errorf("the order that stayed unpaid was parked because %q", reason)
	}
	equal(t, "closed events of that order", len(events.of(consumer.EventClosed, "3")), 0)
	events.await(t, consumer.EventClosed, "4")
	equal(t, "calls for the order whose answer was lost", code.callsFor("4"), 2)
}

func TestCancelCodeThatIsDownUsesUpNoAttemptButOneBadOrderIsParked(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	s.Checkout(shoptest.Keys(1, 5), producer.After(brief))
	var up atomic.Bool
	config, code := withCancelCode(s, ownCancelRecipe, new(inbox), func(request shop.CancelRequest, _ int) (shop.CancelResult, error) {
		if !up.Load() {
			return "", errors.New("connection refused")
		}
		if request.Key == "6" {
			return "", errors.New("status 500")
		}
		return cancelInShop(s, request.Key)
	})
	running := s.Consumer(config)
	s.Run(running)
	testservers.Eventually(t, "more calls than attempts", func() bool { return code.callsFor("5") > config.MaxAttempts })
	equal(t, "failures", s.Count("SELECT SUM(failures) FROM ordertimeout_timers"), 0)
	if err := running.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("Ready says %v", err)
	}

	up.Store(true)
	s.Await(consumer.Closed, shoptest.Keys(1, 5)...)
	s.Checkout([]string{"6"}, producer.After(brief))
	testservers.Eventually(t, "a call for the bad order", func() bool { return s.Timer("6").Cause != "" })
	s.Checkout([]string{"7"}, producer.After(brief))
	s.Await(consumer.Parked, "6")
}

func TestWithNoTableTheGatewayGoesFirstAndCallsAreBounded(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	for _, key := range shoptest.Keys(1, 40) {
		s.Exec("INSERT INTO ordertimeout_timers (order_key, timeout_seconds) VALUES ('elsewhere-" + key + "', 0.1)")
	}
	var events inbox
	var tradesClosed sync.Map
	var underWay, faults atomic.Int32
	config, code := withCancelCode(s, noTableRecipe, &events, func(request shop.CancelRequest, _ int) (shop.CancelResult, error) {
		defer underWay.Add(-1)
		_, tradeIsClosed := tradesClosed.Load(request.Key)
		if underWay.Add(1) > 3 || !tradeIsClosed {
			faults.Add(1)
		}
		time.Sleep(5 * time.Millisecond)
		return shop.CancelClosed, nil
	})
	config.Cancel.Concurrency = 3
	config.Gateway.Gateway = gatewayFunc(func(_ context.Context, key string) (shop.Trade, error) {
		if key == "elsewhere-1" {
			return shop.Trade{Result: shop.TradePaid, PaymentID: "p1"}, nil
		}
		tradesClosed.Store(key, true)
		return tradeClosed, nil
	})
	s.Start(config)

	s.Await(consumer.Held, "elsewhere-1")
	for _, key := range shoptest.Keys(2, 40) {
		events.await(t, consumer.EventClosed, "elsewhere-"+key)
	}
	equal(t, "calls for the order that the gateway found paid", code.callsFor("elsewhere-1"), 0)
	equal(t, "calls past the bound or before the gateway", faults.Load(), 0)
}

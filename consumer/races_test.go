package consumer_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// atTheDeadline checks out orders and calls race on each around its deadline.
// Every tenth is raced at once and every tenth only after its close, so that
// both sides win some on a machine of any speed.
func atTheDeadline(s *shoptest.Shop, keys []string, race func(key string) error) {
	s.T.Helper()
	const timeout = 200 * time.Millisecond
	for some := range slices.Chunk(keys, 500) {
		s.Place(some...)
	}
	var buyers errgroup.Group
	buyers.SetLimit(100)
	connections := make(chan struct{}, 16)
	connected := func(work func() error) error {
		connections <- struct{}{}
		defer func() { <-connections }()
		return work()
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i, key := range keys {
		delay := timeout
		jitter := time.Duration(random.IntN(40)-20) * time.Millisecond
		if i%10 == 0 {
			delay = time.Hour
		}
		buyers.Go(func() error {
			err := connected(func() error {
				return s.DB.Transaction(func(tx *gorm.DB) error { return s.Producer.Schedule(s.T.Context(), tx, key, producer.After(delay)) })
			})
			time.Sleep(timeout + jitter)
			if i%10 == 1 {
				s.Await(consumer.Closed, key)
			}
			return errors.Join(err, connected(func() error { return race(key) }))
		})
	}
	s.Must(buyers.Wait())
}

func TestPaymentsAtTheDeadlineHaveOneWinner(t *testing.T) {
	s := shoptest.New(t).UseBroker(0)
	for range 3 {
		s.Start(consumer.Config{})
	}
	keys := shoptest.Keys(1, 3000)
	var accepted, refunded atomic.Int64
	atTheDeadline(s, keys, func(key string) error {
		outcome, err := s.TryPay(key, "p"+key)
		switch outcome {
		case producer.Accepted:
			accepted.Add(1)
		case producer.Refund:
			refunded.Add(1)
		default:
			return fmt.Errorf("order %s: %q, %w", key, outcome, err)
		}
		return err
	})
	t.Logf("%d payments won and %d lost", accepted.Load(), refunded.Load())
	if accepted.Load() < 300 || refunded.Load() < 300 {
		t.Fatal("one side never won")
	}
	s.CheckBooks(int(refunded.Load()))
	equal(t, "paid orders", s.Count("SELECT COUNT(*) FROM orders WHERE status = 1"), int(accepted.Load()))
	equal(t, "refunds due for closed orders", s.Count(`SELECT COUNT(*) FROM ordertimeout_payments p JOIN orders o ON o.id = CAST(p.order_key AS UNSIGNED)
		WHERE p.settled_at IS NULL AND o.status = 2`), int(refunded.Load()))
}

func TestEachChangeRacesPayAndTheCloserWithOneWinner(t *testing.T) {
	s := shoptest.New(t).UseBroker(0)
	s.Start(consumer.Config{})
	s.Start(consumer.Config{})
	ctx := t.Context()
	type result struct {
		change  string
		changed bool
		outcome producer.Outcome
	}
	changes := map[string]func(tx *gorm.DB, key string) error{
		"cancel": func(tx *gorm.DB, key string) error { return s.Producer.Cancel(ctx, tx, key) },
		"forget": func(tx *gorm.DB, key string) error { return s.Producer.Forget(ctx, tx, key) },
		"reschedule": func(tx *gorm.DB, key string) error {
			return s.Producer.Reschedule(ctx, tx, key, time.Now().Add(time.Hour))
		},
	}
	keys := shoptest.Keys(1, 600)
	results := map[string]*result{}
	for i, key := range keys {
		results[key] = &result{change: []string{"cancel", "forget", "reschedule"}[i%3]}
	}
	atTheDeadline(s, keys, func(key string) error {
		r := results[key]
		var both errgroup.Group
		both.Go(func() (err error) {
			r.outcome, err = s.TryPay(key, "p"+key)
			return err
		})
		both.Go(func() error {
			err := s.DB.Transaction(func(tx *gorm.DB) error { return changes[r.change](tx, key) })
			r.changed = err == nil
			if errors.Is(err, producer.ErrFinished) {
				return nil
			}
			return err
		})
		return both.Wait()
	})
	testservers.Eventually(t, "every timer to finish", func() bool {
		return s.Count("SELECT COUNT(*) FROM ordertimeout_timers WHERE state IN ('waiting', 'closing')") == 0
	})
	afterChange := map[string]producer.Outcome{"cancel": producer.Refund, "forget": producer.Untracked, "reschedule": producer.Accepted}
	states := map[producer.Outcome]consumer.State{producer.Refund: consumer.Closed, producer.Untracked: consumer.Forgotten, producer.Accepted: consumer.Paid}
	closed := 0
	for key, r := range results {
		if r.changed && r.outcome != afterChange[r.change] || !r.changed && r.outcome == producer.Untracked || s.Timer(key).State != states[r.outcome] {
			t.Errorf("order %s: %+v, and it is %s", key, *r, s.Timer(key).State)
		}
		if r.outcome == producer.Refund {
			closed++
		}
	}
	s.CheckBooks(closed)
}

func TestAMessageTheSweeperAndACancelReleaseOnce(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	for range 3 {
		s.Start(consumer.Config{SweepInterval: 10 * time.Millisecond})
	}
	keys := shoptest.Keys(1, 100)
	atTheDeadline(s, keys, func(key string) error {
		if key[len(key)-1] == '5' {
			publishByHand(s, `{"keys":["`+key+`"]}`, 3)
		}
		if err := s.DB.Transaction(func(tx *gorm.DB) error { return s.Producer.Cancel(t.Context(), tx, key) }); !errors.Is(err, producer.ErrFinished) {
			return err
		}
		return nil
	})
	s.Await(consumer.Closed, keys...)
	s.CheckBooks(len(keys))
}

func TestOrdersWithCrossedAndRepeatedSKUsAllClose(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	carts := [][]sampleshop.Line{{{SKU: 1, Quantity: 1}, {SKU: 2, Quantity: 5}}, {{SKU: 2, Quantity: 1}, {SKU: 1, Quantity: 7}}, {{SKU: 1, Quantity: 2}, {SKU: 1, Quantity: 3}}}
	for range 3 {
		s.Start(consumer.Config{})
	}
	keys := shoptest.Keys(1, 150)
	for i, key := range keys {
		// No checkout may be chosen as the victim of a deadlock, so each must work the first time.
		s.InTx(func(tx *gorm.DB) error {
			return errors.Join(sampleshop.Place(tx, sampleshop.Order{Key: key, Lines: carts[i%3]}), s.Producer.Schedule(t.Context(), tx, key))
		})
	}
	s.Await(consumer.Closed, keys...)
	s.CheckBooks(len(keys))
}

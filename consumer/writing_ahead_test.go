package consumer_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// hastyShop writes ahead in batches of any size, until one is spoiled.
type hastyShop struct {
	shop.Shop
	// careless drops the error of a spoiled batch.
	careless bool
	spoiled  atomic.Bool
}

func (s *hastyShop) Close(ctx context.Context, batch *shop.Batch) error {
	batch.Quiet = !s.spoiled.Load()
	err := s.Shop.Close(ctx, batch)
	if errors.Is(err, shop.ErrSpoiled) {
		if s.spoiled.Store(true); s.careless {
			return nil
		}
	}
	return err
}

func withoutSKU(keys []string, sku int64) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return slices.ContainsFunc(shoptest.Cart(key).Lines, func(l sampleshop.Line) bool { return l.SKU == sku })
	})
}

func TestAnOrderWrittenAheadStaysOpenIfItsStockIsBusy(t *testing.T) {
	t.Parallel()
	for name, careless := range map[string]bool{"the shop says so": false, "the shop drops the error": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := shoptest.New(t).UseBroker(brief)
			keys := shoptest.Keys(100001, 100200)
			s.Checkout(keys)
			hasty, free := &hastyShop{Shop: s.Bind(sampleshop.Recipe), careless: careless}, withoutSKU(keys, 7)
			s.InTx(func(tx *gorm.DB) error {
				s.Must(tx.Exec("UPDATE skus SET available = available WHERE id = 7").Error)
				s.Start(consumer.Config{Shop: hasty})
				s.Await(consumer.Closed, free...)
				s.CheckBooks(len(free))
				return nil
			})
			s.Await(consumer.Closed, keys...)
			s.CheckBooks(len(keys))
			equal(t, "a batch was spoiled", hasty.spoiled.Load(), true)
			equal(t, "attempts used up", s.Count("SELECT SUM(failures) FROM ordertimeout_timers"), 0)
		})
	}
}

func TestACheckoutMovesTheFarthestLookOn(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(time.Hour)
	s.Exec("INSERT INTO ordertimeout_timers (order_key, deadline, look_at, state) VALUES " +
		"('due', '2001-01-01', '2001-01-01', 'waiting'), ('paid', '2999-01-01', '2999-01-01', 'paid')")
	farthest := func() time.Time {
		look, err := s.Store().FarthestLook(t.Context())
		s.Must(err)
		return look
	}
	equal(t, "no look is still to come", farthest().IsZero(), true)
	s.Checkout([]string{"1", "2"})
	equal(t, "the farthest look", farthest(), s.Timer("2").LookAt)
}

func TestAnOrderWrittenAheadIsParkedWholeIfItsStockIsGone(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	keys := shoptest.Keys(100001, 100200)
	s.Checkout(keys)
	s.Exec("UPDATE skus SET id = -7 WHERE id = 7")
	hasty, free := &hastyShop{Shop: s.Bind(sampleshop.Recipe)}, withoutSKU(keys, 7)
	s.Start(consumer.Config{Shop: hasty, MaxAttempts: 1})
	s.Await(consumer.Closed, free...)
	s.Await(consumer.Parked, slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(free, key) })...)
	s.Exec("UPDATE skus SET id = 7 WHERE id = -7")
	s.CheckBooks(len(free))
	equal(t, "a batch was spoiled", hasty.spoiled.Load(), true)
}

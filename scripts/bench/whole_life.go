package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

const (
	buyers      = 16
	percentPaid = 70
	// lifeWarmUp is longer than the time to pay, so that the closer has its full share of work when the timing begins.
	lifeWarmUp = 3 * time.Second
)

func (l *lab) measureWholeLife(ctx context.Context) error {
	t := l.report.addTable("Whole life", fmt.Sprintf("%d buyers check out as fast as they can, with %s to pay. %d%% pay at once, and the rest expire. "+
		"Checkouts are counted for %s, after %s of warming up. If the closer is behind at the end, the time that it needs to catch up is added.",
		buyers, shortTimeout, percentPaid, l.life, lifeWarmUp), "Side", "Orders a second")
	rates := map[*side]series{}
	for range l.runs {
		for _, sd := range []*side{usualSide, ourSide} {
			if !l.only.sides.has(sd.name) {
				continue
			}
			err := l.withShop(ctx, base, func(s *shop) error {
				rate, err := s.liveThrough(ctx, sd)
				log.Printf("whole life, %s: %s orders a second", sd.title, count(rate))
				rates[sd] = append(rates[sd], rate)
				return err
			})
			if err != nil {
				return fmt.Errorf("%s: %w", sd.title, err)
			}
		}
	}
	for _, sd := range sides {
		if len(rates[sd]) > 0 {
			t.add(sd.title, rates[sd].format(count))
		}
	}
	if len(rates) == 2 {
		l.report.atLeast("Whole life, against the usual design", 1.25, rates[ourSide].median(), rates[usualSide].median())
	}
	return nil
}

// liveThrough returns how many orders a second the shop takes from checkout to their end.
func (s *shop) liveThrough(ctx context.Context, sd *side) (float64, error) {
	schedule, err := s.openForBusiness(ctx, sd)
	if err != nil {
		return 0, err
	}
	payments, err := producer.New(s.db, producer.Config{})
	if err != nil {
		return 0, err
	}
	pay := func(tx *gorm.DB, key string) error {
		if sd == ourSide {
			outcome, err := payments.Pay(ctx, tx, key, "pay-"+key)
			if err != nil || outcome != producer.Accepted {
				return err
			}
		}
		_, err := sampleshop.MarkPaid(tx, key, "pay-"+key)
		return err
	}
	const startUp = time.Second
	if err := sleep(ctx, startUp); err != nil {
		return 0, err
	}
	end := time.Now().Add(lifeWarmUp + s.lab.life)
	group, buying := errgroup.WithContext(ctx)
	for buyer := range buyers {
		group.Go(func() error { return s.buyUntil(buying, end, buyer, schedule, pay) })
	}
	_ = sleep(buying, lifeWarmUp) // Wait gives the cause.
	started := time.Now()
	warm := s.issued.Load()
	if err := group.Wait(); err != nil {
		return 0, err
	}
	took := time.Since(started)
	if err := sleep(ctx, shortTimeout); err != nil {
		return 0, err
	}
	allDue := time.Now()
	err = s.awaitNone(ctx, "the last orders to close", fmt.Sprintf("SELECT COUNT(*) FROM orders WHERE status = %d", sampleshop.Unpaid))
	if err != nil {
		return 0, err
	}
	took += time.Since(allDue)
	return float64(s.issued.Load()-warm) / took.Seconds(), s.finish(ctx)
}

func (s *shop) buyUntil(ctx context.Context, end time.Time, buyer int, schedule scheduler, pay func(*gorm.DB, string) error) error {
	random := rand.New(rand.NewPCG(3, uint64(buyer)))
	for time.Now().Before(end) {
		order := s.cart(random, buyer)
		err := usual.Retry(func() error {
			return s.checkout(ctx, order, func(tx *gorm.DB) error { return schedule(tx, order.Key, shortTimeout) })
		})
		if err == nil && random.IntN(100) < percentPaid {
			err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return pay(tx, order.Key) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

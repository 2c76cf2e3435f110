package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
)

// till records the checkouts of one side.
type till struct {
	rate    int // checkouts a second
	mutex   sync.Mutex
	runs    []series // milliseconds from each planned start
	aborted int
}

// shoppers returns a load of checkouts, which the till records as a new run.
func (t *till) shoppers(ctx context.Context, s *shop, sd *side) (load, error) {
	schedule, err := sd.scheduler(s, ctx, longTimeout)
	run := len(t.runs)
	t.runs = append(t.runs, nil)
	return func(open context.Context) error {
		return s.stream(open, math.MaxInt, t.rate, func(v visit) error {
			err := s.checkout(ctx, v.order, func(tx *gorm.DB) error { return schedule(tx, v.order.Key, longTimeout) })
			took := time.Since(v.planned)
			t.mutex.Lock()
			defer t.mutex.Unlock()
			t.runs[run] = append(t.runs[run], milliseconds(took))
			if usual.IsDeadlock(err) {
				t.aborted++
				return nil
			}
			return err
		})
	}, err
}

func (t *till) total() int { return len(slices.Concat(t.runs...)) }

func (t *till) row(sd *side, during, rate string) []string {
	return []string{sd.title, during, count(t.rate), fmt.Sprintf("%s of %s", count(t.aborted), count(t.total())),
		percentiles(t.runs, 50).format(decimal), percentiles(t.runs, 99).format(decimal), rate}
}

func (l *lab) measureCheckouts(ctx context.Context) error {
	t := l.report.addTable("Checkouts", fmt.Sprintf("%d shoppers plan checkouts, each locking 2 or 3 SKUs in cart order. "+
		"Latency counts from the planned start. No two shoppers share a SKU, so every deadlock involves a closer. "+
		"The backlog is %s orders; the usual design is watched for %s of its drain.", shoppers, count(l.orders), l.window),
		"Side", "During", "Checkouts a second", "Aborted by deadlock", "p50, ms", "p99, ms", "Closes a second")
	chosen := slices.DeleteFunc([]*side{usualSide, ourSide}, func(sd *side) bool { return !l.only.sides.has(sd.name) })
	for _, sd := range chosen {
		quiet := &till{rate: l.rate}
		if err := l.withShop(ctx, base, func(s *shop) error { return s.shopQuietly(ctx, sd, quiet) }); err != nil {
			return err
		}
		t.add(quiet.row(sd, "no drain", "")...)
	}
	// A trickle of shoppers is a case of its own: the closer may not have noticed them yet.
	for _, rate := range []int{l.rate, max(1, l.rate/10)} {
		if err := l.shopDuringDrains(ctx, t, chosen, rate); err != nil {
			return err
		}
	}
	if !slices.Contains(chosen, ourSide) {
		return nil
	}
	return l.drainPastBusySKU(ctx, t)
}

func (l *lab) shopDuringDrains(ctx context.Context, t *table, chosen []*side, rate int) error {
	p99s := map[*side]float64{}
	for _, sd := range chosen {
		busy := &till{rate: rate}
		err := l.withBacklog(ctx, l.contest(sd, base), func(b *backlog) error {
			result, err := b.repeat(ctx, l.window, func(s *shop) (load, error) { return busy.shoppers(ctx, s, sd) })
			if err == nil {
				t.add(busy.row(sd, "its drain", result.rates.format(count))...)
			}
			return err
		})
		if err != nil {
			return err
		}
		p99s[sd] = percentiles(busy.runs, 99).median()
		if sd == ourSide {
			during := fmt.Sprintf("during our drain, at %d a second", rate)
			l.report.judge("Checkouts aborted "+during, "none", fmt.Sprintf("%s of %s", count(busy.aborted), count(busy.total())), busy.aborted == 0)
			l.report.atMost("Checkout p99 "+during+", against the usual design's", 1, p99s[ourSide], p99s[usualSide])
		}
	}
	return nil
}

func (s *shop) shopQuietly(ctx context.Context, sd *side, t *till) error {
	if err := sd.prepare(s, ctx); err != nil {
		return err
	}
	log.Printf("%s: checkouts with no drain", sd.title)
	for range s.lab.otherRuns {
		work, err := t.shoppers(ctx, s, sd)
		if err != nil {
			return err
		}
		stop := work.start(ctx)
		if err := errors.Join(sleep(ctx, s.lab.window), stop()); err != nil {
			return err
		}
	}
	return s.finish(ctx)
}

func (l *lab) drainPastBusySKU(ctx context.Context, t *table) error {
	const target = "The drain with one SKU nearly always locked"
	c := contest{side: ourSide, shape: base, orders: l.shapeOrders}
	return l.withBacklog(ctx, c, func(b *backlog) error {
		result, err := b.repeat(ctx, 0, func(s *shop) (load, error) { return s.hogSKU, nil })
		switch {
		case errors.Is(err, errStalled):
			l.report.judge(target, "finishes", errStalled.Error(), false)
		case err != nil:
			return err
		default:
			t.add(ourSide.title, fmt.Sprintf("a drain of %s with one SKU nearly always locked", count(c.orders)), "", "", "", "", result.rates.format(count))
			l.report.judge(target, "finishes", fmt.Sprintf("in %.1f s", float64(c.orders)/result.rates.median()), true)
		}
		return nil
	})
}

// hogSKU keeps a queue of short transactions on one SKU, so that its lock passes straight from each to the next.
func (s *shop) hogSKU(ctx context.Context) error {
	const queued, held = 4, 2 * time.Millisecond
	var group errgroup.Group
	for range queued {
		group.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				err = s.db.Transaction(func(tx *gorm.DB) error {
					defer time.Sleep(held)
					return tx.Exec("UPDATE skus SET available = available WHERE id = 1").Error
				})
			}
			return err
		})
	}
	return group.Wait()
}

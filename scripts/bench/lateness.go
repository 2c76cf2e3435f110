package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

func (l *lab) measureLateness(ctx context.Context) error {
	t := l.report.addTable("Lateness", fmt.Sprintf("From an order's deadline until another connection sees it closed, at %d checkouts a second for %s a run. "+
		"The deadline counts from just before the call that starts the timer, and the observer looks about every millisecond, so both are in every figure.",
		l.rate, l.window), "Side", "Shape", "p50, ms", "p99, ms")
	p99s := map[*side]float64{} // in the base shape
	for _, sd := range []*side{usualSide, asynqSide, quickAsynqSide, ourSide} {
		for _, sh := range shapes {
			wanted := sh.lateness && l.only.shapes.has(sh.name)
			if sd != ourSide {
				wanted = sh == base
			}
			if !wanted || !l.only.sides.has(sd.name) {
				continue
			}
			var runs []series
			measured := l.attempt(ctx, "lateness of "+sd.title+", "+sh.title, func() (err error) {
				runs, err = l.lateness(ctx, sd, sh)
				return err
			})
			if !measured {
				continue
			}
			p50 := percentiles(runs, 50)
			p99 := percentiles(runs, 99)
			log.Printf("lateness of %s, %s: p99 %s ms", sd.title, sh.title, p99.format(decimal))
			t.add(sd.title, sh.title, p50.format(decimal), p99.format(decimal))
			if sh == base {
				p99s[sd] = p99.median()
			}
			target := "p99 lateness, " + sh.title + ", against "
			if sd == ourSide && sh.trigger == rabbitMQ {
				l.report.atMost(target+"the usual design", 2, p99.median(), p99s[usualSide])
				l.report.atMost(target+"asynq", 0.01, p99.median(), p99s[asynqSide])
			} else if sh.trigger == scan {
				l.report.atMost(target+"RabbitMQ", 2, p99.median(), p99s[ourSide])
			}
		}
	}
	return nil
}

// lateness returns each run's samples. The runs follow each other in one stream, after a second of warming up.
func (l *lab) lateness(ctx context.Context, sd *side, sh shape) (runs []series, err error) {
	aRun := int(l.window.Seconds() * float64(l.rate))
	warmUp := l.rate
	repeats := l.otherRuns
	if sh == base {
		repeats = l.runs
	}
	err = l.withShop(ctx, sh, func(s *shop) error {
		schedule, err := s.openForBusiness(ctx, sd)
		if err != nil {
			return err
		}
		o := &observer{shop: s, late: make(series, warmUp+repeats*aRun)}
		group, running := errgroup.WithContext(ctx)
		group.Go(func() error { return o.watch(running) })
		group.Go(func() error {
			return s.stream(running, len(o.late), s.lab.rate, func(v visit) error {
				return s.checkout(running, v.order, func(tx *gorm.DB) error {
					o.expect(awaited{i: v.i, key: v.order.Key, deadline: time.Now().Add(sh.delay(v.i))})
					return schedule(tx, v.order.Key, sh.delay(v.i))
				})
			})
		})
		if err := group.Wait(); err != nil {
			return err
		}
		runs = slices.Collect(slices.Chunk(o.late[warmUp:], aRun))
		return s.finish(ctx)
	})
	return runs, err
}

// openForBusiness starts a side's closer with nothing to close yet, and returns its scheduler.
func (s *shop) openForBusiness(ctx context.Context, sd *side) (scheduler, error) {
	var t tuning
	if sd == usualSide {
		t.Workers = cmp.Or(s.lab.workers, 16) // a rate that it holds keeps far fewer busy
	}
	if err := sd.prepare(s, ctx); err != nil {
		return nil, err
	}
	if s.shape.trigger == redisExpiry {
		if err := s.notifyOfExpiry(ctx); err != nil {
			return nil, err
		}
	}
	if err := sd.start(s, ctx, t); err != nil {
		return nil, err
	}
	return sd.scheduler(s, ctx, shortTimeout)
}

// notifyOfExpiry turns Redis's notifications on for as long as the shop lasts.
func (s *shop) notifyOfExpiry(ctx context.Context) error {
	const setting = "notify-keyspace-events"
	before, err := s.lab.redis.ConfigGet(ctx, setting).Result()
	if err != nil {
		return err
	}
	s.cleanup.add(func() error { return s.lab.redis.ConfigSet(context.WithoutCancel(ctx), setting, before[setting]).Err() })
	return s.lab.redis.ConfigSet(ctx, setting, before[setting]+"Ex").Err()
}

type awaited struct {
	i        int
	key      string
	deadline time.Time
}

// observer finds out from outside when each close was committed, which no column can tell.
type observer struct {
	shop *shop
	late series // milliseconds, by checkout

	mutex sync.Mutex
	open  []awaited
}

func (o *observer) expect(order awaited) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.open = append(o.open, order)
}

func (o *observer) overdue() (keys []string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	now := time.Now()
	for _, order := range o.open {
		if order.deadline.Before(now) {
			keys = append(keys, order.key)
		}
	}
	return keys
}

func (o *observer) record(closed []string, seen time.Time) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.open = slices.DeleteFunc(o.open, func(order awaited) bool {
		found := slices.Contains(closed, order.key)
		if found {
			o.late[order.i] = milliseconds(seen.Sub(order.deadline))
		}
		return found
	})
}

func (o *observer) watch(ctx context.Context) error {
	progressed := time.Now()
	for left := len(o.late); left > 0; {
		keys := o.overdue()
		var closed []string
		if len(keys) > 0 {
			err := o.shop.db.WithContext(ctx).Raw("SELECT id FROM orders WHERE id IN ? AND status = ?", keys, sampleshop.Closed).Scan(&closed).Error
			if err != nil {
				return err
			}
		}
		if len(closed) > 0 {
			left = left - len(closed)
			progressed = time.Now()
			o.record(closed, progressed)
		} else if time.Since(progressed) > patience {
			return fmt.Errorf("%d orders are still open: %w", left, errStalled)
		}
		// A long list is looked at less often, so that a side which is behind does not also lose the cores.
		pause := time.Millisecond * time.Duration(1+len(keys)/50)
		if err := errors.Join(o.shop.closerFailure(), sleep(ctx, pause)); err != nil {
			return err
		}
	}
	return nil
}

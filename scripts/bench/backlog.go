package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"
)

// contest is one side facing one backlog.
type contest struct {
	side   *side
	shape  shape
	orders int
}

// contest gives a peer only the shape's workload, so that shapes which look alike to it share a measurement.
func (l *lab) contest(sd *side, sh shape) contest {
	c := contest{side: sd, shape: sh, orders: l.shapeOrders}
	if sh.times == base.times {
		c.orders = l.orders
	}
	if sh.mostOrders > 0 {
		c.orders = min(c.orders, sh.mostOrders)
	}
	if sd != ourSide {
		c.shape = shapes[slices.IndexFunc(shapes, func(first shape) bool { return first.workload == sh.workload })]
	}
	return c
}

func (c contest) String() string {
	return fmt.Sprintf("%s, %s, %s orders", c.side.title, c.shape.title, count(c.orders))
}

// backlog serves a contest's drains. Slices share one load of orders until half of it is gone.
type backlog struct {
	contest
	shop   *shop
	loaded bool
	remark string
	// keepTimers refills the same database, for a timer table that was slow to fill.
	keepTimers bool
}

func (l *lab) withBacklog(ctx context.Context, c contest, use func(*backlog) error) error {
	b := &backlog{contest: c}
	if err := b.open(ctx, l); err != nil {
		return err
	}
	err := use(b)
	if err = errors.Join(err, b.shop.close()); err != nil {
		return fmt.Errorf("%s: %w", c, err)
	}
	return nil
}

func (b *backlog) open(ctx context.Context, l *lab) error {
	s, err := l.openShop(ctx, b.shape)
	if err != nil {
		return err
	}
	if err := b.side.prepare(s, ctx); err != nil {
		return errors.Join(err, s.close())
	}
	b.shop = s
	return nil
}

// fill makes sure that there are orders to drain: all of them, unless a slice will do.
func (b *backlog) fill(ctx context.Context, slice time.Duration) error {
	if b.loaded {
		gone, err := b.shop.resolved(ctx)
		if err != nil || (slice > 0 && gone < b.orders/2) {
			return err
		}
		if err := b.discard(ctx); err != nil {
			return err
		}
	}
	started := time.Now()
	err := b.shop.loadBacklog(ctx, b.orders)
	if err == nil && b.shape.events {
		err = b.shop.collectEvents()
	}
	if err != nil {
		return err
	}
	loaded := time.Now()
	if b.remark, err = b.side.enqueue(b.shop, ctx); err != nil {
		return err
	}
	b.loaded = true
	log.Printf("%s: loaded in %.1f s, all due after %.1f s more", b.contest, loaded.Sub(started).Seconds(), time.Since(loaded).Seconds())
	return nil
}

func (b *backlog) discard(ctx context.Context) error {
	if b.keepTimers {
		return b.shop.empty(ctx)
	}
	if err := b.shop.close(); err != nil {
		return err
	}
	return b.open(ctx, b.shop.lab)
}

// load runs beside a drain until its context ends.
type load func(context.Context) error

// drainRun is what one drain gave.
type drainRun struct {
	rate    float64
	startUp float64 // seconds, if the rate leaves them out
	peakMiB float64 // of the largest closer
	remarks []string
}

// drain times the closers over a slice of the backlog, or over all of it if slice is 0, and checks the books.
// beside may be nil; otherwise it makes the load for the shop that is about to be drained.
func (b *backlog) drain(ctx context.Context, t tuning, slice time.Duration, beside func(*shop) (load, error)) (run drainRun, err error) {
	if !b.side.sliced {
		slice = 0
	}
	if err := b.fill(ctx, slice); err != nil {
		return run, err
	}
	s := b.shop
	stopLoad := func() error { return nil }
	if beside != nil {
		work, err := beside(s)
		if err != nil {
			return run, err
		}
		stopLoad = work.start(ctx)
	}
	started := time.Now()
	err = b.side.start(s, ctx, t)
	closes := b.shape.traitOrNone().closes
	switch {
	case err != nil:
	case closes != nil:
		run, err = s.timeCloses(ctx, started, closes(s.orders))
	case slice > 0:
		run.rate, err = s.timeSlice(ctx, slice)
	default:
		run.rate, err = s.timeWhole(ctx, started)
	}
	if err = errors.Join(err, stopLoad()); err != nil {
		return run, err
	}
	if b.side == ourSide {
		if err := b.inspectOurs(ctx, &run, started); err != nil {
			return run, err
		}
	}
	log.Printf("%s: %s a second with %s", b.contest, count(run.rate), strings.Join(append([]string{t.String()}, run.remarks...), "; "))
	return run, s.finish(ctx)
}

// start runs the load in the background, and returns the function that stops it.
func (work load) start(ctx context.Context) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	return func() error {
		cancel()
		return <-done
	}
}

func (b *backlog) inspectOurs(ctx context.Context, run *drainRun, started time.Time) error {
	s := b.shop
	if b.remark != "" {
		run.remarks = append(run.remarks, b.remark)
	}
	if b.shape.events {
		err := s.await(ctx, "the events", func() (int, error) {
			published, err := s.lab.depth(s.events())
			return max(0, s.orders-published), err
		})
		if err != nil {
			return err
		}
		run.remarks = append(run.remarks, count(float64(s.orders)/time.Since(started).Seconds())+" a second to the last event")
	}
	for _, p := range s.closers {
		run.peakMiB = max(run.peakMiB, procMiB(fmt.Sprintf("%d/status", p.cmd.Process.Pid), "VmHWM"))
	}
	closes, err := s.closesByTrigger(ctx)
	for _, name := range slices.Sorted(maps.Keys(closes)) {
		if closes[name] > 0 {
			run.remarks = append(run.remarks, fmt.Sprintf("%s closed by %s", count(closes[name]), name))
		}
	}
	return err
}

// bestTuning searches once for each side and workload.
func (b *backlog) bestTuning(ctx context.Context) (tuning, error) {
	const trialSlice = 1500 * time.Millisecond
	l := b.shop.lab
	if len(b.side.tunings) == 1 {
		return b.side.tunings[0], nil
	}
	if b.side.sliced && l.workers > 0 {
		return tuning{Workers: l.workers}, nil
	}
	short := contest{side: b.side, shape: b.shape, orders: l.shapeOrders}
	if !b.side.sliced {
		// A short backlog is a handful of batches, which does not show what suits a long one.
		short = b.contest
	}
	if best, known := l.tunings[short]; known {
		return best, nil
	}
	search := func(b *backlog) error {
		var fastest float64
		for _, t := range b.side.tunings {
			run, err := b.drain(ctx, t, trialSlice, nil)
			if err != nil {
				return err
			}
			if run.rate > fastest {
				fastest = run.rate
				l.tunings[short] = t
			}
		}
		return nil
	}
	// A short backlog is quick to load and to check.
	var err error
	if b.contest == short {
		err = search(b)
	} else {
		err = l.withBacklog(ctx, short, search)
	}
	return l.tunings[short], err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

const (
	pollInterval = 10 * time.Millisecond
	patience     = time.Minute
)

var errStalled = errors.New("it made no progress")

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// await polls left until it returns 0. It gives up when a closer dies or the answer stops changing.
func (s *shop) await(ctx context.Context, what string, left func() (int, error)) error {
	last := 0
	changed := time.Now()
	shown := time.Now()
	for {
		n, err := left()
		if err == nil && n == 0 {
			return nil
		}
		if n != last {
			last = n
			changed = time.Now()
		} else if time.Since(changed) > s.patience {
			err = errStalled
		}
		if time.Since(shown) > 5*time.Second {
			shown = time.Now()
			log.Printf("  waiting for %s: about %s to go", what, count(n))
		}
		if err = errors.Join(err, s.closerFailure(), sleep(ctx, pollInterval)); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
	}
}

// unpaidSpan returns a probe of how far the backlog's first unpaid order, by key, is from its end.
// Each call goes on from where the last one stopped, so a whole drain costs one pass over the table.
func (s *shop) unpaidSpan(ctx context.Context) func() (int, error) {
	next := s.backlogKey(0)
	last := s.backlogKey(s.orders - 1)
	if s.shape.randomKeys {
		next = "0"
		last = "g"
	}
	return func() (int, error) {
		var found []struct {
			ID     string
			Number int
		}
		err := s.db.WithContext(ctx).Raw("SELECT id, RIGHT(id, 9) AS number FROM orders WHERE id BETWEEN ? AND ? AND status = ? ORDER BY id LIMIT 1",
			next, last, sampleshop.Unpaid).Scan(&found).Error
		if len(found) == 0 {
			return 0, err
		}
		next = found[0].ID
		return s.first + s.orders - found[0].Number, err
	}
}

// resolved counts the orders dealt with so far. Paid ones leave no trace, but lie evenly among the others.
func (s *shop) resolved(ctx context.Context) (int, error) {
	var closed int
	err := s.db.WithContext(ctx).Raw("SELECT COUNT(*) FROM order_log").Scan(&closed).Error
	if s.shape.hasPaid() {
		closed *= s.shape.unpaidOneIn
	}
	return closed, err
}

// timeWhole returns the orders a second from started to the last commit.
func (s *shop) timeWhole(ctx context.Context, started time.Time) (float64, error) {
	err := s.await(ctx, "the drain", s.unpaidSpan(ctx))
	if err == nil && s.shape.hasPaid() {
		err = s.await(ctx, "the paid orders' messages", func() (int, error) { return s.lab.depth(s.closeQueue()) })
	}
	return float64(s.orders) / time.Since(started).Seconds(), err
}

// timeSlice returns the orders a second over a slice of the drain. The slice begins once
// the closer is warm, since a start-up that a whole drain hides would weigh on a slice.
func (s *shop) timeSlice(ctx context.Context, slice time.Duration) (float64, error) {
	const warmUp = 200 // orders
	cold, err := s.resolved(ctx)
	if err != nil {
		return 0, err
	}
	var warm int
	var started time.Time
	err = s.await(ctx, "the closer to warm up", func() (left int, err error) {
		started = time.Now()
		warm, err = s.resolved(ctx)
		return max(0, cold+warmUp-warm), err
	})
	if err != nil {
		return 0, err
	}
	unpaid := s.unpaidSpan(ctx)
	err = s.await(ctx, "the slice", func() (int, error) {
		if time.Since(started) >= slice {
			return 0, nil
		}
		return unpaid()
	})
	if err != nil {
		return 0, err
	}
	elapsed := time.Since(started)
	done, err := s.resolved(ctx)
	return float64(done-warm) / elapsed.Seconds(), err
}

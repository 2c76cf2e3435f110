package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/ordertimeout/ordertimeout/shared/rabbit"
)

const memoryLimitMiB = 100

func (l *lab) measureScale(ctx context.Context) error {
	if !l.only.sides.has(ourSide.name) {
		return nil
	}
	t := l.report.addTable("Scale", fmt.Sprintf("The base drain of %s orders beside other timers. Each that waits has a message of its own in a wait queue. "+
		"The idle figure is the server's handler reads over %s with one consumer and nothing due, measured once; the small case has a thousandth of the timers for it.",
		count(l.orders), 2*l.window), "Other timers", "Orders a second", "Consumer's peak memory, MiB", "Idle reads a second")
	c := l.contest(ourSide, base)
	err := l.drainInTurn(ctx, l.otherRuns, c)
	if err != nil {
		return err
	}
	small := l.drains[c]
	var large drainResult
	var smallIdle, largeIdle float64
	err = l.withBacklog(ctx, c, func(b *backlog) error {
		smallIdle, err = b.shop.idleAmong(ctx, l.waiting/1000)
		return err
	})
	if err != nil {
		return err
	}
	t.add("none", small.rates.format(count), small.peakMiB.format(count), decimal(smallIdle))
	// The messages are another shop's, as a backlog's queues are deleted between runs.
	err = l.withShop(ctx, base, func(neighbour *shop) error {
		if err := neighbour.fillWaitQueue(ctx, l.waiting); err != nil {
			return err
		}
		return l.withBacklog(ctx, c, func(b *backlog) error {
			if largeIdle, err = b.shop.idleAmong(ctx, l.waiting); err != nil {
				return err
			}
			b.keepTimers = true
			large, err = b.repeat(ctx, 0, nil)
			return err
		})
	})
	if err != nil {
		return err
	}
	t.add(fmt.Sprintf("%s waiting, %s finished", count(l.waiting), count(l.waiting/2)), large.rates.format(count), large.peakMiB.format(count), decimal(largeIdle))
	l.report.atLeast("Drain at scale, against the small case", 0.8, large.rates.median(), small.rates.median())
	if peak := large.peakMiB.percentile(100); peak > 0 {
		l.report.judge("Consumer's peak memory at scale", fmt.Sprintf("under %d MiB", memoryLimitMiB), count(peak)+" MiB", peak < memoryLimitMiB)
	}
	l.report.atMost("Idle reads at scale, against the small case", 1.2, largeIdle, smallIdle)
	return nil
}

// idleAmong loads timers that need no work, and returns the rows a second that a consumer then reads.
func (s *shop) idleAmong(ctx context.Context, waiting int) (float64, error) {
	log.Printf("loading %s waiting and %s finished timers", count(waiting), count(waiting/2))
	group, loading := errgroup.WithContext(ctx)
	now := time.Now().UTC()
	group.Go(func() error { return s.loadTimers(loading, "waiting", firstWaiting, waiting, now.Add(24*time.Hour)) })
	group.Go(func() error { return s.loadTimers(loading, "closed", firstFinished, waiting/2, now.Add(-48*time.Hour)) })
	if err := group.Wait(); err != nil {
		return 0, err
	}
	// A table that grew over weeks has statistics, and they change the plans.
	if err := s.db.WithContext(ctx).Exec("ANALYZE TABLE ordertimeout_timers").Error; err != nil {
		return 0, err
	}
	log.Print("watching an idle consumer")
	if err := s.startOurs(ctx, tuning{}); err != nil {
		return 0, err
	}
	const startUp = time.Second
	if err := sleep(ctx, startUp); err != nil {
		return 0, err
	}
	watched := 2 * s.lab.window
	reads, err := counted(s.db.WithContext(ctx), "GLOBAL STATUS LIKE 'Handler_read%'", func() error { return sleep(ctx, watched) })
	return reads / watched.Seconds(), errors.Join(err, s.stopClosers())
}

// fillWaitQueue publishes n messages that expire in a day.
func (s *shop) fillWaitQueue(ctx context.Context, n int) error {
	const unconfirmed = 10_000
	names, err := rabbit.NewNames(s.name, "")
	if err != nil {
		return err
	}
	queue := names.WaitQueue(24 * time.Hour)
	return s.lab.withChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(queue.Name, true, false, false, false, queue.Arguments)
		if err = errors.Join(err, channel.Confirm(false)); err != nil {
			return err
		}
		return inChunks(ctx, n, unconfirmed, 1, func(ctx context.Context, from, to int) error {
			if from%(25*unconfirmed) == 0 {
				log.Printf("publishing waiting messages: %s to go", count(n-from))
			}
			return publishConfirmed(ctx, channel, queue.Name, to-from, func(i int) string { return fmt.Sprintf(`{"keys":["%d"]}`, firstWaiting+from+i) })
		})
	})
}

// loadTimers inserts n timers whose deadlines are a millisecond apart.
func (s *shop) loadTimers(ctx context.Context, state string, first, n int, from time.Time) error {
	return s.insertRows(ctx, "ordertimeout_timers (order_key, state, deadline, look_at, unconfirmed)", n, func(i int) string {
		at := from.Add(time.Duration(i) * time.Millisecond).Format("2006-01-02 15:04:05.000")
		return fmt.Sprintf("('%d','%s','%[3]s','%[3]s',FALSE)", first+i, state, at)
	})
}

package reconcile

import (
	"context"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Most rows that change do so soon after their timer has finished, so timers are compared more often while they are young.
const (
	recent = 15 * time.Minute
	day    = 24 * time.Hour
)

// pass is a job that is done a page at a time, again and again.
type pass struct {
	pace     background.Pace
	nextPage func(context.Context) (passEnded bool, err error)
	// urgent says that it goes on while the closer has a backlog.
	urgent bool
	// err is how its last page went.
	err error
}

// every returns a pass that starts at most once in interval, and takes at most percent of one connection.
func every(interval time.Duration, percent int, nextPage func(context.Context) (bool, error)) *pass {
	return &pass{pace: background.Pace{Interval: interval, Percent: percent}, nextPage: nextPage}
}

func (p *pass) step(ctx context.Context) {
	_ = p.pace.Step(func() (passEnded bool, err error) {
		passEnded, p.err = p.nextPage(ctx)
		return passEnded, p.err
	})
}

// passes is the whole schedule. docs/lifecycle.md states the times that follow from it.
func (r *reconciler) passes() []*pass {
	passes := []*pass{
		every(time.Second, 5, r.confirmSuspects),
		every(5*time.Second, 2, r.recheckStored()),
		every(time.Second, 1, r.warnOfUnservedScopes()),
	}
	if r.comparer.read == nil {
		return passes
	}
	justEnded := every(3*time.Second, 5, r.comparing(watchedWithin(r.store, recent)))
	justEnded.urgent = true
	passes = append(passes, justEnded,
		every(10*time.Second, 2, r.comparing(finishedWithin(r.store, timers.Ended, recent))),
		every(10*time.Second, 3, r.comparing(finishedWithin(r.store, timers.Paid, recent))),
		every(10*time.Second, 3, r.comparing(finishedWithin(r.store, timers.Closed, recent))),
		every(30*time.Second, 4, r.comparing(watchedWithin(r.store, day))),
	)
	if r.table == nil && r.code.locksRows() {
		// Only an order that may still have to be closed is worth locking again and again.
		return append(passes, every(time.Minute, 2, r.comparing(timersIn(r.store, timers.Ended))))
	}
	passes = append(passes, every(time.Minute, 2, r.comparing(allTimers(r.store))))
	if r.table != nil && r.table.HasDeadline() {
		passes = append(passes,
			every(3*time.Second, 3, r.followDeadlines()),
			every(30*time.Second, 1, r.comparing(discoveredIn(r.store, timers.Parked))),
			every(tick, 10, r.findOrdersWithoutTimer()),
		)
	}
	return passes
}

func (r *reconciler) comparing(next pager) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		page, last, err := next(ctx)
		if err != nil {
			return false, err
		}
		findings, err := r.comparer.compareTimers(ctx, page)
		if err != nil {
			return false, err
		}
		return last, r.act(ctx, findings)
	}
}

func (r *reconciler) followDeadlines() func(context.Context) (bool, error) {
	nextPage := r.comparing(discoveredIn(r.store, timers.Waiting))
	failed := false
	return func(ctx context.Context) (bool, error) {
		last, err := nextPage(ctx)
		failed = failed || err != nil
		if last {
			r.deadlinesKnown = r.deadlinesKnown || !failed
			failed = false
		}
		return last, err
	}
}

func (r *reconciler) findOrdersWithoutTimer() func(context.Context) (bool, error) {
	finder := r.table.NewFinder(5*time.Second, 10*time.Minute)
	return func(ctx context.Context) (bool, error) {
		if time.Now().Before(finder.Next()) {
			return true, nil
		}
		now, err := r.store.Now(ctx)
		if err != nil {
			return false, err
		}
		orders, err := finder.Step(ctx, now)
		if err != nil {
			return false, err
		}
		if len(orders) > 0 {
			progress, err := r.store.Discovery(ctx, false)
			if err != nil {
				return false, err
			}
			r.comparer.rules.DiscoveredFrom = progress.DueFrom
		}
		findings, err := r.comparer.compareUnpaid(ctx, orders, now)
		if err != nil {
			return false, err
		}
		return time.Now().Before(finder.Next()), r.act(ctx, findings)
	}
}

func (r *reconciler) warnOfUnservedScopes() func(context.Context) (bool, error) {
	const reminderInterval = 10 * time.Minute
	warnedAt := map[string]time.Time{}
	// Consumers that start together get a moment for their first heartbeat.
	next := time.Now().Add(timers.HeartbeatInterval)
	return func(ctx context.Context) (bool, error) {
		if time.Now().Before(next) {
			return true, nil
		}
		next = time.Now().Add(time.Minute)
		unserved, err := r.store.UnservedScopes(ctx)
		for _, scope := range unserved {
			if scope.Overdue > 0 && time.Since(warnedAt[scope.Scope]) > reminderInterval {
				r.Log.Warn(scope.String(), "remedy", timers.UnservedRemedy)
				warnedAt[scope.Scope] = time.Now()
			}
		}
		return true, err
	}
}

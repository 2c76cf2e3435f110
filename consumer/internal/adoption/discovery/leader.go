package discovery

import (
	"context"
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/reconcile"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// The least times between two passes over the recent rows, and over the old ones.
	recentInterval = time.Second
	oldInterval    = 10 * time.Second
	// tick is how often the orders that wait for their timers are looked over.
	tick = 250 * time.Millisecond
	// A checkout that schedules after its commit has grace to do so, or leastGrace if the order is about to be due.
	grace      = 10 * time.Second
	leastGrace = 2 * time.Second
	// saveInterval spares the binlog a write for every pass.
	saveInterval = time.Minute
)

// leader is discovery on the replica that has the lead, until it loses that or meets an error.
type leader struct {
	*Discoverer
	store  timers.Store
	finder *ordertable.Finder
	method ordertable.Method
	// dueFrom is where the backlog ends.
	dueFrom time.Time
	began   time.Time

	// leftAlone counts in the first pass, and is nil after that.
	leftAlone *leftAlone
	// pending has the orders that wait for their timers.
	pending  map[string]pendingOrder
	hasGiven bool
	// unsaved is stored once the orders that were found by its SavedAt have their timers.
	unsaved *timers.Discovery
	savedAt time.Time
}

type leftAlone struct{ backlog, unusable int }

type pendingOrder struct{ foundAt, deadline time.Time }

func (d *Discoverer) newLeader(ctx context.Context) (*leader, error) {
	store := d.Store()
	progress, err := d.resume(ctx, store)
	if err != nil {
		return nil, err
	}
	l := &leader{
		Discoverer: d,
		store:      store,
		finder:     d.Orders.NewFinder(recentInterval, oldInterval),
		dueFrom:    progress.DueFrom,
		began:      time.Now(),
		pending:    map[string]pendingOrder{},
	}
	l.finder.Resume(progress.Mark)
	l.moveBacklogEnd(d.TakeOverFrom)
	if l.finder.Mark().Value == "" {
		// The first pass reads the whole table, so it may as well count what it leaves.
		l.leftAlone = new(leftAlone)
		l.finder.DueFrom = time.Time{}
	}
	return l, nil
}

func (l *leader) run(ctx context.Context, health *background.Health) error {
	for ctx.Err() == nil {
		if len(l.pending) > 0 || !time.Now().Before(l.finder.Next()) {
			if err := l.step(ctx); err != nil {
				return err
			}
		}
		if l.hasProvedItself() {
			health.Report(nil)
		}
		background.Sleep(ctx, min(tick, time.Until(l.finder.Next())))
	}
	return nil
}

// hasProvedItself keeps readiness from coming back between two failures of a later page, or of making a timer.
func (l *leader) hasProvedItself() bool {
	hasRead := !l.finder.CoveredAt().IsZero() || time.Since(l.began) > grace
	return hasRead && (l.hasGiven || len(l.pending) == 0)
}

func (l *leader) step(ctx context.Context) error {
	now, err := l.store.Now(ctx)
	if err != nil {
		return err
	}
	if err := l.zone.Check(ctx, l.Orders, now); err != nil {
		return err
	}
	orders, err := l.finder.Step(ctx, now)
	if err != nil {
		return err
	}
	if plan := l.finder.Plan(); plan.Method != l.method {
		l.method = plan.Method
		l.Log.Info("discovering orders", "method", l.method, "cost", plan.String(), "due_from", l.dueFrom)
	}
	if err := l.take(ctx, orders, now); err != nil {
		return err
	}
	if covered := l.finder.CoveredAt(); !covered.IsZero() {
		l.afterWholeTable(covered)
	}
	if err := l.giveTimers(ctx, now); err != nil {
		return err
	}
	return l.saveProgress(ctx, now)
}

// take passes on those of the orders that are new.
func (l *leader) take(ctx context.Context, orders []ordertable.Order, now time.Time) error {
	orders, err := l.withoutTimer(ctx, orders)
	if err != nil {
		return err
	}
	counts := l.leftAlone
	if counts == nil {
		counts = new(leftAlone)
	}
	var fresh []ordertable.Order
	for _, order := range orders {
		switch {
		case !order.Usable(now):
			counts.unusable++
		case order.Deadline.Before(l.dueFrom):
			counts.backlog++
		default:
			fresh = append(fresh, order)
		}
	}
	if l.isShadow() {
		return l.Shadow(ctx, fresh)
	}
	for _, order := range fresh {
		if _, known := l.pending[order.Key]; !known {
			l.pending[order.Key] = pendingOrder{foundAt: now, deadline: order.Deadline}
		}
	}
	return nil
}

// afterWholeTable is called once every order that was unpaid at the time covered has been found.
//
// An order that turns up later, and was long overdue by then, has a wrong clock or was hidden for a
// long time. Nothing tells which, so it joins the backlog, where it shows as a mismatch. Shadow mode's
// backlog stays where it was, because going live begins there.
func (l *leader) afterWholeTable(covered time.Time) {
	if counts := l.leftAlone; counts != nil && counts.backlog+counts.unusable > 0 {
		l.Log.Warn("some unpaid orders are left alone; `ordertimeout adopt` says more", "already_overdue", counts.backlog, "unusable", counts.unusable)
	}
	l.leftAlone = nil
	if l.isShadow() {
		l.moveBacklogEnd(l.dueFrom)
		return
	}
	l.moveBacklogEnd(covered.Add(-reconcile.ClockTolerance))
}

// moveBacklogEnd never moves it back.
func (l *leader) moveBacklogEnd(to time.Time) {
	if to.After(l.dueFrom) {
		l.dueFrom = to
	}
	l.finder.DueFrom = l.dueFrom
}

func (l *leader) giveTimers(ctx context.Context, now time.Time) error {
	var ready []string
	for key, order := range l.pending {
		waited := now.Sub(order.foundAt)
		aboutToBeDue := order.deadline.Sub(now) < leastGrace
		if waited >= grace || waited >= leastGrace && aboutToBeDue {
			ready = append(ready, key)
		}
	}
	slices.Sort(ready)
	for keys := range slices.Chunk(ready, timersPerCommit) {
		var outcome Outcome
		if err := l.give(ctx, keys, time.Time{}, &outcome); err != nil {
			return err
		}
		l.hasGiven = true
		for _, key := range keys {
			if !slices.Contains(outcome.Busy, key) {
				delete(l.pending, key)
			}
		}
		l.Log.Debug("gave timers to discovered orders", "orders", outcome.Given, "busy", len(outcome.Busy))
	}
	return nil
}

func (l *leader) saveProgress(ctx context.Context, now time.Time) error {
	if l.unsaved == nil && l.leftAlone == nil && now.Sub(l.savedAt) > saveInterval {
		l.unsaved = &timers.Discovery{Shadow: l.isShadow(), DueFrom: l.dueFrom, Mark: l.finder.Mark(), SavedAt: now}
	}
	if l.unsaved == nil {
		return nil
	}
	for _, order := range l.pending {
		if !order.foundAt.After(l.unsaved.SavedAt) {
			return nil
		}
	}
	reached := *l.unsaved
	l.unsaved = nil
	l.savedAt = now
	return l.store.SaveDiscovery(ctx, reached)
}

// Package reconcile keeps the timers true to the shop's rows, which may change at any time without a word to us.
//
// It reads timers and rows again and again, the recent ones most often (passes.go), and judges each
// pair (judge.go). Where a rule is safe it moves the timer (moves.go): it restarts one whose order
// is unpaid again, notes that an order was paid, and follows a discovered deadline. Where none is,
// it stores a mismatch for a person (mismatches.go). It never closes an order; the closer does that.
package reconcile

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/relay"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// tick is the longest that the reconciler sleeps. Waking costs no statement.
	tick = 250 * time.Millisecond
	// grace is the time that a shop has to mark an order paid after Pay, and that discovery has to make a timer.
	grace = 10 * time.Second
)

// Config is what a reconciler works with.
type Config struct {
	DB           *gorm.DB
	Scope        string
	Shop         shop.Shop
	Events       *relay.Writer
	TakeOverFrom time.Time
	// Leads reports whether this is the replica that reconciles. Two that do at once do no harm.
	Leads func() bool
	// Yield reports that the closer has a backlog, to which all but the most urgent pass give way.
	Yield func() bool
	// Health is told how the work fares while this replica leads.
	Health *background.Health
	Log    *slog.Logger
}

// Run reconciles until ctx ends.
func Run(ctx context.Context, config Config) {
	for ctx.Err() == nil {
		if config.Leads() {
			newReconciler(config).runWhileLeading(ctx)
		} else {
			config.Health.Report(nil)
		}
		background.Sleep(ctx, tick)
	}
}

// reconciler lasts for as long as its replica leads. It runs on one goroutine, so it uses one connection at most.
type reconciler struct {
	Config
	store    timers.Store
	comparer Comparer
	// table is nil for a shop's own code, and for a recipe that runs on timers alone.
	table *ordertable.Table
	code  shopCode

	suspects map[string]suspect
	// deadlinesKnown says that every discovered deadline has been read once with this replica's recipe and time zone.
	deadlinesKnown bool
}

func newReconciler(config Config) *reconciler {
	r := &reconciler{
		Config:   config,
		store:    timers.Store{Conn: dbconn.Of(config.DB), Scope: config.Scope},
		code:     shopCode{db: config.DB, shop: config.Shop, log: config.Log},
		suspects: map[string]suspect{},
	}
	r.comparer = Comparer{store: r.store, rules: Rules{Grace: grace, TakeOverFrom: config.TakeOverFrom}}
	switch recipe := sqlshop.Of(config.Shop); {
	case recipe == nil:
		r.comparer.read = r.code.read
	case recipe.HasTable():
		r.table = ordertable.New(r.store.Conn, recipe.Orders())
		r.comparer.read = fromTable(r.table)
	}
	return r
}

func (r *reconciler) runWhileLeading(ctx context.Context) {
	passes := r.passes()
	for r.Leads() {
		wake := time.Now().Add(tick)
		var failure error
		for _, p := range passes {
			if !p.urgent && r.Yield() {
				continue
			}
			p.step(ctx)
			failure = cmp.Or(failure, p.err)
			if next := p.pace.Next(); next.Before(wake) {
				wake = next
			}
		}
		if ctx.Err() != nil {
			return
		}
		r.Health.Report(failure)
		background.Sleep(ctx, time.Until(wake))
	}
}

// act does what the findings call for.
func (r *reconciler) act(ctx context.Context, findings []Finding) error {
	if err := r.moveTimers(ctx, findings); err != nil {
		return err
	}
	return r.suspect(ctx, findings)
}

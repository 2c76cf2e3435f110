package discovery

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// shadowMemory is how long after shadow mode has stopped a first start still takes on the orders that it saw.
const shadowMemory = 24 * time.Hour

// Discoverer finds new orders in one scope. Call Begin, and then [Run].
type Discoverer struct {
	Shop
	Log *slog.Logger
	// Shadow, if set, is given the orders, again and again, and no timer is made.
	Shadow func(context.Context, []ordertable.Order) error

	// health is work while this replica leads, and otherwise that of trying for the lead.
	health atomic.Pointer[background.Health]
	work   *background.Health
	// hasFailed says that it has failed since this replica took the lead.
	hasFailed atomic.Bool
	// zone outlasts each leader, because its error ends that leader.
	zone ordertable.ZoneWatch
}

func (d *Discoverer) isShadow() bool { return d.Shadow != nil }

// Begin fixes where the backlog ends, if this is the scope's first start.
func (d *Discoverer) Begin(ctx context.Context) error {
	if !d.HasDeadline() {
		return shopdb.ErrNoDeadline
	}
	_, err := d.resume(ctx, d.Store())
	return err
}

// resume returns the stored progress, which it makes at the first start.
func (d *Discoverer) resume(ctx context.Context, store timers.Store) (timers.Discovery, error) {
	progress, err := store.Discovery(ctx, d.isShadow())
	if err != nil {
		return progress, err
	}
	if !progress.DueFrom.IsZero() {
		return d.bringUpToDate(ctx, store, progress)
	}
	dueFrom, err := d.firstDueFrom(ctx, store)
	if err != nil {
		return progress, err
	}
	if err := store.BeginDiscovery(ctx, d.isShadow(), dueFrom); err != nil {
		return progress, err
	}
	// Another replica may have been first.
	return store.Discovery(ctx, d.isShadow())
}

// bringUpToDate ends the backlog now if the stored end no longer holds. That is so for
// a future take-over that has been removed or moved, and for a shadow mode of long ago.
func (d *Discoverer) bringUpToDate(ctx context.Context, store timers.Store, progress timers.Discovery) (timers.Discovery, error) {
	now, err := store.Now(ctx)
	if err != nil {
		return progress, err
	}
	takeOverHasChanged := progress.DueFrom.After(now) && progress.DueFrom.After(d.TakeOverFrom)
	isOldShadow := d.isShadow() && now.Sub(progress.SavedAt) > shadowMemory
	if !takeOverHasChanged && !isOldShadow {
		return progress, nil
	}
	progress.DueFrom = now
	// The orders that were passed over are behind the mark.
	progress.Mark = timers.Mark{}
	return progress, store.SaveDiscovery(ctx, progress)
}

// firstDueFrom is the take-over, or else the start of a recent shadow mode, or else now.
func (d *Discoverer) firstDueFrom(ctx context.Context, store timers.Store) (time.Time, error) {
	if !d.TakeOverFrom.IsZero() {
		return d.TakeOverFrom, nil
	}
	now, err := store.Now(ctx)
	if err != nil {
		return now, err
	}
	shadow, err := store.Discovery(ctx, true)
	if now.Sub(shadow.SavedAt) < shadowMemory {
		return shadow.DueFrom, err
	}
	return now, err
}

// Err is what keeps discovery from working, if anything.
func (d *Discoverer) Err() error { return d.health.Load().Err() }

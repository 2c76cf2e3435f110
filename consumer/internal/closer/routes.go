package closer

import (
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

// commitWaits are the pauses between looks at a key whose checkout may still commit.
var commitWaits = []time.Duration{20 * time.Millisecond, 80 * time.Millisecond, 300 * time.Millisecond, 600 * time.Millisecond}

// urgentSkips is how often a reader's key is tried again before it is left to the triggers.
const urgentSkips = 8

func (it *item) end(result Result) route { return route{item: it, ended: &result} }

// again is the route of a key whose next look is some time away.
func (it *item) again(in time.Duration) route {
	if in > Horizon || it.request.Urgent {
		return it.end(Result{Again: in})
	}
	it.skips, it.busyRows = 0, nil
	return route{item: it, wait: in}
}

// missing is the route of a key that has no timer.
func (it *item) missing() route {
	if !it.request.AwaitCommit || it.misses == len(commitWaits) {
		return it.end(Result{Missing: true})
	}
	it.misses++
	return route{item: it, wait: commitWaits[it.misses-1]}
}

// skipped is the route of an order that met a lock: that on row, if it is known.
func (it *item) skipped(row *shop.BusyError) route {
	if it.request.Urgent && it.skips == urgentSkips {
		return it.end(Result{HandedBack: true})
	}
	it.skips++
	if row == nil {
		return route{item: it, wait: time.Millisecond << min(it.skips-1, 8), first: true}
	}
	it.busyRows = append(slices.DeleteFunc(it.busyRows, func(known shop.BusyError) bool { return known == *row }), *row)
	return route{item: it, wait: time.Millisecond << min(it.skips-1, 2), first: true}
}

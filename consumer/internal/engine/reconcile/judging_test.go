package reconcile

import (
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestWhatARowMeansForItsTimer(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	rules := Rules{Grace: 10 * time.Second, TakeOverFrom: now.Add(-10 * time.Minute)}
	unpaidFor := func(overdue time.Duration) row {
		return row{Key: "1", Unpaid: true, Deadline: now.Add(-overdue)}
	}
	unpaid := unpaidFor(time.Minute)
	never := row{Key: "1", Unpaid: true, neverExpires: true}
	onHold := unpaid
	onHold.OnHold = true
	paid := row{Key: "1", Paid: true}
	other := row{Key: "1"}
	ended := func(as timers.EndedAs) *timers.Timer { return &timers.Timer{State: timers.Ended, EndedAs: as} }
	discovered := &timers.Timer{State: timers.Ended, EndedAs: timers.Watched, Discovered: true}

	for name, c := range map[string]struct {
		timer *timers.Timer
		order row
		kind  timers.MismatchKind
		move  timers.Move
	}{
		"watched, unpaid":                {timer: ended(timers.Watched), order: unpaid, move: timers.Restart},
		"watched, paid":                  {timer: ended(timers.Watched), order: paid, move: timers.EndPaid},
		"watched, still something else":  {timer: ended(timers.Watched), order: other},
		"watched, gone":                  {timer: ended(timers.Watched)},
		"scheduled, row never expires":   {timer: ended(timers.Watched), order: never, move: timers.Restart},
		"discovered, row never expires":  {timer: discovered, order: never},
		"discovered, row expires again":  {timer: discovered, order: unpaid, move: timers.Restart},
		"seen paid, unpaid":              {timer: ended(timers.SeenPaid), order: unpaid, kind: timers.PaidButUnpaid},
		"before the upgrade, unpaid":     {timer: ended(timers.BeforeUpgrade), order: unpaid, kind: timers.EndedButUnpaid},
		"before the upgrade, paid":       {timer: ended(timers.BeforeUpgrade), order: paid},
		"just paid, not yet marked":      {timer: &timers.Timer{State: timers.Paid, LookAt: now.Add(-time.Second)}, order: unpaid},
		"paid, never marked":             {timer: &timers.Timer{State: timers.Paid}, order: unpaid, kind: timers.PaidButUnpaid},
		"paid, gone":                     {timer: &timers.Timer{State: timers.Paid}, kind: timers.PaidButGone},
		"paid, row busy":                 {timer: &timers.Timer{State: timers.Paid}, order: row{unknown: true}},
		"closed, deleted":                {timer: &timers.Timer{State: timers.Closed}},
		"no timer, overdue":              {order: unpaid, kind: timers.OverdueWithoutTimer},
		"no timer, only just due":        {order: unpaidFor(time.Second)},
		"no timer, on hold":              {order: onHold},
		"no timer, the old closer's":     {order: unpaidFor(20 * time.Minute)},
		"no timer, old closer missed it": {order: unpaidFor(2 * time.Hour), kind: timers.OverdueWithoutTimer},
	} {
		if got := rules.judge("1", c.timer, c.order, now); got.Kind != c.kind || got.Move != c.move {
			t.Errorf("%s: got the kind %q and the move %q, want %q and %q", name, got.Kind, got.Move, c.kind, c.move)
		}
	}
}

func TestAnOrderThatDiscoveryHasYetToFindIsNoMismatch(t *testing.T) {
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		overdue, discoveringFor time.Duration
		kind                    timers.MismatchKind
	}{
		"discovery is a little behind": {overdue: time.Minute, discoveringFor: time.Hour},
		"discovery has missed it":      {overdue: 6 * time.Minute, discoveringFor: time.Hour, kind: timers.OverdueWithoutTimer},
		"due before discovery began":   {overdue: time.Minute, discoveringFor: time.Second, kind: timers.OverdueWithoutTimer},
	} {
		rules := Rules{Grace: 10 * time.Second, DiscoveredFrom: now.Add(-c.discoveringFor)}
		order := row{Key: "1", Unpaid: true, Deadline: now.Add(-c.overdue)}
		if got := rules.judge("1", nil, order, now).Kind; got != c.kind {
			t.Errorf("%s: got the kind %q, want %q", name, got, c.kind)
		}
	}
}

package reconcile

import (
	"time"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// ClockTolerance is how long overdue an order may be when it is first seen. More than that suggests a wrong clock or time zone.
	ClockTolerance = 5 * time.Minute
	// oldCloserPatience is how long an overdue order is left to the shop's old closer before it is reported.
	oldCloserPatience = time.Hour
)

// Finding is what one order's row means for its timer. It has a Kind, a Move, a NewDeadline, or none of them.
type Finding struct {
	Key string
	// Kind is set if a person must look.
	Kind timers.MismatchKind
	// Move is set if the timer must follow the row: it is Restart or EndPaid.
	Move timers.Move
	// NewDeadline is set if the row of a discovered timer now gives another.
	NewDeadline time.Time
	// At is when the order was closed, paid or due.
	At time.Time
	// State is the order's status columns, such as "status=1".
	State string

	// unknown says that nothing can be concluded this time.
	unknown bool
	// timer is the one that was judged, or nil.
	timer *timers.Timer
}

func (f Finding) isEmpty() bool {
	return f.Kind == "" && f.Move == "" && f.NewDeadline.IsZero() && !f.unknown
}

// Rules is what a judgement depends on, beside the timer and the row.
type Rules struct {
	// Grace passes over payments and deadlines that are more recent than this, as the shop may be a moment behind.
	Grace time.Duration
	// TakeOverFrom, if set, leaves the orders that fall due before it to the shop's old closer.
	TakeOverFrom time.Time
	// DiscoveredFrom, if set, says that discovery is to find the orders that fall due from then on.
	DiscoveredFrom time.Time
}

// needsRow reports whether the order's row can mean anything for this timer. The closer looks after the others.
func needsRow(timer *timers.Timer) bool {
	switch timer.State {
	case timers.Paid, timers.Closed, timers.Ended:
		return true
	case timers.Waiting:
		return timer.Discovered
	case timers.Parked:
		return timer.Discovered && timer.Unconfirmed
	default:
		return false
	}
}

// judge compares an order's row with its timer, which is nil if it has none.
func (r Rules) judge(key string, timer *timers.Timer, order row, now time.Time) Finding {
	finding := Finding{Key: key, State: order.State, unknown: order.unknown, timer: timer}
	switch {
	case order.unknown:
	case timer == nil:
		finding.At = order.Deadline
		if order.Unpaid && !order.OnHold && r.isOverdue(order, now) {
			finding.Kind = timers.OverdueWithoutTimer
		}
	case timer.State == timers.Closed:
		finding.At = timer.LookAt
		finding.Kind = judgeClosed(order)
	case timer.State == timers.Paid:
		finding.At = timer.LookAt
		if now.Sub(timer.LookAt) >= r.Grace {
			finding.Kind = judgePaid(order)
		}
	case timer.State == timers.Ended:
		finding.At = timer.Deadline
		finding.Kind, finding.Move = judgeEnded(timer, order)
	case order.Unpaid && order.Usable(now) && !order.Deadline.Equal(timer.Deadline):
		finding.NewDeadline = order.Deadline
	}
	return finding
}

func (r Rules) isOverdue(order row, now time.Time) bool {
	grace := r.Grace
	// After an outage discovery may be minutes behind, and then no person is needed.
	if !r.DiscoveredFrom.IsZero() && !order.Deadline.Before(r.DiscoveredFrom) {
		grace = max(grace, ClockTolerance)
	}
	if order.Deadline.Before(r.TakeOverFrom) {
		grace = max(grace, oldCloserPatience)
	}
	return order.Usable(now) && now.Sub(order.Deadline) > grace
}

func judgeClosed(order row) timers.MismatchKind {
	switch {
	case order.Paid:
		return timers.ClosedButPaid
	case order.Unpaid:
		return timers.ClosedButUnpaid
	case order.maybePaid:
		return timers.ClosedButChanged
	default:
		return ""
	}
}

func judgePaid(order row) timers.MismatchKind {
	switch {
	case !order.exists():
		return timers.PaidButGone
	case order.Unpaid:
		return timers.PaidButUnpaid
	default:
		return ""
	}
}

func judgeEnded(timer *timers.Timer, order row) (timers.MismatchKind, timers.Move) {
	switch {
	case order.Paid && timer.Watched():
		return "", timers.EndPaid
	case !order.Unpaid:
		return "", ""
	case timer.EndedAs == timers.SeenPaid:
		return timers.PaidButUnpaid, ""
	case timer.Discovered && order.neverExpires:
		return "", ""
	case timer.Watched():
		return "", timers.Restart
	default:
		return timers.EndedButUnpaid, ""
	}
}

package closer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// afterCommit reports an attempt that has committed, and sends each task on.
func (a *attempt) afterCommit() {
	now := time.Now()
	a.health.Report(nil)
	a.report.Closed = a.closedOrders(now)
	a.learn(now)
	a.announce(now)
	var busy []*task
	for _, t := range a.batch.tasks {
		if t.next != retryBusy {
			t.trouble = nil
			t.answer = nil
		}
		if t.next != makeCall {
			a.releaseSlot(t)
		}
		switch t.next {
		case finish:
			a.finish(t, t.result)
		case lookAgain:
			a.lookAgain(t, now)
		case retryBusy:
			busy = append(busy, t)
		case retryMissing:
			a.awaitCheckout(t, now)
		case makeCall:
			go a.makeCall(t)
		case queueForCall:
			a.queueForSlot(t)
		}
	}
	a.retryBusy(busy, nil)
}

// lookAgain waits in memory if the next look is near, and otherwise has the trigger set an alarm.
func (c *Closer) lookAgain(t *task, now time.Time) {
	wait := t.lookAt.Sub(now)
	if wait > horizon || t.request.Urgent {
		t.result.Again = max(wait, 1)
		c.finish(t, t.result)
		return
	}
	t.busyTries = 0
	t.busyRows = nil
	c.retryAt(t, t.lookAt)
}

// awaitCheckout deals with a key that has no timer. Its message may have been quicker than the checkout's commit.
func (c *Closer) awaitCheckout(t *task, now time.Time) {
	if !t.request.AwaitCommit || t.missingTries == len(commitWaits) {
		c.finish(t, Result{Missing: true})
		return
	}
	wait := commitWaits[t.missingTries]
	t.missingTries++
	c.retryAt(t, now.Add(wait))
}

func (a *attempt) closedOrders(now time.Time) []ClosedOrder {
	closed := make([]ClosedOrder, 0, len(a.batch.tasks))
	for _, t := range a.batch.tasks {
		if t.result.Closed {
			late := t.timer.ReadAt.Sub(t.timer.Deadline) + now.Sub(a.timersRead)
			closed = append(closed, ClosedOrder{
				Key:         t.key,
				Trigger:     t.request.Trigger,
				Cancelled:   t.timer.Cancelled,
				Late:        max(late, 0),
				TraceParent: t.timer.TraceParent,
			})
		}
	}
	return closed
}

func (a *attempt) learn(now time.Time) {
	if len(a.report.Closed) > 0 {
		a.troubles.noteClosed(a.report.Closed, a.report.Started)
	}
	// A batch in which the shop was given nothing to close says nothing about its speed.
	if a.sample.lockedFor > 0 {
		a.sample.orders = len(a.batch.tasks)
		a.sample.closed = len(a.report.Closed)
		a.sample.took = now.Sub(a.report.Started)
		a.sizer.learn(a.sample, now)
		a.load.learn(a.sample, now)
	}
}

// everydayCauses put an order off without being trouble.
var everydayCauses = []string{causeOnHold, causeLater, causeOldCloser}

// warn logs one line for each kind of history entry that tells of trouble, however many orders have it.
func (a *attempt) warn() {
	for _, kind := range []timers.HistoryKind{timers.WasPutOff, timers.WasFailed, timers.WasParked, timers.WasFoundPaid} {
		var first timers.Entry
		orders := 0
		for _, entry := range a.history {
			if entry.What == kind && !slices.Contains(everydayCauses, entry.Detail) {
				first = cmp.Or(first, entry)
				orders++
			}
		}
		if orders > 0 {
			a.Log.Warn("an order was not closed", "key", first.Key, "what", kind, "detail", first.Detail, "orders", orders)
		}
	}
}

// announce writes the log and calls the Report hook.
func (a *attempt) announce(now time.Time) {
	a.warn()
	closed := len(a.report.Closed)
	if closed > 0 {
		a.Log.Debug("closed orders", "orders", closed, "took", now.Sub(a.report.Started), "locked_for", a.sample.lockedFor, "busy", a.sample.busy)
	}
	if closed+a.report.Failed+a.report.Parked > 0 {
		_ = background.Guard(a.Log, func() error {
			a.Report(a.report)
			return nil
		})
	}
}

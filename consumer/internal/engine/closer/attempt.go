package closer

import (
	"context"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// TransactionTimeout bounds one attempt.
const TransactionTimeout = 15 * time.Second

// attempt is one transaction over a batch. Until it has committed it changes
// only the tasks' decisions and gateway slots, so the batch can be tried again.
type attempt struct {
	*Closer
	batch
	tx transaction

	// These are written at the end of the transaction.
	endings    map[ending][]string
	changed    []*timers.Timer
	mismatches []timers.Mismatch
	stranded   []timers.Payment
	history    []timers.Entry
	events     []outbox.Event

	report Report
	sample sample
	// timersRead is the time on this machine's clock that goes with the locked timers' ReadAt.
	timersRead time.Time
	// stockLocked is when the shop began to claim its rows, or zero if it had nothing to close.
	stockLocked time.Time
}

// process makes one attempt, and sends each task of the batch on.
func (c *Closer) process(b batch) {
	if rest := c.troubles.restLeft(time.Now()); rest > 0 && b.tasks[0].trouble == nil {
		background.Sleep(c.ctx, rest)
	}
	ctx, cancel := context.WithTimeout(c.ctx, TransactionTimeout)
	defer cancel()
	for _, t := range b.tasks {
		t.decision = decision{}
	}
	a := &attempt{Closer: c, batch: b, report: Report{Started: time.Now()}}
	err := c.Database.transact(ctx, c.Log, func(ctx context.Context, tx transaction) error {
		a.tx = tx
		return a.run(ctx)
	})
	if err != nil {
		a.afterRollback(err)
		return
	}
	a.afterCommit()
}

func (a *attempt) run(ctx context.Context) error {
	if err := a.waitForRows(ctx); err != nil {
		return err
	}
	due, err := a.lockTimers(ctx)
	if err != nil {
		return err
	}
	closing, err := a.decide(ctx, due)
	if err != nil {
		return err
	}
	// The timers are written first, so that this is not part of the time for which stock
	// is locked. The timers of the few orders that leave the batch are written back.
	for _, t := range closing {
		a.end(t, timers.Close, "")
	}
	partlyPaid, err := a.tx.timers.AwaitingClose(ctx, a.endedBy(timers.Close))
	if err != nil {
		return err
	}
	if err := a.writeEndings(ctx); err != nil {
		return err
	}
	if err := a.close(ctx, closing); err != nil {
		return err
	}
	if err := a.writeMismatches(ctx); err != nil {
		return err
	}
	if err := a.tx.timers.Save(ctx, a.changed...); err != nil {
		return err
	}
	if err := a.tx.timers.refundClosed(ctx, partlyPaid); err != nil {
		return err
	}
	if err := a.tx.timers.leaveToPerson(ctx, a.stranded); err != nil {
		return err
	}
	if err := a.tx.timers.Record(ctx, a.history...); err != nil {
		return err
	}
	err = a.Events.Write(ctx, a.tx.db, a.events)
	if !a.stockLocked.IsZero() {
		a.sample.lockedFor = time.Since(a.stockLocked)
	}
	return err
}

// lockTimers returns the tasks whose timers are locked and have work to do.
func (a *attempt) lockTimers(ctx context.Context) (due []*task, err error) {
	locked, err := a.tx.timers.LockDue(ctx, keysOf(a.batch.tasks))
	if err != nil {
		return nil, err
	}
	a.timersRead = time.Now()
	found := byKey(locked)
	var notLocked []*task
	for _, t := range a.batch.tasks {
		t.timer = found[t.key]
		switch {
		case t.timer == nil:
			notLocked = append(notLocked, t)
		case t.timer.UntilLook() > 0 && !t.hasAnswer():
			a.lookAgainOnTime(t)
		default:
			t.deadline = t.timer.Deadline
			due = append(due, t)
		}
	}
	return due, a.explainNotLocked(ctx, notLocked)
}

// explainNotLocked finds out why timers were not locked: each is missing, finished, not yet due or busy.
func (a *attempt) explainNotLocked(ctx context.Context, tasks []*task) error {
	read, err := a.tx.timers.Read(ctx, keysOf(tasks)...)
	now := time.Now()
	found := byKey(read)
	for _, t := range tasks {
		timer := found[t.key]
		switch {
		case timer == nil:
			t.next = retryMissing
		case !timer.State.IsActive():
			t.next = finish
		case timer.UntilLook() > 0 && t.answer == nil:
			t.next = lookAgain
			t.lookAt = now.Add(timer.UntilLook())
		case t.request.Shared && t.answer == nil && t.trouble == nil && t.busyTries == 0:
			// Another replica has the order, and this one has nothing to add.
			t.next = finish
		default:
			t.next = retryBusy
		}
	}
	return err
}

func byKey(found []*timers.Timer) map[string]*timers.Timer {
	indexed := make(map[string]*timers.Timer, len(found))
	for _, timer := range found {
		indexed[timer.Key] = timer
	}
	return indexed
}

package closer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/duty"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// look is one item in one transaction.
type look struct {
	*item
	// timer is nil unless it is locked.
	timer *timers.Timer
	next  step
	// row is the busy row that a look with next == skip met, if it is known.
	row *shop.BusyError
	// due is when a look with next == wait is to be repeated.
	due time.Time
}

// step is what follows a look once its transaction has committed.
type step int

const (
	done step = iota
	wait
	skip
	deferred
	missing
	askGateway
	queueForGateway
)

// pass is one transaction over a batch. Until it has committed it changes
// nothing in its items but their gateway slots, so it can be run again.
type pass struct {
	*Closer
	looks []*look
	tx    *gorm.DB
	store timers.Store

	changed []*timers.Timer
	history []timers.Entry
	events  []outbox.Event
	closed  []*look
	report  Report
	tally   tally
	// timersRead is the local time that goes with the locked timers' ReadAt.
	timersRead, holdBegan time.Time
	waitingForRow         bool
}

func newPass(c *Closer, batch []*item) *pass {
	p := &pass{Closer: c, looks: make([]*look, len(batch)), report: Report{Started: time.Now()}}
	room := make([]look, len(batch))
	for i, it := range batch {
		room[i].item, p.looks[i] = it, &room[i]
	}
	return p
}

func keysOf(looks []*look) []string {
	keys := make([]string, len(looks))
	for i, l := range looks {
		keys[i] = l.key
	}
	return keys
}

func (p *pass) run(ctx context.Context, waitFor []shop.BusyError) error {
	return dbconn.Transaction(ctx, p.DB, func(tx *gorm.DB) error {
		p.tx, p.store = tx, timers.Store{Conn: dbconn.Of(tx), Scope: p.Scope}
		if paused, err := p.store.Paused(ctx); err != nil || paused {
			return cmp.Or(err, errPaused)
		}
		p.waitingForRow = true
		for _, busy := range waitFor {
			if err := busy.Table.Wait(ctx, p.store.Conn, busy.Row); err != nil {
				return err
			}
		}
		p.waitingForRow = false

		due, err := p.lockTimers(ctx)
		if err != nil {
			return err
		}
		closing, err := p.decide(ctx, due)
		if err != nil {
			return err
		}
		if err := p.close(ctx, closing); err != nil {
			return err
		}
		if err := p.store.Save(ctx, p.changed...); err != nil {
			return err
		}
		if err := p.store.Record(ctx, p.history...); err != nil {
			return err
		}
		return p.Events.Write(ctx, tx, p.events)
	})
}

// lockTimers returns the looks whose timers are locked and have work to do.
func (p *pass) lockTimers(ctx context.Context) ([]*look, error) {
	locked, err := p.store.LockDue(ctx, keysOf(p.looks))
	if err != nil {
		return nil, err
	}
	p.timersRead = time.Now()
	found := byKey(locked)
	var due, rest []*look
	for _, l := range p.looks {
		switch l.timer = found[l.key]; {
		case l.timer == nil:
			rest = append(rest, l)
		case l.timer.UntilLook() > 0 && !l.answered():
			p.wait(l)
		default:
			due = append(due, l)
		}
	}
	return due, p.explain(ctx, rest)
}

// explain finds out why timers were not locked.
func (p *pass) explain(ctx context.Context, looks []*look) error {
	read, err := p.store.Read(ctx, keysOf(looks)...)
	now, found := time.Now(), byKey(read)
	for _, l := range looks {
		switch timer := found[l.key]; {
		case timer == nil:
			l.next = missing
		case !timer.State.IsActive():
		case timer.UntilLook() > 0 && l.answer == nil:
			l.next, l.due = wait, now.Add(timer.UntilLook())
		case !l.request.Shared || l.answer != nil || l.failure != nil || l.skips > 0:
			l.next = skip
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

// wait has a locked timer looked at again when it says.
func (p *pass) wait(l *look) { l.next, l.due = wait, p.timersRead.Add(l.timer.UntilLook()) }

// callShop marks an error of the shop's as such.
func (p *pass) callShop(call func() error) error {
	err := duty.Guard(p.Log, call)
	if own := (ownError{}); err == nil || errors.As(err, &own) {
		return err
	}
	return shopError{err}
}

// ownError is an error of ours that has passed through the shop's code.
type ownError struct{ error }

func (e ownError) Unwrap() error { return e.error }

// conclude reports a pass that has committed, and sends its items on.
func (p *pass) conclude() {
	now := time.Now()
	if !p.holdBegan.IsZero() {
		p.tally.hold = now.Sub(p.holdBegan)
	}
	p.tally.taken = len(p.looks)
	p.sizer.learn(p.tally)
	p.announce(now)
	next := make(routes, 0, len(p.looks))
	for _, l := range p.looks {
		if l.next != skip && l.next != deferred {
			l.failure, l.answer = nil, nil
		}
		if l.next != askGateway {
			p.freeSlot(l.item)
		}
		switch l.next {
		case done:
			next = append(next, l.end(Result{}))
		case wait:
			next = append(next, l.again(max(l.due.Sub(now), 1)))
		case skip:
			next = append(next, l.skipped(l.row))
		case deferred:
			next = append(next, route{item: l.item})
		case missing:
			next = append(next, l.missing())
		case askGateway:
			go p.ask(l.item, l.timer.LookAt)
		case queueForGateway:
			p.queueForSlot(l.item)
		}
	}
	p.send(next)
}

func (p *pass) announce(now time.Time) {
	for _, entry := range p.history {
		if entry.What == timers.WasFailed || entry.What == timers.WasParked || entry.What == timers.WasFoundPaid {
			p.Log.Warn("an order was not closed", "key", entry.Key, "what", entry.What, "detail", entry.Detail)
		}
	}
	p.report.Closed = make([]ClosedOrder, len(p.closed))
	for i, l := range p.closed {
		late := l.timer.ReadAt.Sub(l.timer.Deadline) + now.Sub(p.timersRead)
		p.report.Closed[i] = ClosedOrder{l.key, l.request.Trigger, l.timer.Cancelled, max(late, 0), l.timer.TraceParent}
	}
	if len(p.closed) > 0 {
		p.Log.Debug("closed orders", "orders", len(p.closed), "took", now.Sub(p.report.Started), "held", p.tally.hold, "busy", p.tally.busy)
	}
	if len(p.closed)+p.report.Failed+p.report.Parked > 0 {
		_ = duty.Guard(p.Log, func() error { p.Report(p.report); return nil })
	}
}

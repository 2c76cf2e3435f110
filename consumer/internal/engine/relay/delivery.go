package relay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

const (
	// deliveryTimeout bounds the delivery of one event, and the time in which a pass starts on new ones.
	deliveryTimeout = 10 * time.Second
	// lease hides a pass's events from other replicas, and outlasts the pass. A replica that dies delays its events by this much.
	lease = 2*deliveryTimeout + 5*time.Second
	// recordTimeout bounds the recording of a pass's results.
	recordTimeout = 3 * time.Second
	// probeSize is the size of a pass over late retries of which the receiver took none last time.
	probeSize = 16
	// yieldPause goes before each pass while orders are waiting to be closed.
	yieldPause = 500 * time.Millisecond
)

// errNotTried is a receiver's result for an event whose turn had not come when the pass ended.
var errNotTried = errors.New("the pass ended before this event was tried")

// delivery delivers one queue to its receiver.
type delivery struct {
	relay    *Relay
	receiver Receiver
	queue    outbox.Queue
	limit    int
}

// outcome sorts the events of a pass by what became of them.
type outcome struct {
	taken, notTried []int64
	refused         []outbox.Row
	// heldBack has the withdrawals that wait for their refund's announcement.
	heldBack []int64
	// wait is how long the receiver has asked to be left alone.
	wait time.Duration
	// cause is the first reason for which an event was not taken.
	cause error
}

func (d *delivery) pass(ctx context.Context) passResult {
	if d.relay.Yield() {
		background.Sleep(ctx, yieldPause)
	}
	var rows []outbox.Row
	err := d.relay.withDue(ctx, d.queue, d.limit, func(tx *gorm.DB, locked []outbox.Row) error {
		rows = locked
		return d.relay.store(tx).Delay(ctx, outbox.IDs(rows), lease)
	})
	if err != nil {
		return passResult{err: err, rest: background.RetryPause}
	}
	if len(rows) == 0 {
		return passResult{}
	}
	result := d.send(ctx, rows)
	if err := d.record(ctx, result); err != nil {
		return passResult{err: err, rest: background.RetryPause}
	}
	next := passResult{err: result.cause, more: len(rows) == d.limit, rest: result.wait}
	d.limit = passSize
	// Only late retries are slowed down. An earlier event may be one that the receiver takes, so it gets its tries at once.
	if d.queue.Stage() == outbox.LateRetry && len(result.taken) == 0 {
		d.limit = probeSize
		next.rest = max(next.rest, background.RetryPause)
	}
	return next
}

func (d *delivery) send(ctx context.Context, rows []outbox.Row) (result outcome) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	toSend, err := d.screenRefunds(ctx, rows, &result)
	if err != nil {
		return outcome{notTried: outbox.IDs(rows), wait: background.RetryPause, cause: err}
	}
	if len(toSend) == 0 {
		return result
	}
	rows = toSend
	for i, err := range d.receiver.Deliver(ctx, eventsOf(rows), d.queue.Stage()) {
		slowDown, isSlowDown := errors.AsType[*shop.RetryAfterError](err)
		switch {
		case err == nil:
			result.taken = append(result.taken, rows[i].ID)
		case errors.Is(err, errNotTried):
			result.notTried = append(result.notTried, rows[i].ID)
		case isSlowDown:
			result.notTried = append(result.notTried, rows[i].ID)
			result.wait = max(result.wait, slowDown.After)
			result.cause = cmp.Or(result.cause, err)
		default:
			result.refused = append(result.refused, rows[i])
			result.cause = cmp.Or(result.cause, err)
		}
	}
	return result
}

// record runs even during a shutdown, or what was taken would be sent again.
func (d *delivery) record(ctx context.Context, result outcome) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	return dbconn.Transaction(ctx, d.relay.DB, func(tx *gorm.DB) error {
		store := d.relay.store(tx)
		if err := store.Delete(ctx, result.taken); err != nil {
			return err
		}
		if err := store.Delay(ctx, result.notTried, result.wait); err != nil {
			return err
		}
		if err := store.Delay(ctx, result.heldBack, background.RetryPause); err != nil {
			return err
		}
		return store.RecordRefusal(ctx, result.refused)
	})
}

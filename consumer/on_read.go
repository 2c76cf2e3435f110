package consumer

import (
	"context"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/closer"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// MaxReadKeys is the most orders that one CloseDue takes.
	MaxReadKeys = 1000
	// readPatience is how long a page waits for a slow gateway or a busy row.
	readPatience = 2 * time.Second
)

// State is where an order's timer stands.
type State = timers.State

// The states.
const (
	Waiting   = timers.Waiting
	Closing   = timers.Closing
	Held      = timers.Held
	Parked    = timers.Parked
	Paid      = timers.Paid
	Closed    = timers.Closed
	Ended     = timers.Ended
	Forgotten = timers.Forgotten
)

// Order is what a page needs to know of an order.
type Order struct {
	State    State
	Deadline time.Time
	// Payable is false from the deadline on, even if the close has yet to happen.
	Payable bool
	// Remaining is the time left to pay, on the database's clock.
	Remaining time.Duration
}

// CloseDue closes those of the orders that are due, and returns all that have a
// timer. Call it before showing orders to a buyer. It works with or without
// Run, costs one read when none is due, and waits for a close for at most 2 s.
func (c *Consumer) CloseDue(ctx context.Context, keys ...string) (map[string]Order, error) {
	if len(keys) > MaxReadKeys {
		return nil, fmt.Errorf("%w: %d keys were given; the limit is %d", timers.ErrInvalid, len(keys), MaxReadKeys)
	}
	for _, key := range keys {
		if err := timers.CheckKey(key); err != nil {
			return nil, err
		}
	}
	store := timers.Store{Conn: dbconn.Of(c.env.DB), Scope: c.config.Scope}
	found, err := store.Read(ctx, keys...)
	var due []timers.Alarm
	for _, timer := range found {
		if timer.State.IsActive() && timer.Overdue() && timer.UntilLook() <= 0 {
			due = append(due, timers.Alarm{Key: timer.Key})
		}
	}
	if len(due) > 0 {
		if err := c.learnReceivers(ctx, store); err != nil {
			return nil, err
		}
		c.lookAndWait(ctx, due)
		found, err = store.Read(ctx, keys...)
	}
	if err != nil {
		return nil, err
	}
	orders := make(map[string]Order, len(found))
	for _, timer := range found {
		order := Order{State: timer.State, Deadline: timer.Deadline, Payable: timer.Payable()}
		if order.Payable {
			order.Remaining = timer.Deadline.Sub(timer.ReadAt)
		}
		orders[timer.Key] = order
	}
	return orders, nil
}

// learnReceivers is for a consumer that is not running, as it has no heartbeat to tell it who takes the events.
func (c *Consumer) learnReceivers(ctx context.Context, store timers.Store) error {
	receivers, err := store.Receivers(ctx)
	if err != nil {
		return err
	}
	return c.events.AlsoWriteFor(receivers)
}

func (c *Consumer) lookAndWait(ctx context.Context, due []timers.Alarm) {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	done := make(chan struct{}, len(due))
	// No alarm is set from here: the order's own is still to ring, and rereads the row.
	request := &closer.Request{Trigger: "read", Urgent: true, Done: func(string, closer.Result) { done <- struct{}{} }}
	if c.env.Closer.Submit(ctx, request, due) != nil {
		return
	}
	for range due {
		select {
		case <-done:
		case <-ctx.Done():
			return
		}
	}
}

// Package timers holds the timer row: its states, the moves between them, and
// the SQL for it and for the payments and history that belong to it.
package timers

import (
	"errors"
	"fmt"
	"slices"
)

// State is where an order's timer stands.
type State string

// The states. docs/lifecycle.md draws them.
const (
	Waiting   State = "waiting"   // the buyer may pay
	Closing   State = "closing"   // cancelled, or the gateway is being asked
	Held      State = "held"      // the gateway has the money; the shop has yet to call Pay
	Parked    State = "parked"    // the close kept failing; a person must look
	Paid      State = "paid"      // a payment won
	Closed    State = "closed"    // we closed the order and gave everything back
	Ended     State = "ended"     // the shop changed or removed the order itself
	Forgotten State = "forgotten" // the shop stopped the timer
)

var (
	// Active are the states in which the closer looks at a timer.
	Active = []State{Waiting, Closing, Held}
	// Open are the states in which the order still holds its stock.
	Open = []State{Waiting, Closing, Held, Parked}
	// Finished are the states from which a timer is pruned.
	Finished = []State{Paid, Closed, Ended, Forgotten}
)

// IsActive reports whether the closer looks at timers in this state.
func (s State) IsActive() bool { return slices.Contains(Active, s) }

// IsFinished reports whether nothing is left to do in this state.
func (s State) IsFinished() bool { return slices.Contains(Finished, s) }

// Move is a change of state.
type Move string

// The moves.
const (
	Pay        Move = "pay"
	Reject     Move = "reject"
	Reschedule Move = "reschedule"
	Cancel     Move = "cancel"
	Forget     Move = "forget"
	Reopen     Move = "reopen"
	Ask        Move = "ask"
	Hold       Move = "hold"
	Park       Move = "park"
	Retry      Move = "retry"
	Close      Move = "close"
	End        Move = "end"
)

// Rule says where a move may start and where it leads.
type Rule struct {
	From []State
	To   State
	// LosesToCancel bars the move once the order is cancelled.
	LosesToCancel bool
}

// Rules is the whole state machine.
var Rules = map[Move]Rule{
	Pay:        {From: Open, To: Paid, LosesToCancel: true},
	Reject:     {From: []State{Paid}, To: Waiting},
	Reschedule: {From: []State{Waiting}, To: Waiting},
	Cancel:     {From: Open, To: Closing},
	Forget:     {From: Open, To: Forgotten, LosesToCancel: true},
	Reopen:     {From: []State{Closed}, To: Waiting},
	Ask:        {From: []State{Waiting, Closing}, To: Closing},
	Hold:       {From: []State{Closing, Held}, To: Held},
	Park:       {From: Active, To: Parked},
	Retry:      {From: []State{Parked}, To: Closing},
	Close:      {From: Active, To: Closed},
	End:        {From: Active, To: Ended},
}

// Why a call on a timer is refused.
var (
	ErrNoTimer   = errors.New("the order has no timer")
	ErrFinished  = errors.New("the order's timer has finished")
	ErrClosing   = errors.New("the order's close has begun")
	ErrNotClosed = errors.New("the order was not closed by its timer")
	ErrNotParked = errors.New("the order is not parked")
)

// Apply makes the move, or says why the timer's state forbids it. A timer that
// stops being active is stamped with the time; any other is left without an
// alarm, so that a consumer sets one once the change is committed.
func (t *Timer) Apply(move Move) error {
	rule := Rules[move]
	if !slices.Contains(rule.From, t.State) || rule.LosesToCancel && t.Cancelled {
		return t.refusal(move)
	}
	t.State = rule.To
	t.LookAt = noAlarm
	if !t.State.IsActive() {
		t.LookAt = t.ReadAt
	}
	switch move {
	case Cancel:
		t.Cancelled = true
		t.clearTrouble()
	case Reopen:
		t.Cancelled, t.FinishedBy = false, ""
		t.clearTrouble()
	case Pay, Reschedule, Forget, Retry:
		t.clearTrouble()
	}
	return nil
}

func (t *Timer) clearTrouble() { t.Failures, t.Asks, t.Cause = 0, 0, "" }

func (t *Timer) refusal(move Move) error {
	cause := ErrClosing
	switch {
	case move == Reopen:
		cause = ErrNotClosed
	case move == Retry:
		cause = ErrNotParked
	case t.State.IsFinished():
		cause = ErrFinished
	}
	return fmt.Errorf("%w: it is %s", cause, t.State)
}

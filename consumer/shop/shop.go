// Package shop is what a shop implements to say how its orders close. A recipe
// is one implementation; a Go shop may write its own.
//
// A [Shop] has two methods. Lock says what each order's row is now, and Close
// closes a [Batch] of unpaid orders. The easy way to write one is to embed a
// bound recipe, which supplies Lock, and to write only Close: tell
// [Batch.Need] which rows of a [Table] each order changes, lock them with
// [Batch.ClaimNeeds], and then write.
//
// A Shop may also be a [Describer], a [DeadlineReader], a [TradeReader], a
// [StatusReader], a [PaidTeller] or a [Limiter].
//
// Two kinds of code run outside the transaction: a [Gateway] closes the trade at
// the payment provider first, and [CancelCode] takes the place of Close.
package shop

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"gorm.io/gorm"
)

// Status is what the shop's own row says about an order.
type Status int

// The statuses.
const (
	// Gone means that there is no such order. Its timer ends.
	Gone Status = iota
	// Unpaid means that the order may be closed.
	Unpaid
	// Settled means that it is not unpaid now. Its timer ends, and starts again if the order is ever found Unpaid.
	Settled
	// OnHold means "not now": the order is looked at again later.
	OnHold
	// Busy means that another transaction has the row. It is looked at again at once.
	Busy
	// Paid means that the shop has taken the buyer's money. The order is never
	// closed, whatever its row says later.
	Paid
)

// Shop closes orders in the shop's own tables. Both methods run in one
// transaction at READ COMMITTED, on several goroutines at a time, and may run
// again for the same orders after a rollback: they must change nothing outside
// that transaction.
//
// An error or a panic rolls the batch back. It is then split until the order at
// fault stands alone, to be retried and in the end parked.
type Shop interface {
	// Lock locks the rows of these orders and returns the status of each. One
	// that is left out is Gone, so a row that SKIP LOCKED passed over must be
	// reported as Busy.
	Lock(ctx context.Context, tx *gorm.DB, keys []string) (map[string]Status, error)
	// Close closes the batch's orders, all of which Lock found Unpaid, and gives
	// back what they hold. It claims the rows that checkouts use before it writes anything.
	Close(ctx context.Context, batch *Batch) error
}

// Describer is a Shop that adds to the events of its orders.
type Describer interface {
	// Describe returns a JSON object for each of the orders that exists.
	Describe(ctx context.Context, tx *gorm.DB, keys []string) (map[string]json.RawMessage, error)
}

// DeadlineReader is a Shop whose rows say when an order is due. It is asked,
// under the lock, about the orders whose timers discovery has made.
type DeadlineReader interface {
	// Deadlines returns the deadline of each of the orders that has one. An order that is left out never expires.
	// A nil map means that the shop keeps no deadlines, and then the timers' own stand.
	Deadlines(ctx context.Context, tx *gorm.DB, keys []string) (map[string]time.Time, error)
}

// Limiter is a Shop that cannot take batches of every size.
type Limiter interface {
	// BatchLimit is the most orders that one transaction may close, or 0 for any number.
	BatchLimit() int
}

// ErrOutage, wrapped in a Shop's error, says that no order is at fault. The
// batch waits and none of its attempts is used up.
var ErrOutage = errors.New("the shop cannot close any order")

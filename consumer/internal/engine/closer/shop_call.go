package closer

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

const (
	// firstStall is the watchdog's limit on a statement that is stuck, unless its order has been stuck before.
	firstStall = 200 * time.Millisecond
	// aloneTimeLimit is for an order that has been singled out as slow.
	aloneTimeLimit = 10 * time.Second
)

// shopError is an error of the shop's code or SQL, which may be the fault of one order.
type shopError struct{ error }

func (e shopError) Unwrap() error { return e.error }

// ownError is an error of ours that has passed through the shop's code.
type ownError struct{ error }

func (e ownError) Unwrap() error { return e.error }

// runUntil runs the shop's code, and reports whether it returned before ctx
// ended. That code may ignore ctx. Then it goes on running, and we stop waiting for it.
func runUntil(ctx context.Context, log *slog.Logger, call func() error) (returned bool, err error) {
	result := make(chan error, 1)
	go func() { result <- background.Guard(log, call) }()
	select {
	case err := <-result:
		return true, err
	case <-ctx.Done():
		return false, nil
	}
}

// callShop runs the shop's code in the attempt's transaction, and marks its error or panic as the shop's.
func (a *attempt) callShop(ctx context.Context, call func() error) error {
	_, err := runUntil(ctx, a.Log, call)
	_, ours := errors.AsType[ownError](err)
	switch {
	case ours:
		return err
	case ctx.Err() != nil:
		return shopError{context.Cause(ctx)}
	case err != nil:
		return shopError{err}
	default:
		return nil
	}
}

// askShop calls one of the shop's methods that return something for each key.
func (a *attempt) askShop[T shop.Status | shop.OrderTrade | json.RawMessage | time.Time](
	ctx context.Context, tasks []*task, method func(context.Context, *gorm.DB, []string) (map[string]T, error),
) (map[string]T, error) {
	keys := keysOf(tasks)
	var found map[string]T
	err := a.callShop(ctx, func() (err error) {
		found, err = method(ctx, a.tx.db, keys)
		return err
	})
	if err != nil {
		// Code that was left behind may still write to found.
		return nil, err
	}
	return found, nil
}

// timeLimit is how long the shop may take to lock the orders, and then again from its first claim on.
func (a *attempt) timeLimit() time.Duration {
	if a.cause != nil && len(a.batch.tasks) == 1 {
		return aloneTimeLimit
	}
	return min(a.sizer.timeLimit(), aloneTimeLimit)
}

// stallLimit gives more time to an order that has been put off before, as its statement may only be slow.
func stallLimit(closing []*task) time.Duration {
	if len(closing) == 1 && closing[0].timer.Cause != "" {
		return longestStall
	}
	return firstStall
}

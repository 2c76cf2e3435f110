package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type retryCommand struct {
	Key         *string `arg:"" optional:"" help:"The order's key."`
	All         bool    `xor:"many" help:"Retry every parked order, but for those whose timers were born overdue."`
	BornOverdue bool    `xor:"many" help:"Close every order that is parked because its deadline was long past when its timer was made."`
	jsonFlag
}

func (retryCommand) Help() string {
	return "First fix the cause, which show gives. It exits with 3 if the key has no timer, and 4 if the order is not parked."
}

func (c retryCommand) Validate() error {
	if (c.All || c.BornOverdue) == (c.Key != nil) {
		return errors.New("give either a key or --all or --born-overdue")
	}
	return nil
}

func (c retryCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		if c.Key != nil {
			order, err := o.Retry(ctx, *c.Key)
			return orderArgument{jsonFlag: c.jsonFlag}.printOrder(a, order, err)
		}
		retryMany := o.RetryAll
		if c.BornOverdue {
			retryMany = o.RetryBornOverdue
		}
		retried, err := retryMany(ctx)
		if err != nil {
			return fmt.Errorf("after %d were retried: %w", retried, err)
		}
		return a.answer(c.jsonFlag, map[string]int{"retried": retried}, func(w *tableWriter) { w.row(fmt.Sprint("Parked orders retried: ", retried)) })
	})
}

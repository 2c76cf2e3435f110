package cli

import (
	"context"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type listCommand struct {
	State  string `xor:"pick" placeholder:"STATE" help:"open (the default), overdue, put_off, waiting, closing, held, parked, paid, closed, ended or forgotten."`
	Prefix string `xor:"pick" placeholder:"TEXT" help:"The orders, in any state, whose keys begin so."`
	pageFlags
	jsonFlag
}

func (listCommand) Help() string {
	return "Open orders come in the order of their next look, and finished ones newest first."
}

func (c listCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		page, err := o.List(ctx, operator.Listing{State: c.State, Prefix: c.Prefix, Paging: operator.Paging(c.pageFlags)})
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, page, func(w *tableWriter) {
			if len(page.Orders) == 0 {
				w.row("No orders found.")
			} else {
				w.row("KEY", "STATE", "DEADLINE", "WHY")
			}
			for _, order := range page.Orders {
				w.row(order.Key, string(order.State), utcTime(order.Deadline), order.Why)
			}
			w.nextPage(page.Next)
		})
	})
}

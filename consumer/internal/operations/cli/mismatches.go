package cli

import (
	"context"
	"fmt"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type mismatchesCommand struct {
	pageFlags
	jsonFlag
}

func (mismatchesCommand) Help() string {
	return "A running consumer finds them. Most go by themselves once the order is mended; dismiss one that you have dealt with in another way."
}

func (c mismatchesCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		page, err := o.Mismatches(ctx, operator.Paging(c.pageFlags))
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, page, func(w *tableWriter) {
			if len(page.Mismatches) == 0 {
				w.row("No mismatch has been found.")
			} else {
				w.row("KEY", "SINCE", "MISMATCH", "REMEDY")
			}
			for _, mismatch := range page.Mismatches {
				w.row(mismatch.Key, utcTime(mismatch.Since), mismatch.Text, mismatch.Remedy)
			}
			w.nextPage(page.Next)
		})
	})
}

type dismissCommand struct{ orderArgument }

func (dismissCommand) Help() string {
	return "It changes neither the order nor its timer. It exits with 3 if the order has no mismatch."
}

func (c dismissCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		dismissed, err := o.Dismiss(ctx, c.Key)
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, map[string]int{"dismissed": dismissed}, func(w *tableWriter) {
			w.row(fmt.Sprint("Mismatches dismissed: ", dismissed))
		})
	})
}

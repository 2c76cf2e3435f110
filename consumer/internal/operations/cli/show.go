package cli

import (
	"context"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type showCommand struct{ orderArgument }

func (showCommand) Help() string { return "It exits with 3 if the key has no timer. Times are UTC." }

func (c showCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		story, err := o.Show(ctx, c.Key)
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, story, func(w *tableWriter) {
			w.order(story.Order)
			for _, mismatch := range story.Mismatches {
				w.row("Mismatch", mismatch.Text)
				w.row("Remedy", mismatch.Remedy)
			}
			w.row()
			for _, moment := range story.Timeline {
				w.row(utcTime(moment.At), moment.Text)
			}
			if len(story.Payments) > 0 {
				w.row()
				writePayments(w, story.Payments...)
			}
		})
	})
}

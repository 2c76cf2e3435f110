package cli

import (
	"cmp"
	"context"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

type paymentsCommands struct {
	Find    paymentsFindCommand    `cmd:"" help:"Find payments of any outcome by order key or payment id."`
	Keep    paymentsKeepCommand    `cmd:"" help:"Accept a payment that was to be refunded, or that needs a person."`
	Reject  paymentsRejectCommand  `cmd:"" help:"Make a payment a refund that is due."`
	Reverse paymentsReverseCommand `cmd:"" help:"Record that a payment has bounced, so that nothing is owed."`
}

// paymentArguments is the command line of a command on one payment.
type paymentArguments struct {
	orderArgument
	PaymentID string `arg:"" help:"The payment's id, as the list gives it."`
}

type paymentChange func(o *operator.Operator, ctx context.Context, key, paymentID string) (operator.Payment, error)

// change runs a command on the payment, and prints what it has made of it.
func (c paymentArguments) change(ctx context.Context, a *app, change paymentChange) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		payment, err := change(o, ctx, c.Key, c.PaymentID)
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, payment, func(w *tableWriter) { writePayments(w, payment) })
	})
}

func writePayments(w *tableWriter, payments ...operator.Payment) {
	w.row("KEY", "PAYMENT", "RECEIVED", "AMOUNT", "CHANNEL", "OUTCOME")
	for _, payment := range payments {
		w.row(payment.Key, payment.PaymentID, utcTime(payment.ReceivedAt), amountOf(payment), cmp.Or(payment.Channel, "-"), outcomeOf(payment))
	}
}

func outcomeOf(payment operator.Payment) string {
	outcome := string(payment.Outcome)
	switch {
	case payment.RefundDue:
		outcome = "refund due (" + payment.Reason + ")"
	case payment.Outcome == timers.Refund:
		outcome = "refund settled at " + utcTime(payment.SettledAt)
	case payment.Outcome == timers.Undecided && payment.Reason == timers.ReasonCancelled:
		outcome = "a refund once the cancel has closed the order"
	case payment.Partial:
		outcome += " as a part"
	}
	if payment.Mismatch != "" {
		outcome += "; " + timers.PaymentMismatch(payment.Mismatch).Explain()
	}
	return outcome
}

type paymentsFindCommand struct {
	Text string `arg:"" name:"key-or-id" help:"A whole order key or payment id. Put -- before one that starts with a dash."`
	jsonFlag
}

func (c paymentsFindCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		found, err := o.FindPayments(ctx, c.Text)
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, found, func(w *tableWriter) {
			if len(found.Payments) == 0 {
				w.row("No payment has this order key or id.")
				return
			}
			writePayments(w, found.Payments...)
		})
	})
}

type paymentsKeepCommand struct{ paymentArguments }

func (paymentsKeepCommand) Help() string {
	return "It does not touch the order. Mark that paid in the shop, and reserve its stock again if it was closed. It exits with 4 once the refund is settled."
}

func (c paymentsKeepCommand) Run(ctx context.Context, a *app) error {
	return c.change(ctx, a, (*operator.Operator).Keep)
}

type paymentsRejectCommand struct{ paymentArguments }

func (paymentsRejectCommand) Help() string {
	return "If the payment had won the order, its timer runs again, so make the order unpaid first. It exits with 3 if no such payment is recorded."
}

func (c paymentsRejectCommand) Run(ctx context.Context, a *app) error {
	return c.change(ctx, a, (*operator.Operator).RejectRecorded)
}

type paymentsReverseCommand struct{ paymentArguments }

func (paymentsReverseCommand) Help() string {
	return "Make the order unpaid first. Its timer runs again with its old deadline, so an overdue order closes at once."
}

func (c paymentsReverseCommand) Run(ctx context.Context, a *app) error {
	return c.change(ctx, a, (*operator.Operator).Reverse)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type refundsCommands struct {
	List   refundsListCommand   `cmd:"" default:"withargs" help:"List the payments that the shop owes back."`
	Settle refundsSettleCommand `cmd:"" help:"Record that a refund has been paid back."`
}

type refundsListCommand struct {
	Search string `help:"Only those whose order key or payment id begins so." placeholder:"TEXT"`
	CSV    bool   `name:"csv" help:"Print all pages as CSV, for a spreadsheet."`
	pageFlags
	jsonFlag
}

func (c refundsListCommand) Validate() error {
	if c.CSV && (c.JSON || c.Cursor != "") {
		return errors.New("--csv prints every page as CSV, so it does not go with --json or --cursor")
	}
	return nil
}

func (c refundsListCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		if c.CSV {
			file, err := o.RefundsCSV(ctx, c.Search)
			if err != nil {
				return err
			}
			_, err = a.Out.Write(file)
			return err
		}
		page, err := o.Refunds(ctx, c.Search, operator.Paging(c.pageFlags))
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, page, func(w *tableWriter) {
			switch {
			case len(page.Refunds) > 0:
				w.row("KEY", "PAYMENT", "REASON", "RECEIVED", "AMOUNT", "CHANNEL")
			case c.Search != "":
				w.row("No refund that is due matches. `ordertimeout payments find` also finds settled ones.")
			default:
				w.row("No refunds are due.")
			}
			for _, refund := range page.Refunds {
				w.row(refund.Key, refund.PaymentID, refund.Reason, utcTime(refund.ReceivedAt), amountOf(refund), cmp.Or(refund.Channel, "-"))
			}
			w.nextPage(page.Next)
		})
	})
}

func amountOf(payment operator.Payment) string {
	return cmp.Or(strings.TrimSpace(payment.Amount+" "+payment.Currency), "-")
}

type refundsSettleCommand struct{ paymentArguments }

func (refundsSettleCommand) Help() string {
	return "It moves no money: refund at the gateway first. Repeating it changes nothing, and says when it was settled. It exits with 3 if no such refund is recorded."
}

func (c refundsSettleCommand) Run(ctx context.Context, a *app) error {
	return a.operate(ctx, func(o *operator.Operator) error {
		settlement, err := o.Settle(ctx, c.Key, c.PaymentID)
		if err != nil {
			return err
		}
		result := " is settled."
		if settlement.AlreadySettled {
			result = " was already settled, at " + utcTime(settlement.SettledAt) + "."
		}
		return a.answer(c.jsonFlag, settlement, func(w *tableWriter) { w.row("The refund of " + forTerminal(c.PaymentID) + result) })
	})
}

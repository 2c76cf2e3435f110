package cli

import (
	"context"
	"fmt"

	"github.com/ordertimeout/ordertimeout/consumer/internal/adoption/audit"
	"github.com/ordertimeout/ordertimeout/consumer/internal/adoption/discovery"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/reconcile"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

type auditCommand struct {
	Grace spanFlag `default:"0s" placeholder:"1m" help:"Pass over payments and deadlines that are more recent than this."`
	limitFlag
	jsonFlag
}

func (auditCommand) Help() string {
	return "It makes the comparison that a running consumer makes, once and over every order, and needs no consumer. It only reads, and exits with 5 if it finds anything."
}

func (c auditCommand) Run(ctx context.Context, a *app) error {
	return a.forEachTable(ctx, c.jsonFlag, func(bound boundRecipe) error { return c.audit(ctx, a, bound.shop) })
}

func (c auditCommand) audit(ctx context.Context, a *app, shop discovery.Shop) error {
	rules := reconcile.Rules{Grace: *c.Grace.value, TakeOverFrom: shop.TakeOverFrom}
	report, err := audit.Audit{Store: shop.Store(), Orders: shop.Orders, Rules: rules, Limit: c.Limit}.Run(ctx)
	if err != nil {
		return err
	}
	err = a.answer(c.jsonFlag, report, func(w *tableWriter) { w.audit(shop.Scope, report) })
	if err == nil && report.Count() > 0 {
		return needsAttention("findings: %d", report.Count())
	}
	return err
}

func (w *tableWriter) audit(scope string, report *audit.Report) {
	w.findings(scope, "Closed, then revived by the shop", "closed", report.Revived)
	w.findings(scope, timers.PaidButUnpaid.Title(), "paid", report.PaidUnpaid)
	w.findings(scope, timers.EndedButUnpaid.Title(), "due", report.EndedUnpaid)
	w.findings(scope, "Payments that need a person", "since", report.Payments)
	if report.NoTimer == nil {
		w.row("Overdue with no timer: not looked for, as the recipe has no order.deadline")
	} else {
		w.findings(scope, timers.OverdueWithoutTimer.Title(), "due", *report.NoTimer)
	}
	for _, other := range report.Unserved {
		w.row("Also, " + timers.UnservedScope(other).String() + ".")
		fmt.Fprintf(w, "  %s\n", timers.UnservedRemedy)
	}
}

func (w *tableWriter) findings(scope, title, when string, found audit.Findings) {
	w.row(fmt.Sprintf("%s: %d", title, found.Count))
	for _, finding := range found.Orders {
		w.row("", finding.Key, when+" "+utcTime(finding.At), finding.State, finding.PaymentID)
	}
	if more := found.Count - len(found.Orders); more > 0 {
		fmt.Fprintf(w, "  and %d more; see --limit\n", more)
	}
	for _, kind := range found.Kinds {
		remedy := operator.WithScope(kind.Remedy(), scope)
		if kind.Title() == title {
			fmt.Fprintf(w, "  %s\n", remedy)
		} else {
			fmt.Fprintf(w, "  %s: %s\n", kind.Title(), remedy)
		}
	}
	if found.Count > 0 {
		w.row()
	}
}

package cli

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/ordertimeout/ordertimeout/consumer/internal/adoption/shadow"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/api"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/server"
	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// runShadow builds no consumer and no producer, so nothing is there that could close, call or publish.
func (a *app) runShadow(ctx context.Context, recipes []boundRecipe) error {
	listener, err := a.listen()
	if err != nil {
		return err
	}
	watchers := make([]*shadow.Watcher, len(recipes))
	for i, bound := range recipes {
		if err := bound.checkOrderTable(ctx); err != nil {
			return bound.named(err)
		}
		if watchers[i], err = shadow.New(ctx, bound.shop, bound.log); err != nil {
			return bound.named(err)
		}
	}
	scopes := make([]server.Scope, len(watchers))
	for i, watcher := range watchers {
		scopes[i] = server.Scope{Name: recipes[i].shop.Scope, Ready: watcher.Ready}
	}
	a.log.Info("listening", "address", listener.Addr().String())
	off := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "This process is in shadow mode, which has no API or dashboard. Run: ordertimeout shadow-report", http.StatusServiceUnavailable)
	})
	group, ctx := errgroup.WithContext(ctx)
	for _, watcher := range watchers {
		group.Go(func() error { return watcher.Run(ctx) })
	}
	group.Go(func() error {
		return server.Serve(ctx, listener, server.Config{
			Scopes: scopes, Trusted: api.Token(a.APIToken).Admits, Metrics: promhttp.Handler(), API: off, Dashboard: off, Log: a.log,
		})
	})
	return group.Wait()
}

type shadowReportCommand struct {
	limitFlag
	jsonFlag
}

func (shadowReportCommand) Help() string {
	return "Shadow mode is `run` with ORDERTIMEOUT_SHADOW=true."
}

func (c shadowReportCommand) Run(ctx context.Context, a *app) error {
	each, err := a.EachRecipe()
	if err != nil {
		return err
	}
	db, err := a.openMigrated(ctx, settings.ForCommand)
	if err != nil {
		return err
	}
	for _, one := range each {
		scope, err := one.ServedScope()
		if err != nil {
			return err
		}
		report, err := shadow.Read(ctx, timers.Store{Conn: dbconn.Of(db), Scope: scope}, c.Limit)
		if err != nil {
			return err
		}
		a.heading(c.jsonFlag, len(each), scope)
		if err := a.answer(c.jsonFlag, report, func(w *tableWriter) { drawShadow(w, report) }); err != nil {
			return err
		}
	}
	return nil
}

var shadowWords = map[timers.ShadowOutcome]string{
	timers.ShadowUnpaid:  "still unpaid",
	timers.ShadowPaid:    "paid",
	timers.ShadowClosed:  "closed by the shop",
	timers.ShadowChanged: "given another status",
	timers.ShadowDeleted: "deleted",
	timers.ShadowSpared:  "forgotten, or without a deadline",
}

func drawShadow(w *tableWriter, report shadow.Report) {
	groups := func(title string, groups []timers.ShadowGroup) {
		total := 0
		for _, group := range groups {
			total += group.Orders
		}
		w.row(fmt.Sprintf("%s: %d", title, total))
		for _, group := range groups {
			var later string
			if group.LongestSeconds > 0 {
				later = fmt.Sprintf("%.0f s later on average, at most %.0f s", group.MeanSeconds, group.LongestSeconds)
			}
			w.row("", strconv.Itoa(group.Orders), shadowWords[group.Outcome], group.State, later)
		}
	}
	groups("Would have closed", report.WouldHaveClosed)
	groups("Not unpaid at their deadline", report.InTime)
	w.row(fmt.Sprintf("Not yet due, or on hold: %d", report.Waiting))
	if len(report.Orders) > 0 {
		w.row()
		w.row("KEY", "WOULD HAVE CLOSED", "THEN", "SEEN AT", "STATE")
	}
	for _, order := range report.Orders {
		w.row(order.Key, utcTime(order.WouldCloseAt), shadowWords[order.Outcome], utcTime(order.OutcomeAt), order.State)
	}
}

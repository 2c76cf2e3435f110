package cli

import (
	"context"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type pauseCommand struct{ jsonFlag }

func (pauseCommand) Help() string {
	return "Use it while the payment gateway is down, so that buyers keep their orders. Batches under way finish. The pause outlasts restarts. " +
		"With a folder of recipes it pauses every scope, unless you give --scope."
}

func (c pauseCommand) Run(ctx context.Context, a *app) error {
	return a.setPaused(ctx, c.jsonFlag, true, "Closing is paused on all replicas, until `ordertimeout resume`.")
}

type resumeCommand struct{ jsonFlag }

func (c resumeCommand) Run(ctx context.Context, a *app) error {
	return a.setPaused(ctx, c.jsonFlag, false, "Closing has resumed.")
}

func (a *app) setPaused(ctx context.Context, flag jsonFlag, paused bool, done string) error {
	return a.operateOnAll(ctx, func(all operator.Scopes) error {
		if err := all.SetPaused(ctx, paused); err != nil {
			return err
		}
		if hint := a.wrongScopeHint(ctx, all[0]); hint != "" {
			return needsAttention("no running consumer is affected. %s", hint)
		}
		if len(all) == 1 {
			done = operator.WithScope(done, all[0].Scope())
		}
		return a.answer(flag, map[string]bool{"paused": paused}, func(w *tableWriter) { w.row(done) })
	})
}

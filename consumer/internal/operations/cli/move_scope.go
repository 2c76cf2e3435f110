package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

type moveScopeCommand struct {
	Yes bool `short:"y" help:"Move it without asking."`
}

func (moveScopeCommand) Help() string {
	return "Use it after renaming the order table or its key column. The scope's timers keep their keys, so each key must name the same order as before. Stop the scope's consumers first."
}

func (c moveScopeCommand) Run(ctx context.Context, a *app) error {
	db, err := a.openMigrated(ctx, settings.ForCommand)
	if err != nil {
		return err
	}
	bound, err := a.bind(ctx, db)
	if err != nil {
		return err
	}
	shop := bound.shop
	store := shop.Store()
	table := ordertable.Identity(sqlshop.Of(bound.closing).Orders())
	if err := store.CheckOrderTable(ctx, table); !errors.Is(err, timers.ErrScopeTaken) {
		if err == nil {
			fmt.Fprintf(a.Out, "The scope %q belongs to no other table than %s. Nothing was changed.\n", shop.Scope, table)
		}
		return err
	}
	owner, err := store.OrderTable(ctx)
	if err != nil {
		return err
	}
	running, err := store.Consumers(ctx)
	if err != nil {
		return err
	}
	if len(running) > 0 {
		return fmt.Errorf("a consumer on %s still serves the scope for %s; stop it first", forTerminal(running[0].Host), owner)
	}
	question := fmt.Sprintf("The timers of the scope %q are for %s. Do their keys name the same orders in %s?", shop.Scope, owner, table)
	if !c.Yes && !a.confirm(ctx, question) {
		return needsAttention("the scope was not moved from %s; if each key names the same order in %s, run move-scope --yes", owner, table)
	}
	if err := store.MoveScope(ctx, table); err != nil {
		return err
	}
	fmt.Fprintf(a.Out, "The scope %q now belongs to %s.\n", shop.Scope, table)
	return nil
}

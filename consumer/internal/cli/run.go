package cli

import (
	"context"

	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/sync/errgroup"

	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
)

type runCommand struct{}

func (runCommand) Run(ctx context.Context, a *app) error {
	err := a.run(ctx)
	if ctx.Err() != nil {
		// A signal during start-up is as clean an end as any.
		a.log.Info("stopped")
		return nil
	}
	return err
}

func (a *app) run(ctx context.Context) error {
	// The Redis client writes plain text to stderr; its errors are logged where they are met.
	logging.Disable()
	if unknown := settings.Unknown(); len(unknown) > 0 {
		a.log.Warn("these variables are not settings and are ignored", "variables", unknown)
	}
	scope, err := a.ServedScope()
	if err != nil {
		return err
	}
	db, err := a.openMigrated(ctx, settings.ForService)
	if err != nil {
		return err
	}
	closing, err := a.bindRecipe(ctx, db)
	if err != nil {
		return err
	}
	service, err := a.newService(db, scope, closing)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return service.run(ctx) })
	return group.Wait()
}

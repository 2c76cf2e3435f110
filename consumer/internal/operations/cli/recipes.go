package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/adoption/discovery"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

var errNoOrderTable = errors.New("the recipe has no order.table, so the shop's orders cannot be read")

// boundRecipe is one recipe, bound to the database. Its app has the settings and the log for that recipe alone.
type boundRecipe struct {
	*app
	shop    discovery.Shop
	closing *recipe.Shop
}

// bindEach connects to a migrated database, and binds every recipe that is served.
func (a *app) bindEach(ctx context.Context, use settings.Use) ([]boundRecipe, error) {
	each, err := a.EachRecipe()
	if err != nil {
		return nil, err
	}
	// A fault in the settings is reported even if the database is down.
	if _, err := each[0].ServedScope(); err != nil {
		return nil, err
	}
	db, err := a.openMigrated(ctx, use)
	if err != nil {
		return nil, err
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	// No scope uses more than the pool of one, so one that is stuck leaves the others theirs. They are opened only when needed.
	pool.SetMaxOpenConns(pool.Stats().MaxOpenConnections * len(each))

	recipes := make([]boundRecipe, len(each))
	for i, one := range each {
		own := &app{Terminal: a.Terminal, Settings: one, log: a.log}
		if len(each) > 1 {
			own.log = a.log.With("recipe", string(one.Recipe))
		}
		if recipes[i], err = own.bind(ctx, db); err != nil {
			return nil, err
		}
	}
	return recipes, nil
}

func (a *app) bind(ctx context.Context, db *gorm.DB) (_ boundRecipe, err error) {
	bound := boundRecipe{app: a}
	defaults, err := a.TimerDefaults()
	if err != nil {
		return bound, err
	}
	bound.shop = discovery.Shop{DB: db, RemindBefore: defaults.RemindBefore, TakeOverFrom: a.TakeOverFrom.Value}
	if bound.shop.Scope, err = a.ServedScope(); err != nil {
		return bound, err
	}
	if bound.closing, err = a.bindRecipe(ctx, db); err != nil {
		return bound, err
	}
	if inner := sqlshop.Of(bound.closing); inner.HasTable() {
		bound.shop.Orders = ordertable.New(dbconn.Of(db), inner.Orders())
	}
	return bound, nil
}

// named says which file of a folder an error is about.
func (b boundRecipe) named(err error) error {
	if err == nil || !b.InFolder() {
		return err
	}
	return fmt.Errorf("%s: %w", b.Recipe, settings.Named(err))
}

// checkOrderTable refuses a recipe that has no table, or whose scope belongs to another.
func (b boundRecipe) checkOrderTable(ctx context.Context) error {
	if b.shop.Orders == nil {
		return errNoOrderTable
	}
	return b.shop.Store().CheckOrderTable(ctx, b.shop.Orders.Identity())
}

// checkNotRenamed stops a scope that is new from making timers for orders whose timers lie unserved under another name.
// The new timers would know nothing of a longer time to pay, a forgotten order or a part payment.
func (b boundRecipe) checkNotRenamed(ctx context.Context) error {
	store := b.shop.Store()
	owner, err := store.OrderTable(ctx)
	if err != nil || owner.Name != "" || !b.shop.Orders.IsAboutPayment() {
		return err
	}
	unserved, err := store.UnservedScopes(ctx)
	if err != nil {
		return err
	}
	for _, other := range unserved {
		table, err := timers.Store{Conn: store.Conn, Scope: other.Scope}.OrderTable(ctx)
		if err != nil {
			return err
		}
		if table.Is(b.shop.Orders.Identity()) && !b.FolderServes(other.Scope) {
			return fmt.Errorf("the scope %q has open timers for %s and no consumer; a scope cannot be renamed, so keep that name in the recipe, "+
				"or start its consumer first if this recipe is for other orders", other.Scope, table)
		}
	}
	return nil
}

func (b boundRecipe) newDiscoverer(ctx context.Context) (*discovery.Discoverer, error) {
	if err := b.checkOrderTable(ctx); err != nil {
		return nil, err
	}
	if err := b.checkNotRenamed(ctx); err != nil {
		return nil, err
	}
	discoverer := &discovery.Discoverer{Shop: b.shop, Log: b.log}
	if err := discoverer.Begin(ctx); err != nil {
		return nil, &settings.Error{Variable: "DISCOVER", Err: err}
	}
	return discoverer, nil
}

// withTables leaves out the recipes that run on timers alone, unless all do.
func withTables(recipes []boundRecipe) []boundRecipe {
	readable := slices.DeleteFunc(slices.Clone(recipes), func(b boundRecipe) bool { return b.shop.Orders == nil })
	if len(readable) == 0 {
		return recipes
	}
	return readable
}

// forEachTable runs a command for each recipe that has an order table, under a heading if there are several.
// It goes on after a recipe that needs attention, and stops at a failure.
func (a *app) forEachTable(ctx context.Context, flag jsonFlag, command func(boundRecipe) error) error {
	recipes, err := a.bindEach(ctx, settings.ForCommand)
	if err != nil {
		return err
	}
	var attention []error
	for _, bound := range withTables(recipes) {
		a.heading(flag, len(recipes), bound.shop.Scope)
		err := bound.checkOrderTable(ctx)
		if err == nil {
			err = command(bound)
		}
		if _, onlyAttention := errors.AsType[exitError](err); err != nil && !onlyAttention {
			return bound.named(err)
		}
		attention = append(attention, bound.named(err))
	}
	return errors.Join(attention...)
}

// heading parts the output for one scope from the next. JSON needs none, as each object names its scope.
func (a *app) heading(flag jsonFlag, scopes int, scope string) {
	if scopes > 1 && !flag.JSON {
		fmt.Fprintf(a.Out, "== scope %q\n", scope)
	}
}

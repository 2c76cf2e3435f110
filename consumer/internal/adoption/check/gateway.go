package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/gateway/alipay"
	"github.com/ordertimeout/ordertimeout/consumer/gateway/stripe"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/tradeproof"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
)

// checkGateways proves each provider's keys with a query that changes nothing.
// It leaves the shop's own hook alone, because the hook's only call closes a trade.
func (c *checker) checkGateways(ctx context.Context, db *gorm.DB) {
	// An adapter that cannot be made is among the settings' problems.
	adapters, _ := c.Adapters()
	for _, name := range slices.Sorted(maps.Keys(adapters)) {
		call, cancel := context.WithTimeout(ctx, answerTimeout)
		err := adapters[name].CheckKeys(call)
		cancel()
		switch {
		case err == nil:
			c.ok(name, "it accepts the keys; at most %d trades a second will be closed there", adapters[name].Rate(name).PerSecond)
		case errors.Is(err, alipay.ErrUnsigned):
			c.note(name, strings.TrimPrefix(err.Error(), name+": "), "cancel a test order that has a trade, and see that it closes")
		default:
			c.problem(name, strings.TrimPrefix(err.Error(), name+": "), "check the ORDERTIMEOUT_"+strings.ToUpper(name)+"_ settings; see docs/gateways.md")
		}
	}
	loaded, err := c.LoadRecipe()
	if err != nil || len(adapters) == 0 {
		return
	}
	if adapters[stripe.Name] != nil && loaded.Trade.Reference == "" {
		c.problem("trade.reference", "Stripe knows an order only by its own id, and the recipe does not say where that is",
			`add a [trade] table with reference = "the column of the cs_ or pi_ id"`)
	}
	if (len(adapters) > 1 || c.GatewayURL != "") && loaded.Trade.Provider == "" {
		c.note("trade.provider", "the recipe names no provider, so every gateway is asked about every order", "add it if an order's row says where the buyer went to pay")
	}
	if db != nil && loaded.Order.Action == "" {
		c.checkReferences(ctx, db, loaded, slices.Sorted(maps.Keys(adapters)))
	}
}

// checkReferences asks each provider about orders that the shop knows to be paid.
func (c *checker) checkReferences(ctx context.Context, db *gorm.DB, loaded *recipe.Recipe, providers []string) {
	// What is wrong with the recipe or the settings is reported elsewhere.
	bound, err := loaded.Bind(ctx, db)
	if err != nil {
		return
	}
	scope, _ := c.ServedScope()
	gateway, _ := c.NewGateway()
	finder, canFind := gateway.(tradeproof.Finder)
	if !canFind {
		return
	}
	if loaded.Trade.Provider == "" {
		providers = []string{""}
	}
	prover := tradeproof.Prover{DB: db, Scope: scope, Shop: bound, Finder: finder, Log: quiet}
	for _, provider := range providers {
		if !finder.FindsTrades(provider) {
			continue
		}
		step := cmp.Or(provider, "gateway")
		call, cancel := context.WithTimeout(ctx, answerTimeout)
		knownKey, err := prover.Prove(call, provider)
		cancel()
		switch {
		case errors.Is(err, tradeproof.ErrUnknown):
			c.problem(step, err.Error(), "correct the recipe's [trade] table or the keys; until then its orders stay open")
		case err != nil:
			c.note(step, "the reference was not tried: "+err.Error(), "run check again once all else works")
		case knownKey == "":
			c.note(step, "too few paid orders were found to try the reference", "pay for an order, make sure that the recipe has order.paid, and run check again")
		default:
			c.ok(step, "it knows the paid order %q by its reference", knownKey)
		}
	}
}

package gateway

import (
	"context"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

// finder is a gateway that can look for a trade without changing it. A consumer
// tries paid orders there before it believes that an unpaid one has no trade.
type finder interface {
	FindsTrades(provider string) bool
	HasTrade(ctx context.Context, request shop.TradeRequest) (bool, error)
}

func findsTrades(gateway shop.Gateway, provider string) bool {
	able, ok := gateway.(finder)
	return ok && able.FindsTrades(provider)
}

func hasTrade(ctx context.Context, gateway shop.Gateway, request shop.TradeRequest) (bool, error) {
	if able, ok := gateway.(finder); ok {
		return able.HasTrade(ctx, request)
	}
	return false, nil
}

// FindsTrades reports whether [Chooser.HasTrade] can ask every gateway that could have the provider's trades.
func (c *Chooser) FindsTrades(provider string) bool {
	names := c.choose(provider)
	for _, name := range names {
		if !findsTrades(c.gateways[name], provider) {
			return false
		}
	}
	return len(names) > 0
}

// HasTrade reports whether any gateway that can be asked knows the order's trade. It changes nothing.
func (c *Chooser) HasTrade(ctx context.Context, request shop.TradeRequest) (bool, error) {
	for _, name := range c.choose(request.Provider) {
		if known, err := hasTrade(ctx, c.gateways[name], request); known || err != nil {
			return known, err
		}
	}
	return false, nil
}

func (l limited) FindsTrades(provider string) bool { return findsTrades(l.Gateway, provider) }

func (l limited) HasTrade(ctx context.Context, request shop.TradeRequest) (bool, error) {
	return hasTrade(ctx, l.Gateway, request)
}

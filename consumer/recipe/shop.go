package recipe

import (
	"context"
	"encoding/json"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

// Shop is a recipe that is bound to a database. It implements shop.Shop and
// its optional interfaces, and is safe for use by several goroutines.
type Shop struct{ handle }

type handle = sqlshop.Handle

// Lock locks the rows of these orders without waiting, and returns the status of each.
func (s *Shop) Lock(ctx context.Context, tx *gorm.DB, keys []string) (map[string]shop.Status, error) {
	return sqlshop.Of(s).Lock(ctx, tx, keys)
}

// Close closes the batch's orders and runs the release steps, in the batch's
// transaction. An order whose row is busy, or that a step cannot release,
// leaves the batch untouched.
func (s *Shop) Close(ctx context.Context, batch *shop.Batch) error {
	return sqlshop.Of(s).Close(ctx, batch)
}

// Describe implements shop.Describer, with order.event.
func (s *Shop) Describe(ctx context.Context, tx *gorm.DB, keys []string) (map[string]json.RawMessage, error) {
	return sqlshop.Of(s).Describe(ctx, tx, keys)
}

// Deadlines implements shop.DeadlineReader, with order.deadline.
func (s *Shop) Deadlines(ctx context.Context, tx *gorm.DB, keys []string) (map[string]time.Time, error) {
	return sqlshop.Of(s).Deadlines(ctx, tx, keys)
}

// Trades implements shop.TradeReader, with the recipe's [trade] table.
func (s *Shop) Trades(ctx context.Context, tx *gorm.DB, keys []string) (map[string]shop.OrderTrade, error) {
	return sqlshop.Of(s).Trades(ctx, tx, keys)
}

// TellsPaid reports whether the recipe has order.paid.
func (s *Shop) TellsPaid() bool { return sqlshop.Of(s).TellsPaid() }

// BatchLimit implements shop.Limiter. It is 1 if the recipe says batch = false,
// and may be small if the recipe's orders must close strictly one after another.
func (s *Shop) BatchLimit() int {
	if bound := sqlshop.Of(s); bound != nil {
		return bound.BatchLimit()
	}
	return 0
}

// Action is the recipe's order.action. It is empty for a timeout that is about payment.
func (s *Shop) Action() string {
	if bound := sqlshop.Of(s); bound != nil {
		return bound.Action()
	}
	return ""
}

// Scope is the scope that the recipe serves.
func (s *Shop) Scope() string {
	if bound := sqlshop.Of(s); bound != nil {
		return bound.Scope()
	}
	return ""
}

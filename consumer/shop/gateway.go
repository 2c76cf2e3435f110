package shop

import (
	"context"
	"encoding/json"
	"time"

	"gorm.io/gorm"
)

// Gateway is the shop's payment provider.
type Gateway interface {
	// CloseTrade makes sure that the order can no longer be paid there, or says
	// why that cannot be. It is called outside any transaction, before the order
	// is closed, and again after an error or any answer but TradeClosed, so
	// closing a trade that is already closed must succeed.
	CloseTrade(ctx context.Context, key string) (Trade, error)
}

// RequestGateway is a Gateway that needs to know more than the order's key.
type RequestGateway interface {
	Gateway
	// CloseTradeFor is called in place of CloseTrade, under the same rules.
	CloseTradeFor(ctx context.Context, request TradeRequest) (Trade, error)
}

// CloseTrade asks a gateway to close a trade, and gives it the whole request if it can take that.
func CloseTrade(ctx context.Context, gateway Gateway, request TradeRequest) (Trade, error) {
	if full, ok := gateway.(RequestGateway); ok {
		return full.CloseTradeFor(ctx, request)
	}
	return gateway.CloseTrade(ctx, request.Key)
}

// TradeRequest describes the order whose trade is to be closed.
type TradeRequest struct {
	Key      string    `json:"key"`
	Scope    string    `json:"scope,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Reason says why the order is being closed, in the words of its order.closed event.
	Reason string `json:"reason,omitempty"`
	// Order is the JSON object from a Shop that is a [Describer].
	Order json.RawMessage `json:"order,omitempty"`
	// Provider and Reference come from a Shop that is a [TradeReader].
	Provider  string `json:"provider,omitempty"`
	Reference string `json:"trade,omitempty"`
}

// Trade is the gateway's answer.
type Trade struct {
	Result TradeResult `json:"result"`
	// PaymentID goes with TradePaid. It is the id that the shop's callback gives to Pay.
	PaymentID string `json:"payment_id,omitempty"`
}

// TradeResult is the state of a trade at the gateway.
type TradeResult string

// The results. Only TradeClosed lets the order close.
const (
	TradeClosed  TradeResult = "closed"
	TradePending TradeResult = "pending"
	TradePaid    TradeResult = "paid"
)

// TradeReader is a Shop whose rows say where an order is being paid. It is asked only if there
// is a gateway: about locked orders that are to close, and now and then about paid ones.
type TradeReader interface {
	// Trades returns what each order's row says about its trade. For an order
	// that is left out, the gateway is called with no provider and no reference.
	Trades(ctx context.Context, tx *gorm.DB, keys []string) (map[string]OrderTrade, error)
}

// OrderTrade is what an order's row says about its trade.
type OrderTrade struct {
	// Provider chooses among several gateways, such as "stripe" or "alipay".
	Provider string
	// Reference is the name of the trade at the provider. If it is empty, the order's key is that name.
	Reference string
	// NeverOpened says that the buyer never began to pay. The order then closes without a call to the gateway.
	NeverOpened bool
}

// RatedGateway is a Gateway that must not be called too often, because the
// shop's live payments count against the same limit at the provider.
type RatedGateway interface {
	Gateway
	// Rate returns the rate for orders that have this provider, which may be empty.
	Rate(provider string) Rate
}

// Rate limits the calls to a gateway.
type Rate struct {
	// Name says whose limit this is, in at most 32 ASCII characters. All calls
	// under one name count together, on all replicas, and they pause together.
	Name string
	// PerSecond is the most trades that are closed in a second. Zero means no limit.
	PerSecond int
}

// RetryAfterError says that the other side wants fewer requests, as HTTP status
// 429 does. When a gateway or an event handler returns it, further calls to the
// same place wait, and the refused call does not count as a failure.
type RetryAfterError struct {
	// After is how long to wait.
	After time.Duration
}

func (e *RetryAfterError) Error() string {
	return "too many requests; the next may follow in " + e.After.String()
}

package shop

import "context"

// Gateway is the shop's payment provider.
type Gateway interface {
	// CloseTrade makes sure that the order can no longer be paid there, or says
	// why that cannot be. It is called outside any transaction, before the order
	// is closed, and again after an error or any answer but TradeClosed, so
	// closing a trade that is already closed must succeed.
	CloseTrade(ctx context.Context, key string) (Trade, error)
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

package shop_test

import (
	"context"
	"fmt"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

// provider stands for a client of the shop's payment provider, which knows the payment of each paid order.
type provider map[string]string

func (p provider) CloseTrade(_ context.Context, key string) (shop.Trade, error) {
	if paymentID, paid := p[key]; paid {
		return shop.Trade{Result: shop.TradePaid, PaymentID: paymentID}, nil
	}
	return shop.Trade{Result: shop.TradeClosed}, nil
}

// A gateway has one method.
func ExampleCloseTrade() {
	gateway := provider{"A1002": "pi_1"}
	for _, key := range []string{"A1001", "A1002"} {
		trade, err := shop.CloseTrade(context.Background(), gateway, shop.TradeRequest{Key: key})
		fmt.Printf("%s %s %q %v\n", key, trade.Result, trade.PaymentID, err)
	}
	// Output:
	// A1001 closed "" <nil>
	// A1002 paid "pi_1" <nil>
}

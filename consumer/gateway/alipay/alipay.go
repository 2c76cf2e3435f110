// Package alipay closes trades at Alipay, through version 3 of its API.
//
// An order's reference, or else its key, is the trade's out_trade_no. The
// payment id is always Alipay's trade_no, so give that to Pay in your callback.
//
// Alipay knows a trade only once the buyer has scanned or confirmed it. An order
// with no trade is closed, though its link can still be paid until the time_expire
// that you gave Alipay. Set that to the order's deadline. A later payment is a refund.
//
// This package has not met the live service.
package alipay

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ordertimeout/ordertimeout/consumer/gateway"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

const (
	closePath     = "/v3/alipay/trade/close"
	queryPath     = "/v3/alipay/trade/query"
	noSuchTrade   = "ACQ.TRADE_NOT_EXIST"
	longestNumber = 64
)

var (
	_ shop.RequestGateway = (*Gateway)(nil)
	_ shop.RatedGateway   = (*Gateway)(nil)
)

// Rate implements [shop.RatedGateway].
func (g *Gateway) Rate(string) shop.Rate { return g.rate }

// CloseTrade is [Gateway.CloseTradeFor] with only the order's key.
func (g *Gateway) CloseTrade(ctx context.Context, key string) (shop.Trade, error) {
	return g.CloseTradeFor(ctx, shop.TradeRequest{Key: key})
}

// CloseTradeFor closes the trade, and queries it if Alipay does not. In the
// other order, the buyer could pay between the two calls.
func (g *Gateway) CloseTradeFor(ctx context.Context, request shop.TradeRequest) (shop.Trade, error) {
	number := cmp.Or(request.Reference, request.Key)
	if !isTradeNumber(number) {
		return shop.Trade{}, fmt.Errorf("alipay: %.70q is not an out_trade_no of 1 to 64 characters; %w", number, gateway.ErrReference)
	}
	closed, closeErr := g.call(ctx, closePath, number)
	if closeErr == nil && (closed.Code == "" || closed.Code == noSuchTrade) {
		return shop.Trade{Result: shop.TradeClosed}, nil
	}
	if _, tooMany := errors.AsType[*shop.RetryAfterError](closeErr); tooMany {
		return shop.Trade{}, closeErr
	}
	queried, err := g.call(ctx, queryPath, number)
	if err != nil {
		return shop.Trade{}, err
	}
	trade, err := queried.trade()
	// The codes about the trade itself begin with ACQ. After any other failure, such as
	// a missing permission, "pending" would hide the reason why the trade is still open.
	if trade.Result == shop.TradePending && !strings.HasPrefix(closed.Code, "ACQ.") {
		return shop.Trade{}, cmp.Or(closeErr, closed.refusal())
	}
	return trade, err
}

func isTradeNumber(number string) bool {
	return number != "" && len(number) <= longestNumber && utf8.ValidString(number)
}

// FindsTrades is always true. It tells a consumer that it may call [Gateway.HasTrade].
func (g *Gateway) FindsTrades(string) bool { return true }

// HasTrade reports whether Alipay knows the order's trade. It changes nothing.
func (g *Gateway) HasTrade(ctx context.Context, request shop.TradeRequest) (bool, error) {
	number := cmp.Or(request.Reference, request.Key)
	if !isTradeNumber(number) {
		return false, nil
	}
	queried, err := g.call(ctx, queryPath, number)
	switch {
	case err != nil || queried.Code == noSuchTrade:
		return false, err
	case queried.Code != "":
		return false, queried.refusal()
	default:
		return true, nil
	}
}

// CheckKeys proves the keys by a query for a trade that cannot exist. It changes nothing at Alipay.
func (g *Gateway) CheckKeys(ctx context.Context) error {
	queried, err := g.call(ctx, queryPath, "ordertimeout_check_"+rand.Text())
	switch {
	case err != nil:
		return err
	case queried.Code != "" && queried.Code != noSuchTrade:
		return queried.refusal()
	case !queried.isSigned:
		return ErrUnsigned
	default:
		return nil
	}
}

// ErrUnsigned is the result of [Gateway.CheckKeys] when only the private key could be proved.
var ErrUnsigned = errors.New("alipay: it accepts the private key, but did not sign its answer, so its public key is not proved")

func (a answer) trade() (shop.Trade, error) {
	switch {
	case a.Code == noSuchTrade:
		return shop.Trade{Result: shop.TradeClosed}, nil
	case a.Code != "":
		return shop.Trade{}, a.refusal()
	}
	switch a.TradeStatus {
	case "TRADE_CLOSED":
		return shop.Trade{Result: shop.TradeClosed}, nil
	case "WAIT_BUYER_PAY":
		return shop.Trade{Result: shop.TradePending}, nil
	case "TRADE_SUCCESS", "TRADE_FINISHED":
		if a.TradeNo == "" {
			return shop.Trade{}, errors.New("alipay: the trade is paid, but the answer has no trade_no")
		}
		return shop.Trade{Result: shop.TradePaid, PaymentID: a.TradeNo}, nil
	default:
		return shop.Trade{}, fmt.Errorf("alipay: the trade has the unknown status %.40q", a.TradeStatus)
	}
}

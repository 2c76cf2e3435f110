// Package wechatpay closes trades at WeChat Pay, through version 3 of its API.
// It is for a merchant's own account in mainland China, not for service providers or combined orders.
//
// An order's reference, or else its key, is the trade's out_trade_no. The payment
// id is always WeChat Pay's transaction_id, so give that to Pay in your callback.
// An order for which WeChat Pay has no trade is closed.
//
// This package has not met the live service.
package wechatpay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/ordertimeout/ordertimeout/consumer/gateway"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

const noSuchTrade = "ORDER_NOT_EXIST"

var tradeNumber = regexp.MustCompile(`^[0-9A-Za-z_|*-]{6,32}$`)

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

// CloseTradeFor closes the trade, and queries it if WeChat Pay does not. In the
// other order, the buyer could pay between the two calls.
func (g *Gateway) CloseTradeFor(ctx context.Context, request shop.TradeRequest) (shop.Trade, error) {
	number := cmp.Or(request.Reference, request.Key)
	if !tradeNumber.MatchString(number) {
		return shop.Trade{}, fmt.Errorf("wechat: %.40q is not an out_trade_no of 6 to 32 letters, digits or _-|*; %w", number, gateway.ErrReference)
	}
	closed, closeErr := g.call(ctx, http.MethodPost, pathOf(number)+"/close", `{"mchid":"`+g.merchantID+`"}`)
	if closeErr == nil && (closed.status == http.StatusNoContent || closed.Code == noSuchTrade) {
		return shop.Trade{Result: shop.TradeClosed}, nil
	}
	if _, tooMany := errors.AsType[*shop.RetryAfterError](closeErr); tooMany {
		return shop.Trade{}, closeErr
	}
	queried, err := g.query(ctx, number)
	if err != nil {
		return shop.Trade{}, err
	}
	trade, err := queried.trade(number)
	// If the close never got as far as the trade, "pending" would hide the reason why it is still open.
	if trade.Result == shop.TradePending && (closeErr != nil || closed.Code == "NO_AUTH" || closed.Code == "SIGN_ERROR") {
		return shop.Trade{}, cmp.Or(closeErr, closed.refusal())
	}
	return trade, err
}

func pathOf(number string) string {
	return "/v3/pay/transactions/out-trade-no/" + url.PathEscape(number)
}

func (g *Gateway) query(ctx context.Context, number string) (answer, error) {
	return g.call(ctx, http.MethodGet, pathOf(number)+"?mchid="+g.merchantID, "")
}

// FindsTrades is always true. It tells a consumer that it may call [Gateway.HasTrade].
func (g *Gateway) FindsTrades(string) bool { return true }

// HasTrade reports whether WeChat Pay knows the order's trade. It changes nothing.
func (g *Gateway) HasTrade(ctx context.Context, request shop.TradeRequest) (bool, error) {
	number := cmp.Or(request.Reference, request.Key)
	if !tradeNumber.MatchString(number) {
		return false, nil
	}
	queried, err := g.query(ctx, number)
	switch {
	case err != nil || queried.Code == noSuchTrade:
		return false, err
	case queried.Code != "":
		return false, queried.refusal()
	default:
		return true, nil
	}
}

// CheckKeys proves the keys with WeChat Pay's echo call, which exists for that and changes nothing.
func (g *Gateway) CheckKeys(ctx context.Context) error {
	echo, err := g.call(ctx, http.MethodPost, "/v3/security/echo", `{"echo_message":"ordertimeout check"}`)
	if err == nil && echo.Code != "" {
		return echo.refusal()
	}
	return err
}

func (a answer) trade(number string) (shop.Trade, error) {
	switch {
	case a.Code == noSuchTrade:
		return shop.Trade{Result: shop.TradeClosed}, nil
	case a.Code != "":
		return shop.Trade{}, a.refusal()
	case a.OutTradeNo != number:
		return shop.Trade{}, fmt.Errorf("wechat: the answer is about another trade, %.40q", a.OutTradeNo)
	}
	switch a.TradeState {
	case "CLOSED", "REVOKED":
		return shop.Trade{Result: shop.TradeClosed}, nil
	case "NOTPAY", "USERPAYING", "PAYERROR":
		return shop.Trade{Result: shop.TradePending}, nil
	case "SUCCESS", "REFUND":
		// REFUND may be a refund of only a part, so the shop may still have money.
		if a.TransactionID == "" {
			return shop.Trade{}, errors.New("wechat: the trade is paid, but the answer has no transaction_id")
		}
		return shop.Trade{Result: shop.TradePaid, PaymentID: a.TransactionID}, nil
	default:
		return shop.Trade{}, fmt.Errorf("wechat: the trade has the unknown state %.40q", a.TradeState)
	}
}

// Package stripe closes trades at Stripe: it expires a Checkout Session, or cancels a PaymentIntent.
//
// An order's reference is the id of the one or the other (cs_… or pi_…). The
// payment id is always the PaymentIntent's, so give that to Pay in your callback.
// Only a session that completes without an intent, as when nothing is to be paid, goes by its own id.
//
// A card payment that is authorised and not yet captured counts as paid, and is left alone.
//
// This package has not met the live service.
package stripe

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	stripego "github.com/stripe/stripe-go/v85"

	"github.com/ordertimeout/ordertimeout/consumer/gateway"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

var objectID = regexp.MustCompile(`^(cs|pi)_\w+$`)

var (
	closed  = shop.Trade{Result: shop.TradeClosed}
	pending = shop.Trade{Result: shop.TradePending}
)

var (
	_ shop.RequestGateway = (*Gateway)(nil)
	_ shop.RatedGateway   = (*Gateway)(nil)
)

// Rate implements [shop.RatedGateway].
func (g *Gateway) Rate(string) shop.Rate { return g.rate }

// CloseTrade is [Gateway.CloseTradeFor] for an order whose key is the id at Stripe.
func (g *Gateway) CloseTrade(ctx context.Context, key string) (shop.Trade, error) {
	return g.CloseTradeFor(ctx, shop.TradeRequest{Key: key})
}

// CloseTradeFor closes the session or the intent that the request's Reference names.
func (g *Gateway) CloseTradeFor(ctx context.Context, request shop.TradeRequest) (shop.Trade, error) {
	// A client secret is the id with more after it. It must not be taken for an id that Stripe does not know.
	id, _, _ := strings.Cut(cmp.Or(request.Reference, request.Key), "_secret_")
	if !objectID.MatchString(id) {
		return shop.Trade{}, fmt.Errorf("stripe: %.20q is not the id of a Checkout Session or a PaymentIntent; %w", id, gateway.ErrReference)
	}
	closeObject := g.closeIntent
	if strings.HasPrefix(id, "cs_") {
		closeObject = g.closeSession
	}
	trade, err := closeObject(ctx, id)
	switch {
	case isMissing(err):
		// Only Stripe makes these ids, so the trade exists somewhere, and may be paid there.
		return shop.Trade{}, fmt.Errorf("%w; the key must be of the account and mode that made this id", withoutSecrets(err))
	case err != nil:
		return shop.Trade{}, withoutSecrets(err)
	default:
		return trade, nil
	}
}

// CheckKeys proves the key by listing one session and one intent. It changes
// nothing, so it cannot show that a restricted key may also write them.
func (g *Gateway) CheckKeys(ctx context.Context) error {
	one := stripego.ListParams{Limit: stripego.Int64(1)}
	err := g.client.V1CheckoutSessions.List(ctx, &stripego.CheckoutSessionListParams{ListParams: one}).Err()
	if err == nil {
		err = g.client.V1PaymentIntents.List(ctx, &stripego.PaymentIntentListParams{ListParams: one}).Err()
	}
	return withoutSecrets(err)
}

// Package tradeproof finds out whether a provider knows the shop's orders by the references that we give it.
//
// At Alipay and WeChat Pay most abandoned orders have no trade, so "no such trade" lets an order close.
// A wrong reference, or the keys of another account, gets the same answer, even for an order that
// is paid. But then the provider knows none of the shop's paid orders either, and that can be asked.
package tradeproof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// sampleSize is how many orders are read from each place that has paid ones.
	sampleSize = 200
	// mostQueries bounds what one proof asks of the provider.
	mostQueries = 10
	// leastUnknown allows for an order or two that a person has marked paid by hand.
	leastUnknown = 3
)

// ErrUnknown means that the provider's "no such trade" cannot be believed.
var ErrUnknown = errors.New("trade.reference is wrong, the keys are another account's, or trade.never_opened must be true for orders that are paid elsewhere")

// Finder is a gateway that can look for a trade without changing it.
type Finder interface {
	shop.RatedGateway
	// FindsTrades reports whether HasTrade can answer for the orders of this provider.
	FindsTrades(provider string) bool
	HasTrade(ctx context.Context, request shop.TradeRequest) (bool, error)
}

// Prover tries a shop's paid orders at their providers. It changes nothing.
type Prover struct {
	DB     *gorm.DB
	Scope  string
	Shop   shop.Shop
	Finder Finder
	Log    *slog.Logger
}

// Prove returns the key of a paid order that the provider knows, or "" if too few are paid to tell.
// Orders that name no provider go to every gateway, so for them any paid order will do.
func (p Prover) Prove(ctx context.Context, provider string) (knownKey string, err error) {
	paid, err := p.paidOrders(ctx, provider)
	if err != nil {
		return "", fmt.Errorf("read paid orders: %w", err)
	}
	paid = paid[:min(len(paid), mostQueries)]
	for _, order := range paid {
		known, err := p.Finder.HasTrade(ctx, order)
		if err != nil {
			return "", err
		}
		if known {
			return order.Key, nil
		}
	}
	if len(paid) < leastUnknown {
		return "", nil
	}
	return "", fmt.Errorf("the provider knows none of %d paid orders, such as %q by the reference %.70q: %w",
		len(paid), paid[0].Key, cmp.Or(paid[0].Reference, paid[0].Key), ErrUnknown)
}

// paidOrders returns recently paid orders that must have a trade at the provider.
func (p Prover) paidOrders(ctx context.Context, provider string) ([]shop.TradeRequest, error) {
	keys, err := p.paidKeys(ctx)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	var trades map[string]shop.OrderTrade
	if reader, reads := p.Shop.(shop.TradeReader); reads {
		err = dbconn.Transaction(ctx, p.DB, func(tx *gorm.DB) error {
			return background.Guard(p.Log, func() (err error) {
				trades, err = reader.Trades(ctx, tx, keys)
				return err
			})
		})
	}
	var paid []shop.TradeRequest
	for _, key := range keys {
		trade, hasRow := trades[key]
		isAtProvider := provider == "" || strings.EqualFold(strings.TrimSpace(trade.Provider), strings.TrimSpace(provider))
		// An order that has been archived no longer says what its reference was.
		isArchived := trades != nil && !hasRow
		if isAtProvider && !isArchived && !trade.NeverOpened && p.Finder.FindsTrades(trade.Provider) {
			paid = append(paid, shop.TradeRequest{Key: key, Provider: trade.Provider, Reference: trade.Reference})
		}
	}
	return paid, err
}

// paidKeys asks the timers, and then the order table, which has paid orders from the first day on.
func (p Prover) paidKeys(ctx context.Context) (keys []string, err error) {
	store := timers.Store{Conn: dbconn.Of(p.DB), Scope: p.Scope}
	for _, state := range []timers.State{timers.Paid, timers.Ended} {
		newest, err := store.List(ctx, timers.Selection{State: state}, nil, sampleSize)
		if err != nil {
			return nil, err
		}
		for _, timer := range newest {
			if state == timers.Paid || timer.EndedAs == timers.SeenPaid {
				keys = append(keys, timer.Key)
			}
		}
	}
	recipe := sqlshop.Of(p.Shop)
	if recipe == nil || !recipe.HasTable() {
		return keys, nil
	}
	inTable, err := ordertable.New(store.Conn, recipe.Orders()).NewestPaid(ctx, sampleSize)
	for _, key := range inTable {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

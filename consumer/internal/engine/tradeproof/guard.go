package tradeproof

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

const (
	// A proof runs out, because the shop may change how it numbers its trades.
	proofLife = 10 * time.Minute
	// doubtLife is how soon it is tried again after any other result.
	doubtLife = 30 * time.Second
)

// guard is a gateway that answers "closed" only while its provider is not known to miss paid orders.
type guard struct {
	Finder
	prover Prover
	// turn guards verdicts. Unlike a mutex, it lets a call give up when its time is over.
	turn     *semaphore.Weighted
	verdicts map[string]verdict
}

type verdict struct {
	err   error
	until time.Time
}

// Guard returns the prover's gateway, with an error in place of each "closed" that cannot be believed.
func (p Prover) Guard() shop.Gateway {
	return &guard{Finder: p.Finder, prover: p, turn: semaphore.NewWeighted(1), verdicts: map[string]verdict{}}
}

func (g *guard) CloseTradeFor(ctx context.Context, request shop.TradeRequest) (shop.Trade, error) {
	trade, err := shop.CloseTrade(ctx, g.Finder, request)
	if err != nil || trade.Result != shop.TradeClosed || !g.FindsTrades(request.Provider) {
		return trade, err
	}
	if err := g.prove(ctx, request.Provider); err != nil {
		return shop.Trade{}, err
	}
	return trade, nil
}

func (g *guard) prove(ctx context.Context, provider string) error {
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.turn.Release(1)
	if last := g.verdicts[provider]; time.Now().Before(last.until) {
		return last.err
	}
	knownKey, err := g.prover.Prove(ctx, provider)
	life := doubtLife
	switch {
	case errors.Is(err, ErrUnknown):
		g.prover.Log.Error("orders stay open, because their trades may be paid", "provider", provider, "error", err)
	case err != nil:
		return err
	case knownKey != "":
		life = proofLife
	}
	g.verdicts[provider] = verdict{err: err, until: time.Now().Add(life)}
	return err
}

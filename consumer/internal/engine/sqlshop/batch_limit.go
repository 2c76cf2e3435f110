package sqlshop

import (
	"errors"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/claim"
)

const (
	// smallBatch is the largest batch that does not wait for its turn.
	smallBatch = claim.TurnSize - 1
	// collisionMemory is how long batches stay large after small ones have got in each other's way.
	collisionMemory = 10 * time.Second
)

// BatchLimit implements shop.Limiter.
//
// Where orders close strictly one after another, a large batch saves little and keeps all but one of the
// server's cores idle. Small batches run side by side instead, unless they keep wanting the same rows.
func (s *Shop) BatchLimit() int {
	p := s.plan.Load()
	switch {
	case s.recipe.Order.Batch != nil && !*s.recipe.Order.Batch:
		return 1
	case p.singly && !p.takesTurns && time.Since(time.UnixMilli(s.collidedAt.Load())) > collisionMemory:
		return smallBatch
	default:
		return 0
	}
}

// noteCollisions remembers the time if most orders of a small batch had to leave it because their rows were busy.
func (s *Shop) noteCollisions(batch *claim.Batch, keys []string) {
	busy := 0
	for _, key := range keys {
		if _, isBusy := errors.AsType[claim.BusyRow](batch.WhyLeft(key)); isBusy {
			busy++
		}
	}
	if len(keys) <= smallBatch && busy > 3*smallBatch/4 {
		s.collidedAt.Store(time.Now().UnixMilli())
	}
}

package closer

import (
	"context"
	"log/slog"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ratelimit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Database is where the closer runs its transactions: MySQL, or a rehearsal.
type Database interface {
	// transact commits if work returns nil. If the transaction is interrupted, work's context ends with the cause.
	transact(ctx context.Context, log *slog.Logger, work func(context.Context, transaction) error) error
	// isUp reports whether the server answers.
	isUp(ctx context.Context) bool
	// rates spaces out the calls of all replicas.
	rates() *ratelimit.Limiter
}

// transaction is one transaction, as the shop and as the closer use it.
type transaction struct {
	db     *gorm.DB
	timers timerStore
	// setLimits tells the watchdog when to interrupt the transaction, counted from now.
	setLimits func(limits)
}

// timerStore is what the closer does to our own tables.
type timerStore interface {
	LockDue(ctx context.Context, keys []string) ([]*timers.Timer, error)
	Read(ctx context.Context, keys ...string) ([]*timers.Timer, error)
	Finish(ctx context.Context, move timers.Move, keys []string, trigger, cause string) error
	Save(ctx context.Context, changed ...*timers.Timer) error
	Record(ctx context.Context, entries ...timers.Entry) error
	AddMismatches(ctx context.Context, found ...timers.Mismatch) ([]timers.Mismatch, error)
	AwaitingClose(ctx context.Context, keys []string) ([]string, error)
	refundClosed(ctx context.Context, keys []string) error
	leaveToPerson(ctx context.Context, found []timers.Payment) error
	LastFoundPayment(ctx context.Context, key string) (string, error)
	LetsClose(ctx context.Context, timer *timers.Timer, paymentID string) (bool, error)
	FarthestLook(ctx context.Context) (time.Time, error)
	TakeTurn(ctx context.Context) error
}

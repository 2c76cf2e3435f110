package closer

import (
	"context"
	"errors"
	"log/slog"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ratelimit"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/ledger"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

var errPaused = errors.New("closing is paused")

// MySQL returns the Database that has a scope's timers.
func MySQL(db *gorm.DB, scope string) Database {
	return mysqlDatabase{db: db, scope: scope, limiter: ratelimit.New(dbconn.Of(db))}
}

type mysqlDatabase struct {
	db      *gorm.DB
	scope   string
	limiter *ratelimit.Limiter
}

func (m mysqlDatabase) transact(ctx context.Context, log *slog.Logger, work func(context.Context, transaction) error) error {
	pool, err := m.db.DB()
	if err != nil {
		return err
	}
	// The session's short lock timeouts free our rows if this process dies during
	// a wait, because a session that waits does not notice that its client has gone.
	session, err := dbconn.Borrow(ctx, pool)
	if err != nil {
		return err
	}
	defer session.Release(ctx)

	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	watchdog := &watchdog{pool: pool, session: session.ID, log: log, interrupt: interrupt}
	err = session.Transaction(ctx, m.db, func(tx *gorm.DB) error {
		store := timers.Store{Conn: dbconn.Of(tx), Scope: m.scope}
		paused, err := store.Paused(ctx)
		if err != nil {
			return err
		}
		if paused {
			return errPaused
		}
		// The watchdog stops before the commit, whose outcome a KILL would leave unknown.
		stopWatching := watchdog.start()
		defer stopWatching()
		return work(ctx, transaction{db: tx, timers: mysqlTimers{store}, setLimits: watchdog.setLimits})
	})
	if cause := context.Cause(ctx); cause != nil && err != nil {
		session.Discard()
		if _, isShops := errors.AsType[shopError](err); !isShops {
			return cause
		}
	}
	return err
}

type mysqlTimers struct{ timers.Store }

func (m mysqlTimers) refundClosed(ctx context.Context, keys []string) error {
	return ledger.RefundClosed(ctx, m.Store, keys)
}

func (m mysqlTimers) leaveToPerson(ctx context.Context, found []timers.Payment) error {
	return ledger.LeaveToPerson(ctx, m.Store, found)
}

func (m mysqlDatabase) isUp(ctx context.Context) bool {
	_, err := dbconn.Exec(ctx, dbconn.Of(m.db), "DO 0")
	return err == nil
}

func (m mysqlDatabase) rates() *ratelimit.Limiter { return m.limiter }

package timers

import (
	"context"
	"database/sql"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Rates is the table through which replicas share a limit on calls. It has no
// scope, because every scope calls the same providers.
type Rates struct {
	Conn dbconn.Conn
}

// Reserve takes the next free span of time under a name, and returns how long it is until that span begins.
func (r Rates) Reserve(ctx context.Context, name string, span time.Duration) (time.Duration, error) {
	// LAST_INSERT_ID(x) sends x back with the result, so one statement both reads and writes the row.
	const wait = "LAST_INSERT_ID(GREATEST(0, TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(6), free_at)))"
	micros := sqltext.Int(span.Microseconds())
	conn := r.Conn
	// This is what dbconn.Exec does, which does not return that value.
	if pool, isPool := conn.(*sql.DB); isPool {
		session, err := dbconn.Borrow(ctx, pool)
		if err != nil {
			return 0, err
		}
		defer session.Release(ctx)
		conn = session.Conn
	}
	result, err := conn.ExecContext(ctx, insertRate(name, microsFromNow(micros), "UTC_TIMESTAMP(6)")+
		"free_at = "+microsFromNow(wait+" + "+micros))
	if err != nil {
		return 0, err
	}
	waitMicros, err := result.LastInsertId()
	return time.Duration(waitMicros) * time.Microsecond, err
}

// Pause stops the calls under a name for a span of time. It never shortens an earlier pause.
func (r Rates) Pause(ctx context.Context, name string, span time.Duration) error {
	end := microsFromNow(sqltext.Int(span.Microseconds()))
	_, err := dbconn.Exec(ctx, r.Conn, insertRate(name, end, end)+
		"free_at = GREATEST(free_at, "+end+"), paused_until = GREATEST(paused_until, "+end+")")
	return err
}

// PauseLeft returns how much longer the calls under a name are paused.
func (r Rates) PauseLeft(ctx context.Context, name string) (time.Duration, error) {
	var micros int64
	err := dbconn.Row(ctx, r.Conn, "SELECT IFNULL(MAX(TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(6), paused_until)), 0) "+
		"FROM ordertimeout_rates WHERE name = "+sqltext.Bytes(name), &micros)
	return time.Duration(max(micros, 0)) * time.Microsecond, err
}

func insertRate(name, freeAt, pausedUntil string) string {
	return "INSERT INTO ordertimeout_rates (name, free_at, paused_until) VALUES " +
		sqltext.Row(sqltext.Bytes(name), freeAt, pausedUntil) + " ON DUPLICATE KEY UPDATE "
}

func microsFromNow(micros string) string {
	return "UTC_TIMESTAMP(6) + INTERVAL (" + micros + ") MICROSECOND"
}

package timers

import (
	"context"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Paused reports whether an operator has paused closing in this scope.
func (s Store) Paused(ctx context.Context) (bool, error) {
	var paused bool
	err := dbconn.Row(ctx, s.Conn, "SELECT COUNT(paused_at) FROM ordertimeout_scopes WHERE "+s.inScope(), &paused)
	return paused, err
}

// SetPaused pauses or resumes closing on every replica.
func (s Store) SetPaused(ctx context.Context, paused bool) error {
	since := "NULL"
	if paused {
		since = "IFNULL(paused_at, UTC_TIMESTAMP(3))"
	}
	return s.exec(ctx, "INSERT INTO ordertimeout_scopes (scope, paused_at) VALUES "+sqltext.Row(sqltext.Bytes(s.Scope), since)+
		" ON DUPLICATE KEY UPDATE paused_at = "+since)
}

// Trigger returns the name of the trigger that holds the scope's alarms, or "" if none has run.
func (s Store) Trigger(ctx context.Context) (string, error) {
	var name string
	err := dbconn.Row(ctx, s.Conn, "SELECT IFNULL(MAX(trigger_name), '') FROM ordertimeout_scopes WHERE "+s.inScope(), &name)
	return name, err
}

// SetTrigger records the trigger that holds the scope's alarms.
func (s Store) SetTrigger(ctx context.Context, name string) error {
	return s.exec(ctx, "INSERT INTO ordertimeout_scopes (scope, trigger_name) VALUES "+sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(name))+
		" ON DUPLICATE KEY UPDATE trigger_name = VALUES(trigger_name)")
}

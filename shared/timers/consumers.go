package timers

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

const (
	// HeartbeatInterval is how often a consumer says that it is running.
	HeartbeatInterval = 3 * time.Second
	// heartbeatLife is how long a silent consumer still counts as running.
	heartbeatLife = 10 * time.Second
	// receiverMemory is how long after a consumer has stopped the others still write events for its receivers.
	receiverMemory = time.Hour
	// MaxUnservedCount is where the counts of an UnservedScope stop.
	MaxUnservedCount = 10_000
)

// Consumer is the heartbeat of one running consumer.
type Consumer struct {
	ID   string
	Host string
	// Blockage says why it cannot close orders. It is empty while all is well.
	Blockage string
	// Receivers describes where its events go. It is empty if they go nowhere. Only Heartbeat uses it.
	Receivers string
}

// Heartbeat records that the consumer is running, and what blocks it.
func (s Store) Heartbeat(ctx context.Context, consumer Consumer) error {
	err := s.exec(ctx, "INSERT INTO ordertimeout_consumers (scope, id, host, started_at, seen_at, blockage, receivers) VALUES "+
		sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(consumer.ID), sqltext.Bytes(consumer.Host),
			"UTC_TIMESTAMP(3)", "UTC_TIMESTAMP(3)", sqltext.Bytes(clip(consumer.Blockage)), sqltext.Bytes(consumer.Receivers))+
		" ON DUPLICATE KEY UPDATE seen_at = VALUES(seen_at), blockage = VALUES(blockage)")
	if err != nil {
		return fmt.Errorf("write the heartbeat: %w", err)
	}
	return nil
}

// Receivers returns the different Receivers of the consumers that run, or have run within the last hour.
func (s Store) Receivers(ctx context.Context) ([]string, error) {
	return dbconn.Column[string](ctx, s.Conn, "SELECT DISTINCT receivers FROM ordertimeout_consumers WHERE "+s.inScope()+
		" AND receivers <> '' AND seen_at > "+sqltext.FromNow(-receiverMemory))
}

// RemoveConsumer ends the heartbeat of a consumer that stops, and deletes those of consumers that died long ago.
func (s Store) RemoveConsumer(ctx context.Context, id string) error {
	// A consumer with receivers keeps its row, so that no event is lost while it restarts.
	err := s.exec(ctx, "UPDATE ordertimeout_consumers SET seen_at = "+sqltext.FromNow(-heartbeatLife)+" WHERE "+s.inScope()+" AND id = "+sqltext.Bytes(id))
	if err != nil {
		return err
	}
	return s.exec(ctx, "DELETE FROM ordertimeout_consumers WHERE "+s.inScope()+
		" AND (id = "+sqltext.Bytes(id)+" AND receivers = '' OR seen_at < "+sqltext.FromNow(-receiverMemory)+")")
}

// Consumers returns the scope's running consumers, the one that started last first.
func (s Store) Consumers(ctx context.Context) ([]Consumer, error) {
	var running []Consumer
	query := "SELECT id, host, blockage FROM ordertimeout_consumers WHERE " + s.inScope() +
		" AND seen_at > " + sqltext.FromNow(-heartbeatLife) + " ORDER BY started_at DESC, id"
	err := dbconn.Each(ctx, s.Conn, query, func(rows *sql.Rows) error {
		var consumer Consumer
		err := rows.Scan(&consumer.ID, &consumer.Host, &consumer.Blockage)
		running = append(running, consumer)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the heartbeats: %w", err)
	}
	return running, nil
}

// UnservedScope is a scope that has active timers and no running consumer.
type UnservedScope struct {
	Scope string
	// Timers counts its active timers, and Overdue those of them that are past their deadline.
	Timers  int
	Overdue int
}

// String says what is wrong.
func (u UnservedScope) String() string {
	return fmt.Sprintf("no consumer serves the scope %q, which has timers: %d open, %d of them overdue", u.Scope, u.Timers, u.Overdue)
}

// UnservedRemedy says what to do about an UnservedScope.
const UnservedRemedy = "Run a consumer for that scope, or have checkout name the recipe's scope when it makes a timer."

// UnservedScopes returns the scopes, other than the store's own, whose timers nobody will close.
// It takes about two quick statements for each scope.
func (s Store) UnservedScopes(ctx context.Context) ([]UnservedScope, error) {
	var unserved []UnservedScope
	// Each statement jumps to the next scope in the primary key, where DISTINCT might read every timer.
	for where := "TRUE"; ; {
		next, err := dbconn.Column[string](ctx, s.Conn, "SELECT scope FROM ordertimeout_timers FORCE INDEX (PRIMARY) WHERE "+where+" ORDER BY scope LIMIT 1")
		if err != nil || len(next) == 0 {
			return unserved, err
		}
		other := Store{Conn: s.Conn, Scope: next[0]}
		where = "scope > " + sqltext.Bytes(other.Scope)
		if other.Scope == s.Scope {
			continue
		}
		found, err := other.countUnserved(ctx)
		if err != nil {
			return nil, err
		}
		if found.Timers > 0 {
			unserved = append(unserved, found)
		}
	}
}

// countUnserved counts nothing if the scope has a consumer.
func (s Store) countUnserved(ctx context.Context) (UnservedScope, error) {
	found := UnservedScope{Scope: s.Scope}
	running, err := s.Consumers(ctx)
	if err != nil || len(running) > 0 {
		return found, err
	}
	query := "SELECT COUNT(*), COUNT(NULLIF(overdue, 0)) FROM (SELECT deadline <= UTC_TIMESTAMP(3) AS overdue" +
		" FROM ordertimeout_timers FORCE INDEX (by_look) WHERE " + s.inScope() + " AND " + inStates(Active) +
		" LIMIT " + sqltext.Int(MaxUnservedCount) + ") active"
	err = dbconn.Row(ctx, s.Conn, query, &found.Timers, &found.Overdue)
	return found, err
}

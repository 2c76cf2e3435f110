package dbconn

import (
	"context"
	"database/sql"
	"strings"
	"sync/atomic"
)

// withoutSnapshotIsolation changes the variable for one statement. MySQL sees a comment.
func withoutSnapshotIsolation(statement string) string {
	const opening = "/*M! SET STATEMENT "
	// Of two such comments only the second would count, so the settings are joined.
	if rest, hasOne := strings.CutPrefix(statement, opening); hasOne {
		return opening + "innodb_snapshot_isolation=OFF, " + rest
	}
	return opening + "innodb_snapshot_isolation=OFF FOR */ " + statement
}

// LatestRows lets our statements in a shop's transaction lock a row that has changed since
// that transaction's first read. With innodb_snapshot_isolation, MariaDB would roll the whole
// transaction back. The session and the shop's own statements stay as they are.
//
// Its zero value is ready, and serves one server.
type LatestRows struct {
	// unknown says that the server is a MariaDB from before the variable.
	unknown atomic.Bool
}

// In returns tx with that rule for every statement that it runs.
func (l *LatestRows) In(tx Conn) Conn { return latestRowsConn{Conn: tx, rule: l} }

type latestRowsConn struct {
	Conn
	rule *LatestRows
}

func (c latestRowsConn) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	return c.rule.apply(statement, func(text string) (sql.Result, error) { return c.Conn.ExecContext(ctx, text, args...) })
}

func (c latestRowsConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return c.rule.apply(query, func(text string) (*sql.Rows, error) { return c.Conn.QueryContext(ctx, text, args...) })
}

func (l *LatestRows) apply[T any](statement string, run func(string) (T, error)) (T, error) {
	if !l.unknown.Load() {
		result, err := run(withoutSnapshotIsolation(statement))
		if !isUnknownVariable(err) {
			return result, err
		}
		// The statement was not run, and the transaction goes on.
		l.unknown.Store(true)
	}
	return run(statement)
}

// Package dbconn runs statements and transactions on MySQL and MariaDB, and
// tells apart the ways in which they fail. It keeps results from depending on
// the server's defaults. Like all of shared/, it carries no promise to users.
package dbconn

import (
	"context"
	"database/sql"

	"gorm.io/gorm"
)

// Conn runs statements. It is a *sql.DB, *sql.Conn or *sql.Tx, or a transaction of the shop's own library.
type Conn interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Preparer is a [Conn] that can also have the server check a statement without running it.
type Preparer interface {
	Conn
	PrepareContext(ctx context.Context, statement string) (*sql.Stmt, error)
}

// Of returns the connection or transaction beneath db. It goes past GORM's
// statement cache, which would keep every one of our one-off statements.
func Of(db *gorm.DB) Preparer {
	switch pool := db.Statement.ConnPool.(type) {
	case *gorm.PreparedStmtTX:
		return pool.Tx
	case *gorm.PreparedStmtDB:
		return pool.ConnPool
	default:
		return pool
	}
}

// Exec runs a statement that writes, and returns the number of rows that it changed.
// Outside a transaction it first makes sure that the server is not read-only.
func Exec(ctx context.Context, conn Conn, statement string) (int64, error) {
	switch outside := conn.(type) {
	case *sql.DB:
		session, err := Borrow(ctx, outside)
		if err != nil {
			return 0, err
		}
		defer session.Release(ctx)
		conn = session.Conn
	case *sql.Conn:
		if err := CheckWritable(ctx, outside); err != nil {
			return 0, err
		}
	}
	result, err := conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Each runs a query and calls scan on each row.
func Each(ctx context.Context, conn Conn, query string, scan func(*sql.Rows) error) error {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Row runs a query of one row and scans it into targets. It returns sql.ErrNoRows if there is none.
func Row(ctx context.Context, conn Conn, query string, targets ...any) error {
	found := false
	err := Each(ctx, conn, query, func(rows *sql.Rows) error {
		found = true
		return rows.Scan(targets...)
	})
	if err == nil && !found {
		return sql.ErrNoRows
	}
	return err
}

// Column runs a query of one column and returns its values.
func Column[T string | int64](ctx context.Context, conn Conn, query string) ([]T, error) {
	var values []T
	err := Each(ctx, conn, query, func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	})
	return values, err
}

// At READ COMMITTED a missing key locks no gap that a checkout might insert into.
var readCommitted = &sql.TxOptions{Isolation: sql.LevelReadCommitted}

// Transaction runs work at READ COMMITTED in a [Session], and commits if work returns nil.
func Transaction(ctx context.Context, db *gorm.DB, work func(tx *gorm.DB) error) error {
	switch Of(db).(type) {
	case gorm.TxCommitter, *sql.Conn:
		// The caller has chosen the connection.
		return db.Session(&gorm.Session{Context: ctx, NewDB: true}).Transaction(work, readCommitted)
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	session, err := Borrow(ctx, pool)
	if err != nil {
		return err
	}
	defer session.Release(ctx)
	return session.Transaction(ctx, db, work)
}

package producer

import (
	"context"
	"database/sql"
	"errors"
	"reflect"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

var errNilDB = errors.New("ordertimeout: db is nil")

// DB runs statements. *sql.DB, *sqlx.DB and ent's client are all one.
type DB interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Tx is an open transaction. *sql.Tx and *sqlx.Tx are one, and so is ent's *Tx
// when it is generated with the feature sql/execquery. With go-zero, pass
// session.(producer.Tx) inside TransactCtx.
type Tx interface {
	DB
	// Rollback is never called. It is here so that passing a pool by mistake does not compile.
	Rollback() error
}

// NewClient is [New] for a shop that does not use GORM. Its calls take any [Tx].
func NewClient(db DB, config Config) (*Client[Tx], error) {
	if isNil(db) {
		return nil, errNilDB
	}
	return newClient(db, connOfTx, config)
}

func connOfTx(tx Tx) (dbconn.Conn, error) {
	if isNil(tx) {
		return nil, ErrNoTransaction
	}
	return tx, nil
}

// isNil also finds a nil pointer inside the interface, which a failed Begin leaves.
func isNil(db DB) bool {
	value := reflect.ValueOf(db)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

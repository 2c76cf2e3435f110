package main

import (
	"context"
	"database/sql"
	"time"
)

// watchedTx tells what the database did from what the producer did besides.
type watchedTx struct {
	*sql.Tx
	spent  time.Duration
	failed bool
}

func (w *watchedTx) note(began time.Time, err error) {
	w.spent += time.Since(began)
	w.failed = w.failed || err != nil
}

func (w *watchedTx) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	began := time.Now()
	result, err := w.Tx.ExecContext(ctx, statement, args...)
	w.note(began, err)
	return result, err
}

func (w *watchedTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	began := time.Now()
	rows, err := w.Tx.QueryContext(ctx, query, args...) //nolint:sqlclosecheck // they are the caller's to close
	w.note(began, err)
	return rows, err
}

package testservers

import (
	"context"
	"errors"
	"fmt"
	"testing"

	mysqldriver "github.com/go-sql-driver/mysql"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

// MySQL returns a new, empty database and its DSN. The pool is closed and the database dropped when the test ends.
func MySQL(t testing.TB) (db *gorm.DB, dsn string) {
	t.Helper()
	db, dsn, drop, err := NewDatabase(t.Context(), UniqueName())
	must(t, err)
	cleanUp(t, drop)
	return db, dsn
}

// NewDatabase creates a database on the shared server; it fails if the name is taken.
// drop closes the pool and drops the database.
func NewDatabase(ctx context.Context, name string) (db *gorm.DB, dsn string, drop func() error, err error) {
	serverDSN, err := lookup(MySQLVariable)
	if err != nil {
		return nil, "", nil, err
	}
	return NewDatabaseOn(ctx, serverDSN, name)
}

// NewDatabaseOn is [NewDatabase] on the server that serverDSN names.
func NewDatabaseOn(ctx context.Context, serverDSN, name string) (db *gorm.DB, dsn string, drop func() error, err error) {
	config, err := mysqldriver.ParseDSN(serverDSN)
	if err != nil {
		return nil, "", nil, fmt.Errorf("read the MySQL server's DSN: %w", err)
	}
	if err := administer(ctx, serverDSN, "CREATE DATABASE ? CHARACTER SET utf8mb4", name); err != nil {
		return nil, "", nil, fmt.Errorf("create a database on the MySQL server at %s: %w", config.Addr, err)
	}
	dropDatabase := func() error {
		dropCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		if err := administer(dropCtx, serverDSN, "DROP DATABASE IF EXISTS ?", name); err != nil {
			return fmt.Errorf("drop database %s (is a transaction still open?): %w", name, err)
		}
		return nil
	}
	config.DBName = name
	dsn = config.FormatDSN()
	db, closePool, err := open(dsn)
	if err != nil {
		return nil, "", nil, errors.Join(err, dropDatabase())
	}
	return db, dsn, func() error { return errors.Join(closePool(), dropDatabase()) }, nil
}

func administer(ctx context.Context, serverDSN, statement, database string) error {
	server, closePool, err := open(serverDSN)
	if err != nil {
		return err
	}
	return errors.Join(server.WithContext(ctx).Exec(statement, clause.Table{Name: database}).Error, closePool())
}

func open(dsn string) (db *gorm.DB, closePool func() error, err error) {
	db, err = gorm.Open(mysql.Open(dsn), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		return nil, nil, err
	}
	pool, err := db.DB()
	if err != nil {
		return nil, nil, err
	}
	// With database/sql's two idle connections, a concurrent test spends its time reconnecting.
	pool.SetMaxIdleConns(64)
	return db, pool.Close, nil
}

// Package migrations creates and upgrades the ordertimeout_* tables. It touches no others.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

//go:embed *.sql
var files embed.FS

const (
	versionTable = "ordertimeout_migrations"
	lockWait     = 10 * time.Second
)

// ErrPending means that the tables are missing or older than this program.
var ErrPending = errors.New("the ordertimeout tables are missing or out of date; run `ordertimeout migrate`")

func provider(db *sql.DB) (*goose.Provider, error) {
	return goose.NewProvider(goose.DialectMySQL, db, files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
}

// Apply runs the pending migrations and returns how many there were. Callers
// that start together take turns. It needs two connections.
func Apply(ctx context.Context, db *sql.DB) (int, error) {
	migrator, err := provider(db)
	if err != nil {
		return 0, err
	}
	var applied []*goose.MigrationResult
	for ran := false; !ran; {
		ran, err = dbconn.WithNamedLock(ctx, db, versionTable, lockWait, func(*sql.Conn) (err error) {
			// goose makes its table and then its first row, and cannot go on if it was stopped in between.
			_, err = db.ExecContext(ctx, "INSERT INTO "+versionTable+" (version_id, is_applied) SELECT 0, TRUE FROM "+versionTable+" HAVING COUNT(*) = 0")
			if err == nil || dbconn.IsMissingTable(err) {
				applied, err = migrator.Up(ctx)
			}
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("migrate: %w", err)
		}
	}
	return len(applied), nil
}

// Check returns [ErrPending] if Apply has work to do. It only reads.
func Check(ctx context.Context, db *sql.DB) error {
	migrator, err := provider(db)
	if err != nil {
		return err
	}
	var version int64
	err = db.QueryRowContext(ctx, "SELECT IFNULL(MAX(version_id), 0) FROM "+versionTable).Scan(&version)
	if err != nil && !dbconn.IsMissingTable(err) {
		return fmt.Errorf("read the version of the ordertimeout tables: %w", err)
	}
	if sources := migrator.ListSources(); version < sources[len(sources)-1].Version {
		return ErrPending
	}
	return nil
}

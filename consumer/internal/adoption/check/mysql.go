package check

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/migrations"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const proxyRemedy = "connect to the primary itself, or see \"Proxies\" in docs/guarantees.md"

// checkMySQL returns nil if the server cannot be used.
func (c *checker) checkMySQL(ctx context.Context, scope string) *gorm.DB {
	db, err := c.OpenDatabase(ctx, settings.ForCommand, quiet)
	if errors.Is(err, dbconn.ErrUnsupported) {
		c.problem("mysql", err.Error(), "see \"Servers\" in docs/guarantees.md")
		return nil
	}
	var pool *sql.DB
	if err == nil {
		pool, err = db.DB()
	}
	var version, database, user string
	if err == nil {
		err = pool.QueryRowContext(ctx, "SELECT VERSION(), DATABASE(), CURRENT_USER()").Scan(&version, &database, &user)
	}
	if err != nil {
		c.problem("mysql", err.Error(), "check the address, user, password and database, and that the server lets this host in")
		return nil
	}
	c.ok("mysql", "version %s, database %s, as %s", version, database, user)
	if strings.Contains(version, "MariaDB") && !dbconn.VersionAtLeast(version, 10, 11) {
		c.note("mysql", "MariaDB before 10.11 is not tested", "")
	}
	c.checkSessions(ctx, pool)

	name, host, _ := strings.CutLast(user, "@")
	account := account{database: sqltext.Name(database), user: sqltext.Name(name) + "@" + sqltext.Name(host)}
	migrated := c.checkMigrations(ctx, pool, account)
	c.checkGrants(ctx, pool, account)
	if migrated {
		c.checkScopes(ctx, timers.Store{Conn: pool, Scope: scope})
	}
	return db
}

// checkSessions tries what a proxy or a cluster may not allow.
func (c *checker) checkSessions(ctx context.Context, pool *sql.DB) {
	name := "check." + rand.Text()
	locked, err := dbconn.WithNamedLock(ctx, pool, name, 0, func(holder *sql.Conn) error {
		lockedTwice, err := dbconn.WithNamedLock(ctx, pool, name, 0, func(*sql.Conn) error { return nil })
		if err != nil {
			return err
		}
		if lockedTwice {
			return errors.New("two connections got the same named lock, so they reach different servers or share a session")
		}
		return checkOwnProcess(ctx, pool, holder)
	})
	switch {
	case errors.Is(err, dbconn.ErrReadOnly):
		c.problem("mysql", "the server is read-only", "point ORDERTIMEOUT_MYSQL_DSN at the primary")
	case err != nil:
		c.problem("sessions", err.Error(), proxyRemedy)
	case !locked:
		c.problem("sessions", "GET_LOCK did not grant a free lock", proxyRemedy)
	default:
		c.ok("sessions", "named locks work, and a session that stalls can be found")
	}
	// This needs a right that the user need not have, so an error says nothing.
	isReplica := false
	_ = dbconn.Each(ctx, pool, "SHOW REPLICA STATUS", func(*sql.Rows) error {
		isReplica = true
		return nil
	})
	if isReplica {
		c.note("mysql", "the server replicates from another", "make sure that it is the one to which checkout writes")
	}
}

// checkOwnProcess looks for one connection from another, as the closer does before it ends a stalled one.
func checkOwnProcess(ctx context.Context, pool *sql.DB, conn *sql.Conn) error {
	var id, found int64
	if err := conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&id); err != nil {
		return err
	}
	if err := pool.QueryRowContext(ctx, "SELECT COUNT(*) FROM information_schema.processlist WHERE id = "+sqltext.Int(id)).Scan(&found); err != nil {
		return err
	}
	if found == 0 {
		return errors.New("one of our connections cannot see another in the process list")
	}
	// The connection is idle, so this ends nothing.
	_, err := pool.ExecContext(ctx, "KILL QUERY "+sqltext.Int(id))
	return err
}

func (c *checker) checkMigrations(ctx context.Context, pool *sql.DB, account account) (migrated bool) {
	err := migrations.Check(ctx, pool)
	switch {
	case errors.Is(err, migrations.ErrPending):
		c.problem("migrations", "the ordertimeout tables are missing or out of date", "ordertimeout migrate")
		if denied(ctx, pool, "CREATE TABLE IF NOT EXISTS ordertimeout_timers (id INT)") {
			c.note("grants", "this user may not create tables", "run migrate as another user, or "+account.grant("CREATE, ALTER", "*"))
		}
	case isDenied(err):
		c.problem("migrations", err.Error(), account.grant("SELECT", "ordertimeout_migrations"))
	case err != nil:
		c.problem("migrations", err.Error(), "run check again once MySQL answers")
	default:
		c.ok("migrations", "the ordertimeout tables are up to date")
	}
	return err == nil
}

// checkScopes finds timers that no consumer would close. A missing grant has been reported already.
func (c *checker) checkScopes(ctx context.Context, store timers.Store) {
	unserved, err := store.UnservedScopes(ctx)
	if err != nil && !isDenied(err) {
		c.problem("scopes", err.Error(), "run check again once MySQL answers")
	}
	for _, scope := range unserved {
		if !c.FolderServes(scope.Scope) {
			c.problem("scopes", fmt.Sprint(scope), timers.UnservedRemedy)
		}
	}
}

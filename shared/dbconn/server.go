package dbconn

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

var (
	// ErrUnsupported marks a server, or a pool, with which the guarantees cannot be kept. Trying again does not help.
	ErrUnsupported = errors.New("ordertimeout cannot work with this database")
	// ErrReadOnly means that a write was not tried. A user with SUPER could have made it, and a replica would then differ from its primary.
	ErrReadOnly = errors.New("MySQL is read-only")
)

// leastSelectLimit is more rows than any of our queries without a LIMIT returns.
const leastSelectLimit = 1_000_000

// CheckServer returns [ErrUnsupported] for a kind or version of server that cannot keep the guarantees.
// It changes nothing, so conn may be the shop's transaction.
func CheckServer(ctx context.Context, conn Conn) error {
	var version string
	if err := Row(ctx, conn, "SELECT VERSION() LIMIT 1", &version); err != nil {
		return err
	}
	return checkVersion(version)
}

func checkVersion(version string) error {
	const remedy = "use MySQL 8.0.16 or MariaDB 10.11, or later"
	isMariaDB := strings.Contains(version, "MariaDB")
	switch {
	case strings.Contains(version, "TiDB"):
		return fmt.Errorf("%w: the server is TiDB (%s), where SKIP LOCKED takes no lock, so a paid order could be closed; %s", ErrUnsupported, version, remedy)
	case isMariaDB && !VersionAtLeast(strings.TrimPrefix(version, "5.5.5-"), 10, 6):
		return fmt.Errorf("%w: MariaDB %s is too old, as it has no SKIP LOCKED; %s", ErrUnsupported, version, remedy)
	case !isMariaDB && !VersionAtLeast(version, 8, 0, 16):
		return fmt.Errorf("%w: MySQL %s is too old, as SKIP LOCKED and CHECK constraints are needed; %s", ErrUnsupported, version, remedy)
	}
	return nil
}

// VersionAtLeast reports whether a version such as "10.11.6-MariaDB" is no older than least, which starts with the major number.
func VersionAtLeast(version string, least ...int) bool {
	numbers := make([]int, 3)
	// Numbers that are missing stay zero.
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2])
	return slices.Compare(numbers, least) >= 0
}

// CheckPool returns [ErrUnsupported] if the server will not do, or if the pool's
// sessions would give wrong results outside a [Session], where nothing is pinned.
func CheckPool(ctx context.Context, pool *sql.DB) error {
	if err := CheckServer(ctx, pool); err != nil {
		return err
	}
	var (
		autocommit, logsStatements bool
		selectLimit                uint64
		mode, charset              string
	)
	const query = "SELECT @@autocommit, @@log_bin AND @@binlog_format = 'STATEMENT', @@sql_select_limit, @@sql_mode, @@character_set_client LIMIT 1"
	if err := Row(ctx, pool, query, &autocommit, &logsStatements, &selectLimit, &mode, &charset); err != nil {
		return err
	}
	switch {
	case logsStatements:
		return fmt.Errorf("%w: binlog_format is STATEMENT, under which a READ COMMITTED transaction cannot write; set it to ROW or MIXED", ErrUnsupported)
	case !autocommit:
		return unfitPool("autocommit=0, so they would go on reading old rows", "autocommit=1")
	case selectLimit < leastSelectLimit:
		return unfitPool(fmt.Sprintf("sql_select_limit=%d, which cuts results short", selectLimit), "sql_select_limit="+noLimit)
	case withoutHarmfulModes(mode) != mode:
		return unfitPool("an sql_mode with one of "+strings.Join(harmfulModes, ", "), "an sql_mode without these")
	case !isUTF8(charset) && charset != "latin1":
		return unfitPool("charset="+charset+", and a recipe and its keys are UTF-8", "charset=utf8mb4")
	}
	return nil
}

func unfitPool(fault, option string) error {
	return fmt.Errorf("%w: the pool's sessions have %s; give ordertimeout a pool whose DSN has %s", ErrUnsupported, fault, option)
}

// CheckWritable returns [ErrReadOnly] if the server is read-only, whatever the user's rights.
func CheckWritable(ctx context.Context, conn Conn) error {
	var readOnly bool
	if err := Row(ctx, conn, "SELECT "+sqltext.ReadOnly+" LIMIT 1", &readOnly); err != nil {
		return err
	}
	if readOnly {
		return ErrReadOnly
	}
	return nil
}

// Identify names the database and the server that it is on now. A copy of the database on another server has another name.
func Identify(ctx context.Context, conn Conn) (string, error) {
	const query = "SELECT CONCAT(DATABASE(), ' on ', @@hostname, ':', @@port " + onlyMySQL + " , ' (', @@server_uuid, ')' */) LIMIT 1"
	var name string
	err := Row(ctx, conn, query, &name)
	return name, err
}

package dbconn_test

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const oddOptions = "autocommit=0&completion_type=CHAIN&sql_select_limit=0&max_join_size=1&sql_safe_updates=1&sql_auto_is_null=1" +
	"&foreign_key_checks=0&unique_checks=0&sql_mode=PAD_CHAR_TO_FULL_LENGTH&max_sort_length=64&group_concat_max_len=4&lock_wait_timeout=77"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openPool returns a pool of one connection, so that a test meets the same session again.
func openPool(t *testing.T, options string, pinned bool) (*sql.DB, *gorm.DB) {
	t.Helper()
	plain, dsn := testservers.MySQL(t)
	must(t, plain.Exec("CREATE TABLE parents (id INT AUTO_INCREMENT PRIMARY KEY, code CHAR(8))").Error)
	must(t, plain.Exec("CREATE TABLE children (parent INT, FOREIGN KEY (parent) REFERENCES parents (id))").Error)
	config, err := mysql.ParseDSN(dsn + "?" + options)
	must(t, err)
	connector, err := mysql.NewConnector(config)
	must(t, err)
	if pinned {
		connector = dbconn.Connector{Connector: connector}
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(1)
	t.Cleanup(func() { must(t, pool.Close()) })
	db, err := gorm.Open(gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true}))
	must(t, err)
	return pool, db
}

// expectUsualResults runs statements that each of the odd options would change.
func expectUsualResults(t *testing.T, conn dbconn.Conn) {
	t.Helper()
	_, err := dbconn.Exec(t.Context(), conn, "INSERT INTO parents (code) VALUES ('first'), ('second')")
	must(t, err)
	for _, c := range []struct{ query, want string }{
		{"SELECT code FROM parents WHERE id IS NULL", ""},
		{"SELECT a.code FROM parents a, parents b ORDER BY a.id", "first first second second"},
		{"SELECT GROUP_CONCAT(code ORDER BY id) FROM parents", "first,second"},
		{"SELECT @@lock_wait_timeout UNION ALL SELECT @@innodb_lock_wait_timeout", "1 1"},
	} {
		got, err := dbconn.Column[string](t.Context(), conn, c.query)
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.query, got, err, c.want)
		}
	}
	_, err = dbconn.Exec(t.Context(), conn, "UPDATE parents SET code = 'changed'")
	must(t, err)
	if _, err := dbconn.Exec(t.Context(), conn, "INSERT INTO children VALUES (99)"); err == nil {
		t.Error("a foreign key was not checked")
	}
}

func settingsOf(t *testing.T, pool *sql.DB) map[string]string {
	t.Helper()
	settings := map[string]string{}
	for name := range strings.FieldsSeq("pseudo_thread_id autocommit completion_type sql_select_limit sql_big_selects max_join_size sql_safe_updates " +
		"sql_auto_is_null foreign_key_checks unique_checks sql_mode max_sort_length group_concat_max_len lock_wait_timeout innodb_lock_wait_timeout") {
		var value string
		must(t, pool.QueryRowContext(t.Context(), "SELECT @@"+name+" LIMIT 1").Scan(&value))
		settings[name] = value
	}
	return settings
}

func TestATransactionIgnoresTheShopsSettingsAndLeavesThemAsTheyWere(t *testing.T) {
	t.Parallel()
	pool, db := openPool(t, oddOptions, false)
	before := settingsOf(t, pool)
	must(t, dbconn.Transaction(t.Context(), db, func(tx *gorm.DB) error {
		expectUsualResults(t, dbconn.Of(tx))
		return nil
	}))
	_ = dbconn.Transaction(t.Context(), db, func(*gorm.DB) error { return errors.New("rolled back") })
	if after := settingsOf(t, pool); !maps.Equal(before, after) {
		t.Errorf("the session was %v and is now %v", before, after)
	}

	// A cancelled transaction may lose its connection, but must not leave it changed.
	ctx, cancel := context.WithCancel(t.Context())
	_ = dbconn.Transaction(ctx, db, func(*gorm.DB) error {
		cancel()
		return nil
	})
	after := settingsOf(t, pool)
	after["pseudo_thread_id"] = before["pseudo_thread_id"]
	if !maps.Equal(before, after) {
		t.Errorf("after a cancel the session is %v, and it was %v", after, before)
	}
}

func TestOurOwnPoolIgnoresTheServersSettings(t *testing.T) {
	t.Parallel()
	pool, _ := openPool(t, oddOptions+"&charset=gbk", true)
	must(t, dbconn.CheckPool(t.Context(), pool))
	conn, err := pool.Conn(t.Context())
	must(t, err)
	defer conn.Close()
	expectUsualResults(t, conn)
	lengths, err := dbconn.Column[int64](t.Context(), conn, "SELECT CHAR_LENGTH('订单🙂')")
	if err != nil || lengths[0] != 3 {
		t.Errorf("three characters arrived as %v, %v", lengths, err)
	}
}

func TestAPoolThatWouldGiveWrongResultsIsRefusedByName(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{
		"autocommit=0":                     "autocommit=0",
		"sql_select_limit=1000":            "sql_select_limit=1000",
		"sql_mode=PAD_CHAR_TO_FULL_LENGTH": "PAD_CHAR_TO_FULL_LENGTH",
		"charset=gbk":                      "charset=gbk",
		"binlog_format=STATEMENT":          "binlog_format is STATEMENT",
	} {
		pool, _ := openPool(t, options, false)
		err := dbconn.CheckPool(t.Context(), pool)
		if !errors.Is(err, dbconn.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", options, err)
		}
	}
}

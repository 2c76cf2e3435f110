package recipe_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/closer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// rig is a database with a test's own tables.
type rig struct{ *shoptest.Shop }

// newRig runs statements, which are separated by a semicolon at the end of a line.
func newRig(t *testing.T, statements string) rig {
	t.Helper()
	t.Parallel()
	db, dsn := testservers.MySQL(t)
	r := rig{&shoptest.Shop{T: t, DB: db, DSN: dsn}}
	r.run(statements)
	return r
}

func (r rig) run(statements string) {
	r.T.Helper()
	for statement := range strings.SplitSeq(statements, ";\n") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := dbconn.Exec(r.T.Context(), dbconn.Of(r.DB), statement); err != nil {
			r.T.Fatalf("%s: %v", statement, err)
		}
	}
}

// with is the same database over a connection with these DSN options.
func (r rig) with(options string) rig {
	r.T.Helper()
	separator := "?"
	if strings.Contains(r.DSN, "?") {
		separator = "&"
	}
	db, err := gorm.Open(mysql.Open(r.DSN+separator+options), &gorm.Config{Logger: logger.Discard})
	r.Must(err)
	pool, err := db.DB()
	r.Must(err)
	r.T.Cleanup(func() { _ = pool.Close() })
	return r.on(db)
}

func (r rig) on(db *gorm.DB) rig { return rig{&shoptest.Shop{T: r.T, DB: db, DSN: r.DSN}} }

// begin returns a transaction that is rolled back at the end of the test, if not before.
func (r rig) begin() rig {
	tx := r.DB.Begin(&sql.TxOptions{Isolation: sql.LevelReadCommitted})
	r.Must(tx.Error)
	r.T.Cleanup(func() { tx.Rollback() })
	return r.on(tx)
}

// rows returns the cells of a result, with NULL spelled out.
func (r rig) rows(query string) (all [][]string) {
	r.T.Helper()
	r.Must(dbconn.Each(r.T.Context(), dbconn.Of(r.DB), query, func(result *sql.Rows) error {
		columns, _ := result.Columns()
		cells := make([]sql.NullString, len(columns))
		targets := make([]any, len(columns))
		row := make([]string, len(columns))
		for i := range cells {
			targets[i] = &cells[i]
		}
		err := result.Scan(targets...)
		for i, cell := range cells {
			row[i] = cell.String
			if !cell.Valid {
				row[i] = "NULL"
			}
		}
		all = append(all, row)
		return err
	}))
	return all
}

// text is a result with spaces between its cells and commas between its rows.
func (r rig) text(query string) string {
	r.T.Helper()
	var rows []string
	for _, row := range r.rows(query) {
		rows = append(rows, strings.Join(row, " "))
	}
	return strings.Join(rows, ", ")
}

func (r rig) want(query, want string) {
	r.T.Helper()
	if got := r.text(query); got != want {
		r.T.Errorf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

// outcome is what became of some orders.
type outcome struct {
	// sequence has the keys in the order in which they were dealt with.
	sequence []string
	statuses map[string]shop.Status
	// failures has the orders that failed or met a busy row.
	failures         map[string]error
	commits, skipped int
}

// close runs the closer on the keys. If r is a transaction, each attempt is a savepoint in it.
func (r rig) close(bound shop.Shop, keys ...string) *outcome {
	transact := func(ctx context.Context, work func(*gorm.DB) error) error { return dbconn.Transaction(ctx, r.DB, work) }
	rehearsed := closer.Rehearsal{Shop: bound, Transact: transact}.Run(r.T.Context(), keys)
	o := &outcome{statuses: map[string]shop.Status{}, failures: map[string]error{}}
	for _, report := range rehearsed.Reports {
		o.skipped += report.SkippedRows
		o.commits += min(len(report.Closed), 1)
		for _, order := range report.Closed {
			o.sequence = append(o.sequence, order.Key)
		}
	}
	for _, key := range keys {
		result := rehearsed.Results[key]
		o.statuses[key] = result.Status
		if result.Failure != nil {
			o.failures[key] = result.Failure
		}
		if !result.Closed {
			o.sequence = append(o.sequence, key)
		}
	}
	return o
}

// closeAll binds a recipe and closes orders, none of which may fail.
func (r rig) closeAll(text string, keys ...string) *outcome {
	r.T.Helper()
	o := r.close(r.Bind(text), keys...)
	if len(o.failures) > 0 {
		r.T.Fatalf("orders failed: %v", o.failures)
	}
	return o
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// The smallest shop, and the start of its recipe.
const (
	smallShop = `CREATE TABLE orders (id BIGINT PRIMARY KEY, status INT NULL DEFAULT 0, note VARCHAR(50) NULL);
		CREATE TABLE items (order_id BIGINT, sku_id BIGINT NULL, quantity DECIMAL(30,10) NULL, KEY (order_id));
		CREATE TABLE skus (id BIGINT PRIMARY KEY, stock INT, weight DECIMAL(30,10) DEFAULT 0);
		CREATE TABLE log (id BIGINT AUTO_INCREMENT PRIMARY KEY, order_id BIGINT, note VARCHAR(50));
		INSERT INTO orders (id) VALUES (1), (2), (3);
		INSERT INTO skus (id, stock) VALUES (0, 0), (1, 0), (2, 0);
		`
	orderPart = "[order]\ntable = 'orders'\nkey = 'id'\nunpaid = 'status = 0'\nclose = 'status = 2'\n"
	lines     = "SELECT order_id, sku_id, quantity FROM items WHERE order_id IN @keys"
	addStock  = "stock = stock + @amount"
)

func rowStep(name, query, table, key, set string) string {
	return "[[release]]\nname = '" + name + "'\nselect = '''" + query + " '''\ntable = '" + table + "'\nkey = '" + key + "'\nset = '''" + set + " '''\n"
}

func rawStep(name, statement string) string {
	return "[[release]]\nname = '" + name + "'\nsql = '''" + statement + " '''\n"
}

func stockStep(query, set string) string { return rowStep("stock", query, "skus", "id", set) }

// Package shopdb knows the shop's own tables: their columns and indexes, how
// to lock their rows by key, and how to read the order table.
package shopdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Index is an index and its columns, in order.
type Index struct {
	Name    string
	Unique  bool
	Columns []string
}

// Table is a table of the shop's.
type Table struct {
	// Name is as it was given, and SQL is that name quoted.
	Name, SQL string
	// Database and BareName are the parts of the name, as the server has them.
	Database, BareName string
	// Engine is empty for a view.
	Engine  string
	Columns []Column
	Indexes []Index
	// Triggers is empty too if this user may not list them: see [TriggerRight].
	Triggers []Trigger

	// database and bare are the parts of the name, as SQL values.
	database, bare string
}

// ErrNoTable is wrapped by Describe.
var ErrNoTable = errors.New("does not exist, or this user may not see it")

// Unquote takes spaces and quotes off an identifier as a person typed it.
func Unquote(name string) string { return strings.Trim(strings.TrimSpace(name), "`\"") }

func named(name string) *Table {
	database, bare, qualified := strings.Cut(name, ".")
	if !qualified {
		return &Table{Name: name, SQL: sqltext.Name(Unquote(name)), database: "DATABASE()", bare: sqltext.Text(Unquote(name))}
	}
	return &Table{
		Name:     name,
		SQL:      sqltext.Name(Unquote(database)) + "." + sqltext.Name(Unquote(bare)),
		database: sqltext.Text(Unquote(database)),
		bare:     sqltext.Text(Unquote(bare)),
	}
}

// where picks the table's rows in information_schema.
func (t *Table) where() string {
	return " WHERE table_schema = " + t.database + " AND table_name = " + t.bare
}

// Describe reads a table, which is named as "table" or "database.table".
func Describe(ctx context.Context, conn dbconn.Conn, name string) (*Table, error) {
	table := named(name)
	query := "SELECT table_schema, table_name, IFNULL(engine, '') FROM information_schema.tables" + table.where()
	err := dbconn.Each(ctx, conn, query, func(rows *sql.Rows) error { return rows.Scan(&table.Database, &table.BareName, &table.Engine) })
	if err != nil {
		return nil, err
	}
	if table.BareName == "" {
		return nil, fmt.Errorf("the table %s %w", table.SQL, ErrNoTable)
	}
	if table.Triggers, err = table.readTriggers(ctx, conn); err != nil {
		return nil, err
	}
	query = "SELECT column_name, data_type, IFNULL(numeric_scale, 0), IFNULL(character_octet_length, 0), column_type LIKE '%zerofill', IFNULL(character_set_name, '')," +
		" IFNULL(LENGTH(generation_expression), 0) > 0 AND extra NOT LIKE 'DEFAULT%', extra LIKE '%auto_increment%'" +
		" FROM information_schema.columns" + table.where() + " ORDER BY ordinal_position"
	err = dbconn.Each(ctx, conn, query, func(rows *sql.Rows) error {
		var c Column
		err := rows.Scan(&c.Name, &c.Type, &c.Scale, &c.Length, &c.ZeroFill, &c.Charset, &c.Generated, &c.AutoIncrement)
		table.Columns = append(table.Columns, c)
		return err
	})
	if err != nil {
		return nil, err
	}
	// An index that is hidden from the optimizer cannot be forced. Each server has its own word for that.
	query = "SELECT index_name, non_unique = 0, IFNULL(column_name, ''), seq_in_index FROM information_schema.statistics" + table.where() +
		" AND index_type = 'BTREE' /*!80000 AND is_visible = 'YES' */ /*M!100600 AND ignored = 'NO' */" +
		" ORDER BY index_name <> 'PRIMARY', non_unique, index_name, seq_in_index"
	return table, dbconn.Each(ctx, conn, query, func(rows *sql.Rows) error {
		var index Index
		var column string
		var position int
		if err := rows.Scan(&index.Name, &index.Unique, &column, &position); err != nil {
			return err
		}
		if position == 1 {
			table.Indexes = append(table.Indexes, index)
		}
		last := &table.Indexes[len(table.Indexes)-1]
		last.Columns = append(last.Columns, column)
		return nil
	})
}

// Column finds a column, whatever the letter case of name.
func (t *Table) Column(name string) (Column, error) {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, Unquote(name)) })
	if i < 0 {
		return Column{}, fmt.Errorf("the table %s has no column %s", t.SQL, sqltext.Name(Unquote(name)))
	}
	return t.Columns[i], nil
}

// CheckTransactional refuses a table whose changes a rollback would not undo.
func (t *Table) CheckTransactional() error {
	if slices.Contains([]string{"myisam", "aria", "memory", "csv", "archive", "mrg_myisam"}, strings.ToLower(t.Engine)) {
		return fmt.Errorf("the table %s uses %s, which cannot roll back; run ALTER TABLE %[1]s ENGINE=InnoDB", t.SQL, t.Engine)
	}
	return nil
}

// IndexOn returns the best index that begins with the key's columns, or nil.
func (t *Table) IndexOn(key []Column) *Index {
	i := slices.IndexFunc(t.Indexes, func(index Index) bool {
		return within(index.Columns[:min(len(key), len(index.Columns))], key) && (index.Unique || len(index.Columns) >= len(key))
	})
	if i < 0 {
		return nil
	}
	return &t.Indexes[i]
}

// IndexFrom returns the best index whose first column is this one, or nil.
func (t *Table) IndexFrom(column Column) *Index { return t.IndexOn([]Column{column}) }

// Identity is the columns that tell the table's rows apart, or nil if it has no unique key.
func (t *Table) Identity() []string {
	if len(t.Indexes) == 0 || !t.Indexes[0].Unique || slices.Contains(t.Indexes[0].Columns, "") {
		return nil
	}
	return t.Indexes[0].Columns
}

// IsUnique reports whether the key's columns name at most one row.
func (t *Table) IsUnique(key []Column) bool {
	return slices.ContainsFunc(t.Indexes, func(index Index) bool { return index.Unique && within(index.Columns, key) })
}

func within(names []string, key []Column) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(key, func(c Column) bool { return c.Name == name })
	})
}

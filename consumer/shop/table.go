package shop

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/schema"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Row is the key of a row, as an SQL literal of its columns' types.
type Row string

// Table is a table of the shop's and the columns that name its rows.
type Table struct {
	schema          *schema.Table
	key             []schema.Column
	unique, primary bool
	// from keeps a statement on the key's index: another plan would lock other rows.
	from, columns string
}

// OpenTable reads the types and indexes of a table.
func OpenTable(ctx context.Context, db *gorm.DB, name string, key ...string) (*Table, error) {
	if len(key) == 0 {
		return nil, errors.New("no key column is given")
	}
	described, err := schema.Describe(ctx, dbconn.Of(db), name)
	if err != nil {
		return nil, err
	}
	table := &Table{schema: described, from: described.SQL}
	var names []string
	for _, name := range key {
		column, err := described.Column(name)
		if err != nil {
			return nil, err
		}
		table.key, names = append(table.key, column), append(names, column.SQL())
	}
	table.columns, table.unique = strings.Join(names, ","), described.IsUnique(table.key)
	if index := described.IndexOn(table.key); index != nil {
		table.from += " FORCE INDEX (" + sqltext.Name(index.Name) + ")"
		table.primary = index.Name == "PRIMARY"
	}
	return table, described.CheckTransactional()
}

// Name is the table's name, quoted.
func (t *Table) Name() string { return t.schema.SQL }

// From is the table as it stands after FROM or UPDATE.
func (t *Table) From() string { return t.from }

// Row turns the values of the key's columns into a Row.
func (t *Table) Row(values ...string) (Row, error) {
	if len(values) != len(t.key) {
		return "", fmt.Errorf("the key of %s has %d columns, not %d", t.Name(), len(t.key), len(values))
	}
	var row string
	for i, value := range values {
		literal, fits := t.key[i].Literal(value)
		if !fits {
			return "", fmt.Errorf("%q cannot be a value of %s.%s, which is %s", value, t.Name(), t.key[i].SQL(), t.key[i].Type)
		}
		if len(values) == 1 {
			return Row(literal), nil
		}
		row += "," + literal
	}
	return Row("(" + row[1:] + ")"), nil
}

// List is the rows as they stand after IN. There must be at least one.
func List(rows []Row) string { return sqltext.List(rows, func(row Row) string { return string(row) }) }

// Where is the condition that picks the rows. There must be at least one.
func (t *Table) Where(rows []Row) string { return t.where(rows, (*sqltext.Span).Runs) }

// where uses the given form for rows that are neighbours, if they are found
// through the primary key. There READ COMMITTED lets go at once of a row that is not wanted.
func (t *Table) where(rows []Row, form func(span *sqltext.Span, column string) string) string {
	if t.primary {
		if span := sqltext.SpanOf(rows); span != nil {
			return form(span, t.columns)
		}
	}
	if len(t.key) == 1 {
		return t.columns + " IN " + List(rows)
	}
	return "(" + t.columns + ") IN " + List(rows)
}

// Found is what a lock found under one key.
type Found struct {
	// Rows is how many rows have the key.
	Rows int
	// Busy says that another transaction holds at least one of them.
	Busy bool
	// Value is that of the expression given to TryLock.
	Value string
}

// TryLock locks those of the rows that are free, reading an expression from
// each if one is given. Its result may also hold rows that were not asked for
// but that the column's collation takes for the same.
func (t *Table) TryLock(ctx context.Context, conn dbconn.Conn, rows []Row, expression ...string) (map[Row]Found, error) {
	found, err := t.read(ctx, conn, rows, expression, " FOR UPDATE SKIP LOCKED")
	if err != nil {
		return nil, err
	}
	if t.unique {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return found[row].Rows > 0 })
	}
	// To SKIP LOCKED a busy row looks like a missing one; a plain read tells them apart.
	existing, err := t.read(ctx, conn, rows, nil, "")
	for row, all := range existing {
		if all.Rows > found[row].Rows {
			found[row] = Found{Rows: all.Rows, Busy: true}
		}
	}
	return found, err
}

// Wait locks a row, however long that takes.
func (t *Table) Wait(ctx context.Context, conn dbconn.Conn, row Row) error {
	_, err := t.read(ctx, conn, []Row{row}, nil, " FOR UPDATE")
	return err
}

func (t *Table) read(ctx context.Context, conn dbconn.Conn, rows []Row, expressions []string, locking string) (map[Row]Found, error) {
	found := make(map[Row]Found, len(rows))
	if len(rows) == 0 {
		return found, nil
	}
	values, key := schema.NewValues(len(t.key)+len(expressions)), make([]string, len(t.key))
	query := sqltext.KeepInLists + "SELECT " + strings.Join(append([]string{t.columns}, expressions...), ",") +
		" FROM " + t.from + " WHERE " + t.where(rows, (*sqltext.Span).Range) + locking
	err := dbconn.Each(ctx, conn, query, func(result *sql.Rows) error {
		if err := values.Read(result); err != nil {
			return err
		}
		for i := range key {
			key[i] = values.Cells[i].Text
		}
		row, err := t.Row(key...)
		under := Found{Rows: 1, Value: values.Cells[len(values.Cells)-1].Text}
		if !t.unique {
			under.Rows += found[row].Rows
		}
		found[row] = under
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("lock rows of %s: %w", t.Name(), err)
	}
	return found, nil
}

package shopdb

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Row is the key of a row, as an SQL literal of its columns' types.
type Row string

// List writes rows as they stand after IN. There must be at least one.
func List(rows []Row) string {
	return sqltext.List(rows, func(row Row) string { return string(row) })
}

// Keyed is a table together with the columns that name its rows.
type Keyed struct {
	table  *Table
	key    []Column
	unique bool
	shared bool
	// from keeps a statement on the key's index, because another plan would lock other rows.
	from    string
	columns string
}

// OpenKeyed reads the types and indexes of a table whose rows are found by the key's columns.
func OpenKeyed(ctx context.Context, conn dbconn.Conn, name string, key ...string) (*Keyed, error) {
	table, err := Describe(ctx, conn, name)
	if err != nil {
		return nil, err
	}
	if err := table.CheckTransactional(); err != nil {
		return nil, err
	}
	return table.Keyed(key...)
}

// Keyed returns the table with the columns that name its rows.
func (t *Table) Keyed(key ...string) (*Keyed, error) {
	if len(key) == 0 {
		return nil, errors.New("no key column is given")
	}
	keyed := &Keyed{table: t, from: t.SQL}
	var quoted []string
	for _, name := range key {
		column, err := t.Column(name)
		if err != nil {
			return nil, err
		}
		keyed.key = append(keyed.key, column)
		quoted = append(quoted, column.SQL())
	}
	keyed.columns = strings.Join(quoted, ",")
	keyed.unique = t.IsUnique(keyed.key)
	if index := t.IndexOn(keyed.key); index != nil {
		keyed.from += " FORCE INDEX (" + sqltext.Name(index.Name) + ")"
	}
	return keyed, nil
}

// Shared returns a copy whose locks keep others only from changing a row, as a foreign key's check does.
func (t Keyed) Shared() *Keyed {
	t.shared = true
	return &t
}

// LockClause ends a SELECT that locks the table's rows. Each server ignores the other's form.
func (t *Keyed) LockClause() string {
	if t.shared {
		return "/*!80000 FOR SHARE */ /*M! LOCK IN SHARE MODE */"
	}
	return "FOR UPDATE"
}

// Unique reports whether the database guarantees one row a key.
func (t *Keyed) Unique() bool { return t.unique }

// SpellsKeysLike reports whether both tables' keys are numbers, or both text, or both bytes. Only then does one [Row] serve both.
func (t *Keyed) SpellsKeysLike(other *Keyed) bool {
	return slices.EqualFunc(t.key, other.key, func(a, b Column) bool {
		return a.IsExactNumber() == b.IsExactNumber() && (a.Charset == "") == (b.Charset == "")
	})
}

// Name is the table's name, quoted.
func (t *Keyed) Name() string { return t.table.SQL }

// From is the table as it stands after FROM or UPDATE.
func (t *Keyed) From() string { return t.from }

// Row turns the values of the key's columns into a Row.
func (t *Keyed) Row(values ...string) (Row, error) {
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

// RowOf is [Keyed.Row] for a result, whose first cells are the key. It returns an empty Row if one of them is NULL.
func (t *Keyed) RowOf(cells []Value) (Row, error) {
	values := make([]string, 0, 4)
	for _, cell := range cells[:len(t.key)] {
		if cell.Null {
			return "", nil
		}
		values = append(values, cell.Text)
	}
	return t.Row(values...)
}

// Named returns the first cells under the names of the key's columns. What is not text is written in hex.
func (t *Keyed) Named(cells []Value) map[string]string {
	named := make(map[string]string, len(t.key))
	for i, column := range t.key {
		named[column.Name] = cells[i].Text
		if column.Type == "binary" || !utf8.ValidString(cells[i].Text) {
			named[column.Name] = hex.EncodeToString([]byte(cells[i].Text))
		}
	}
	return named
}

// Select is a query for the key's columns of the rows, and after them for the expressions.
func (t *Keyed) Select(rows []Row, expressions ...string) string {
	return "SELECT " + strings.Join(append([]string{t.columns}, expressions...), ",") + " FROM " + t.from + " WHERE " + t.Where(rows)
}

// Where is the condition that picks the rows. There must be at least one.
func (t *Keyed) Where(rows []Row) string {
	if len(t.key) == 1 {
		return t.columns + " IN " + List(rows)
	}
	return "(" + t.columns + ") IN " + List(rows)
}

// Found is what a lock found under one key.
type Found struct {
	// Rows is how many rows have the key.
	Rows int
	// Busy says that another transaction has locked at least one of them.
	Busy bool
	// Value is that of the expression given to TryLock.
	Value string
}

// TryLock locks those of the rows that are free, and reads an expression from
// each if one is given. Its result may also hold rows that were not asked for
// but that the column's collation takes for the same.
func (t *Keyed) TryLock(ctx context.Context, conn dbconn.Conn, rows []Row, expression ...string) (map[Row]Found, error) {
	found, err := t.read(ctx, conn, rows, expression, " "+t.LockClause()+" SKIP LOCKED")
	if err != nil {
		return nil, err
	}
	if t.unique {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return found[row].Rows > 0 })
	}
	// To SKIP LOCKED a busy row looks like a missing one. A plain read tells them apart.
	existing, err := t.read(ctx, conn, rows, nil, "")
	for row, all := range existing {
		if all.Rows > found[row].Rows {
			found[row] = Found{Rows: all.Rows, Busy: true}
		}
	}
	return found, err
}

// Read reads an expression from each of the rows, and locks none.
func (t *Keyed) Read(ctx context.Context, conn dbconn.Conn, rows []Row, expression string) (map[Row]Found, error) {
	return t.read(ctx, conn, rows, []string{expression}, "")
}

// HasLookalikes reports whether the collation takes some of these existing rows' keys for the same.
func (t *Keyed) HasLookalikes(ctx context.Context, conn dbconn.Conn, rows []Row) (bool, error) {
	isText := slices.ContainsFunc(t.key, func(c Column) bool { return c.Charset != "" })
	if t.unique || !isText || len(rows) < 2 {
		return false, nil
	}
	distinct, err := dbconn.Column[int64](ctx, conn, sqltext.KeepInLists+"SELECT COUNT(DISTINCT "+t.columns+") FROM "+t.from+" WHERE "+t.Where(rows))
	return err == nil && distinct[0] < int64(len(rows)), err
}

func (t *Keyed) read(ctx context.Context, conn dbconn.Conn, rows []Row, expressions []string, locking string) (map[Row]Found, error) {
	found := make(map[Row]Found, len(rows))
	if len(rows) == 0 {
		return found, nil
	}
	err := Query(ctx, conn, sqltext.KeepInLists+t.Select(rows, expressions...)+locking, func(cells []Value) error {
		row, err := t.RowOf(cells)
		count := 1
		if !t.unique {
			count += found[row].Rows
		}
		found[row] = Found{Rows: count, Value: cells[len(cells)-1].Text}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("lock rows of %s: %w", t.Name(), err)
	}
	return found, nil
}

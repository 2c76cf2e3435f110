package shopdb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// PageRows is how many rows of the table one statement of a walk reads.
const PageRows = 5000

// Walk goes through the table in ranges of an index, for the unpaid orders that have a deadline.
type Walk struct {
	*Orders
	// Index is nil if the table has none to use.
	Index *Index
	// Column is the index's first. Without one, the walk is a single statement.
	Column Column
	// After is the literal at which the last page ended, or empty at the start.
	After string
	// DueFrom, if set, leaves out the orders that were due before it.
	DueFrom time.Time
	// Ends, if set, remembers where each page ended. To find that out is half of a page's cost.
	Ends map[string]string
	// Rows is how many rows a page covers, or 0 for PageRows.
	Rows int
	Done bool
}

// Walk returns a walk in the order that is cheapest to read.
func (t *Orders) Walk() Walk {
	var choices []Column
	if i := slices.IndexFunc(t.Schema.Columns, func(c Column) bool { return c.AutoIncrement }); i >= 0 {
		choices = append(choices, t.Schema.Columns[i])
	}
	for _, index := range t.Schema.Indexes {
		if column, err := t.Schema.Column(index.Columns[0]); err == nil && index.Name == "PRIMARY" && len(index.Columns) == 1 {
			choices = append(choices, column)
		}
	}
	for _, column := range append(choices, t.KeyColumn) {
		if walk := t.WalkBy(column); walk.Index != nil {
			return walk
		}
	}
	return Walk{Orders: t}
}

// WalkBy returns a walk in the order of a column. Its Index is nil if that has none.
func (t *Orders) WalkBy(column Column) Walk {
	return Walk{Orders: t, Index: t.Schema.IndexFrom(column), Column: column}
}

// Seek asks for the walk's column in one row.
type Seek struct {
	Walk             *Walk
	Where, Direction string
	Offset           int
}

// Seek returns the literal of the walk's column in one row, or "" if there is no such row.
func (w *Walk) Seek(ctx context.Context, conn dbconn.Conn, where, direction string, offset int) (string, error) {
	literals, err := SeekAll(ctx, conn, []Seek{{Walk: w, Where: where, Direction: direction, Offset: offset}})
	return literals[0], err
}

// SeekAll is [Walk.Seek] in several tables with one statement. It passes over a Seek that has no walk.
func SeekAll(ctx context.Context, conn dbconn.Conn, seeks []Seek) ([]string, error) {
	literals := make([]string, len(seeks))
	var selects []string
	for i, seek := range seeks {
		if w := seek.Walk; w != nil {
			selects = append(selects, "SELECT "+sqltext.Int(i)+", "+cellOf(w.Column, len(seeks))+" FROM "+w.from(w.Index)+" WHERE "+seek.Where+
				" ORDER BY "+w.Column.SQL()+" "+seek.Direction+" LIMIT 1 OFFSET "+sqltext.Int(seek.Offset))
		}
	}
	if len(selects) == 0 {
		return literals, nil
	}
	return literals, dbconn.Each(ctx, conn, sqltext.UnionAll(selects), func(rows *sql.Rows) error {
		var i int
		var value Value
		if err := rows.Scan(&i, &value); err != nil || value.Null {
			return err
		}
		column := seeks[i].Walk.Column
		literal, fits := column.Literal(value.Text)
		if !fits {
			return fmt.Errorf("cannot go on from the value %s of %s", value, column.SQL())
		}
		literals[i] = literal
		return nil
	})
}

// Next returns the orders of the next page, with only their key and deadline.
func (w *Walk) Next(ctx context.Context, conn dbconn.Conn) ([]Order, error) {
	orders, _, err := NextPages(ctx, conn, []*Walk{w})
	return orders, err
}

// NextPages is [Walk.Next] for each of the walks that is not done, in two statements at most. It reports whether all are done now.
func NextPages(ctx context.Context, conn dbconn.Conn, walks []*Walk) (orders []Order, done bool, err error) {
	walks = slices.DeleteFunc(slices.Clone(walks), func(w *Walk) bool { return w.Done })
	if len(walks) == 0 {
		return nil, true, nil
	}
	ends, err := pageEnds(ctx, conn, walks)
	if err != nil {
		return nil, false, fmt.Errorf("read orders: %w", err)
	}
	selects := make([]string, len(walks))
	for i, w := range walks {
		selects[i] = w.selectPage(ends[i], len(walks))
	}
	values := NewValues(2)
	err = dbconn.Each(ctx, conn, sqltext.UnionAll(selects), func(rows *sql.Rows) error {
		err := values.Read(rows)
		orders = append(orders, walks[0].unpaidOrder(values.Cells[0].Text, deadlineOf(values.Cells[1])))
		return err
	})
	if err != nil {
		return nil, false, fmt.Errorf("read orders: %w", err)
	}
	done = true
	for i, w := range walks {
		w.After = ends[i]
		w.Done = ends[i] == ""
		done = done && w.Done
	}
	return orders, done, nil
}

// pageEnds returns where the next page of each walk ends, or "" if it is the last.
func pageEnds(ctx context.Context, conn dbconn.Conn, walks []*Walk) ([]string, error) {
	seeks := make([]Seek, len(walks))
	for i, w := range walks {
		if w.Column.Name != "" && w.Ends[w.After] == "" {
			seeks[i] = Seek{Walk: w, Where: w.rest(), Direction: "ASC", Offset: cmp.Or(w.Rows, PageRows) - 1}
		}
	}
	ends, err := SeekAll(ctx, conn, seeks)
	for i, w := range walks {
		ends[i] = cmp.Or(ends[i], w.Ends[w.After])
		if ends[i] == w.After {
			// A local time in the hour that is repeated in autumn may not move the walk on.
			ends[i] = ""
		}
		if w.Ends != nil {
			w.Ends[w.After] = ends[i]
		}
	}
	return ends, err
}

// rest is the condition for the rows that the walk has yet to read.
func (w *Walk) rest() string {
	switch {
	case w.Column.Name == "":
		return "TRUE"
	case w.After == "":
		return w.Column.SQL() + " IS NOT NULL"
	default:
		return w.Column.SQL() + " > " + w.After
	}
}

func (w *Walk) selectPage(end string, selects int) string {
	key := cellOf(w.KeyColumn, selects)
	if w.KeyColumn.ZeroFill {
		// The driver drops the zeros of a number, but not those of a text.
		key = "CONCAT(" + key + ")"
	}
	conditions := []string{w.rest(), "(" + w.Unpaid + ")", w.deadlineMillis() + " >= " + sqltext.Int(max(w.DueFrom.UnixMilli(), 0))}
	if end != "" {
		conditions = append(conditions, w.Column.SQL()+" <= "+end)
	}
	if w.Paid != "" {
		conditions = append(conditions, "("+w.Paid+") IS NOT TRUE")
	}
	return "SELECT " + key + ", " + w.deadlineMillis() + " FROM " + w.from(w.Index) + " WHERE " + strings.Join(conditions, " AND ")
}

// unpaidOrder takes the key as the server prints it.
func (w *Walk) unpaidOrder(printed string, deadline time.Time) Order {
	order := Order{Key: printed, Deadline: deadline, Unpaid: true}
	if w.KeyColumn.Type == "binary" {
		order.Key = strings.TrimRight(printed, "\x00")
	}
	if w.KeyColumn.ZeroFill || w.KeyColumn.Type == "decimal" {
		order.Key, _ = w.KeyColumn.Literal(printed)
	}
	if order.Key != printed {
		order.PaddedKey = printed
	}
	return order
}

package shopdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// ErrNoDeadline means that the recipe cannot tell when an order without a timer is due.
var ErrNoDeadline = errors.New(`the recipe has no order.deadline; add one in Unix seconds, such as deadline = "UNIX_TIMESTAMP(created_at) + 1800"`)

// OrderSQL is what a recipe says about its order table. The SQL is checked and free of comments.
type OrderSQL struct {
	Table, Key string
	// Paid, Hold and Deadline may be empty.
	Unpaid, Paid, Hold, Deadline string
	// Closed holds for a row whose status is the one that order.close gives. It
	// is empty if order.close sets no column of order.unpaid to a constant.
	Closed string
	// CreationTime is when an order was placed, in Unix seconds as Deadline reads that. It is empty if that cannot be told.
	CreationTime string
	// UnpaidWords and DeadlineWords are in lower case. The columns are among them.
	UnpaidWords, DeadlineWords []string
	// NotAboutPayment says that the timeout is for something else, such as confirming receipt. Its orders move on after the close.
	NotAboutPayment bool
	// Shards is empty for one table. Otherwise it describes each table, and Table above is the name with {shard} in it.
	Shards []OrderSQL
}

// Orders reads the order table as a recipe sees it. It locks and changes nothing.
type Orders struct {
	OrderSQL
	Schema    *Table
	KeyColumn Column
}

// OpenOrders reads the table's columns and indexes.
func OpenOrders(ctx context.Context, conn dbconn.Conn, orders OrderSQL) (*Orders, error) {
	described, err := Describe(ctx, conn, orders.Table)
	if err != nil {
		return nil, err
	}
	key, err := described.Column(orders.Key)
	return &Orders{OrderSQL: orders, Schema: described, KeyColumn: key}, err
}

// Columns returns those of the table's columns that are among words.
func (t *Orders) Columns(words []string) []Column {
	return slices.DeleteFunc(slices.Clone(t.Schema.Columns), func(c Column) bool { return !slices.Contains(words, strings.ToLower(c.Name)) })
}

// Order is one row.
type Order struct {
	Key string
	// PaddedKey is the key with the zeros or NULs that the server adds to it, if a walk has found any. The shop may have scheduled either.
	PaddedKey string
	// Deadline is zero for never.
	Deadline time.Time
	// Paid wins: a row that meets both order.paid and order.unpaid is not Unpaid.
	Paid   bool
	Unpaid bool
	OnHold bool
	// AsClosed says that it is neither paid nor unpaid and, as far as can be told, has the status that the recipe's close gives.
	AsClosed bool
	// State is the columns of order.unpaid and order.paid, such as "status=2".
	State string
}

// HasDeadline is false for NULL, and for a 0 that stands for "none".
func (o Order) HasDeadline() bool { return o.Deadline.Year() >= 2000 }

// Usable reports whether a timer could be made for the order. A deadline that is too far away is not in Unix seconds.
func (o Order) Usable(now time.Time) bool {
	return timers.CheckKey(o.Key) == nil && o.HasDeadline() && o.Deadline.Sub(now) <= timers.MaxDelay
}

func (t *Orders) deadlineMillis() string {
	return "CAST(GREATEST(LEAST(CEIL((" + cmp.Or(t.Deadline, "NULL") + ") * 1000), 1e15), 0) AS SIGNED)"
}

func deadlineOf(millis Value) time.Time {
	n, err := strconv.ParseInt(millis.Text, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(n).UTC()
}

// The cells of a row that ReadOrders selects.
const (
	keyCell = iota
	deadlineCell
	unpaidCell
	paidCell
	holdCell
	closedCell
	firstStateCell
)

// wordsOf is enough to find the columns that a predicate names, for display.
func wordsOf(predicate string) []string {
	return strings.FieldsFunc(strings.ToLower(predicate), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// maxLookups bounds the keys of one statement, counted once for each shard.
const maxLookups = 16_000

// ReadOrders returns the orders that exist in any of the shards, under the keys as they were asked for.
func ReadOrders(ctx context.Context, conn dbconn.Conn, shards []*Orders, keys []string) (map[string]Order, error) {
	found := make(map[string]Order, len(keys))
	for some := range slices.Chunk(keys, max(maxLookups/len(shards), 1)) {
		if err := readOrders(ctx, conn, shards, some, found); err != nil {
			return nil, fmt.Errorf("read orders: %w", err)
		}
	}
	return found, nil
}

func readOrders(ctx context.Context, conn dbconn.Conn, shards []*Orders, keys []string, found map[string]Order) error {
	first := shards[0]
	// Two keys, such as "7" and "007", may name one row.
	asked := make(map[string][]string, len(keys))
	var literals []string
	for _, key := range keys {
		if literal, fits := first.KeyColumn.Literal(key); fits {
			asked[literal] = append(asked[literal], key)
			literals = append(literals, literal)
		}
	}
	if len(literals) == 0 {
		return nil
	}
	shown := first.Columns(slices.Concat(first.UnpaidWords, wordsOf(first.Paid)))
	list := strings.Join(literals, ",")
	selects := make([]string, len(shards))
	for i, shard := range shards {
		selects[i] = "SELECT " + shard.cells(shown, len(shards)) + " FROM " + shard.from(shard.Schema.IndexFrom(shard.KeyColumn)) +
			" WHERE " + shard.KeyColumn.SQL() + " IN (" + list + ")"
	}
	values := NewValues(firstStateCell + len(shown))
	return dbconn.Each(ctx, conn, sqltext.KeepInLists+sqltext.UnionAll(selects), func(rows *sql.Rows) error {
		err := values.Read(rows)
		order := orderOf(values.Cells, shown)
		literal, _ := first.KeyColumn.Literal(order.Key)
		for _, key := range asked[literal] {
			// If a key has two rows, an unpaid one counts, so that it is not left open unseen. After that a paid one does.
			if other := found[key]; order.Unpaid || !other.Unpaid && !other.Paid {
				order.Key = key
				found[key] = order
			}
		}
		return err
	})
}

func (t *Orders) cells(shown []Column, selects int) string {
	cells := []string{cellOf(t.KeyColumn, selects), t.deadlineMillis()}
	for _, predicate := range []string{t.Unpaid, cmp.Or(t.Paid, "FALSE"), cmp.Or(t.Hold, "FALSE"), cmp.Or(t.Closed, "TRUE")} {
		cells = append(cells, "("+predicate+") IS TRUE")
	}
	for _, column := range shown {
		cells = append(cells, cellOf(column, selects))
	}
	return strings.Join(cells, ", ")
}

func orderOf(row []Value, shown []Column) Order {
	state := make([]string, len(shown))
	for i, column := range shown {
		state[i] = column.Name + "=" + row[firstStateCell+i].String()
	}
	order := Order{
		Key:      row[keyCell].Text,
		Deadline: deadlineOf(row[deadlineCell]),
		Paid:     row[paidCell].Text == "1",
		OnHold:   row[holdCell].Text == "1",
		State:    strings.Join(state, " "),
	}
	order.Unpaid = !order.Paid && row[unpaidCell].Text == "1"
	order.AsClosed = !order.Paid && !order.Unpaid && row[closedCell].Text == "1"
	return order
}

// cellOf selects a column in one of several SELECTs. Shards may differ in collation, which a UNION would refuse.
func cellOf(column Column, selects int) string {
	if selects > 1 && column.Charset != "" {
		return "CONVERT(" + column.SQL() + " USING utf8mb4)"
	}
	return column.SQL()
}

func (t *Orders) from(index *Index) string {
	if index == nil {
		return t.Schema.SQL
	}
	return t.Schema.SQL + " FORCE INDEX (" + sqltext.Name(index.Name) + ")"
}

// Estimate is about how many rows the table has.
func (t *Orders) Estimate(ctx context.Context, conn dbconn.Conn) (int, error) {
	plan, err := Explain(ctx, conn, "SELECT * FROM "+t.Schema.SQL)
	if len(plan) == 0 {
		return 0, err
	}
	return plan[0].Rows, err
}

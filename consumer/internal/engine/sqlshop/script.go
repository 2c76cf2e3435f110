package sqlshop

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// These bound one round trip, so that little work follows a check that has failed.
const (
	statementsPerTrip = 200
	bytesPerTrip      = 64 << 10
)

// countColumn tells our result from those that a procedure returns.
const countColumn = "ordertimeout_changed"

// script is statements that are run in order, and many in one round trip if the connection allows that.
// The server runs on after a statement whose result we refuse, so the caller must then roll back.
type script struct {
	conn      dbconn.Conn
	pipelined bool
	// countsAll gives every statement a result, so that an error can name the one that raised it.
	countsAll  bool
	statements []statement
}

type statement struct {
	label, sql string
	// row gets each row of a query, and done is called after the last.
	row  func(cells []shopdb.Value) error
	done func() error
	// count gets the number of rows that a write has changed, or the countColumn of a query if selectsCount.
	count        func(rows int64) error
	selectsCount bool
	// isCall marks a statement that may return results of its own.
	isCall bool
}

func anyCount(int64) error { return nil }

// allowsScripts reports whether the DSN has multiStatements=true.
func allowsScripts(ctx context.Context, conn dbconn.Conn) bool {
	_, err := conn.ExecContext(ctx, "DO 0; DO 0")
	return err == nil
}

func (s *script) add(next statement) { s.statements = append(s.statements, next) }

func (s *script) query(label, sql string, row func([]shopdb.Value) error, done func() error) {
	s.add(statement{label: label, sql: sqltext.KeepInLists + sql, row: row, done: done})
}

// run sends the statements that have been added, and forgets them.
func (s *script) run(ctx context.Context) error {
	rest := s.statements
	s.statements = nil
	for len(rest) > 0 {
		size := 1
		for bytes := len(rest[0].sql); s.pipelined && size < min(len(rest), statementsPerTrip) && bytes < bytesPerTrip; size++ {
			bytes += len(rest[size].sql)
		}
		if err := s.send(ctx, rest[:size]); err != nil {
			return err
		}
		rest = rest[size:]
	}
	return nil
}

func (s *script) send(ctx context.Context, trip []statement) error {
	if len(trip) == 1 && trip[0].row == nil && !trip[0].selectsCount {
		changed, err := dbconn.Exec(ctx, s.conn, trip[0].sql)
		if err == nil && trip[0].count != nil {
			err = trip[0].count(changed)
		}
		return within(trip[0].label, err)
	}
	var texts []string
	for i := range trip {
		// Only a count can be told from a procedure's results, so one must stand between them and the next query.
		endsCalls := trip[i].isCall && queryFollows(trip[i+1:])
		if !trip[i].hasResult() && (s.countsAll || endsCalls) {
			trip[i].count = anyCount
		}
		texts = append(texts, trip[i].sql)
		if trip[i].count != nil && !trip[i].selectsCount {
			texts = append(texts, "SELECT ROW_COUNT() AS "+countColumn)
		}
	}
	rows, err := s.conn.QueryContext(ctx, strings.Join(texts, ";"))
	if err != nil {
		return within(suspects(trip), err)
	}
	defer rows.Close()
	// The driver passes over the statements that return no result.
	finished := 0
	for i, next := range trip {
		if !next.hasResult() {
			continue
		}
		if finished > 0 && !rows.NextResultSet() {
			return within(suspects(trip[finished:]), cmp.Or(rows.Err(), errNoResult))
		}
		if err := next.read(rows); err != nil {
			return within(next.label, err)
		}
		finished = i + 1
	}
	for rows.NextResultSet() {
	}
	return within(suspects(trip[finished:]), cmp.Or(rows.Err(), rows.Close()))
}

// queryFollows reports whether a query comes before any count or call.
func queryFollows(rest []statement) bool {
	i := slices.IndexFunc(rest, func(s statement) bool { return s.hasResult() || s.isCall })
	return i >= 0 && rest[i].row != nil
}

var errNoResult = errors.New("the server sent no result")

func (s statement) hasResult() bool { return s.count != nil || s.row != nil }

func (s statement) read(rows *sql.Rows) error {
	if s.count != nil {
		return s.readCount(rows)
	}
	if err := shopdb.EachRow(rows, s.row); err != nil || s.done == nil {
		return err
	}
	return s.done()
}

func (s statement) readCount(rows *sql.Rows) error {
	for {
		names, _ := rows.Columns()
		if slices.Equal(names, []string{countColumn}) {
			return shopdb.EachRow(rows, func(cells []shopdb.Value) error {
				changed, _ := strconv.ParseInt(cells[0].Text, 10, 64)
				return s.count(changed)
			})
		}
		if !rows.NextResultSet() {
			return cmp.Or(rows.Err(), errNoResult)
		}
	}
}

// suspects names the statements up to the next result. The server does not say which of them failed.
func suspects(unfinished []statement) string {
	var labels []string
	for _, s := range unfinished {
		if !slices.Contains(labels, s.label) {
			labels = append(labels, s.label)
		}
		if s.hasResult() {
			break
		}
	}
	return strings.Join(labels, " or ")
}

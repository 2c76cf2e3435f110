package outbox

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Unaddressed is the receiver, and the queue, of an event written by a producer,
// which does not know who listens. A consumer copies it to each of its receivers.
const Unaddressed = ""

const (
	// maxStatementBytes keeps an INSERT well under the smallest usual max_allowed_packet.
	maxStatementBytes = 1 << 20

	updateRows = "UPDATE ordertimeout_events FORCE INDEX (PRIMARY) SET "
)

// Store reads and writes the events of one scope.
type Store struct {
	Conn  dbconn.Conn
	Scope string
}

// Row is an event on its way to one receiver.
type Row struct {
	ID       int64
	Receiver string
	// Refusals counts the deliveries that have failed.
	Refusals int
	Event    Event
}

// IDs returns the id of each row.
func IDs(rows []Row) []int64 {
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}

// Add writes rows in the transaction of the change that they announce.
func (s Store) Add(ctx context.Context, rows ...Row) error {
	var values []string
	size := 0
	for i, row := range rows {
		body, err := json.Marshal(row.Event)
		if err != nil {
			return fmt.Errorf("encode event: %w", err)
		}
		queue := queueFor(row.Receiver, row.Event.Type, 0)
		value := sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(string(queue)), "UTC_TIMESTAMP(3)", sqltext.Bytes(string(body)))
		values = append(values, value)
		size += len(value)
		if size < maxStatementBytes && i < len(rows)-1 {
			continue
		}
		_, err = dbconn.Exec(ctx, s.Conn, "INSERT INTO ordertimeout_events (scope, receiver, next_at, body) VALUES "+strings.Join(values, ","))
		if err != nil {
			return fmt.Errorf("write events: %w", err)
		}
		values = nil
		size = 0
	}
	return nil
}

func (s Store) fromIndex() string {
	return " FROM ordertimeout_events FORCE INDEX (by_turn) WHERE scope = " + sqltext.Bytes(s.Scope)
}

// DueQueues returns the queues in which an event's turn has come.
func (s Store) DueQueues(ctx context.Context) ([]Queue, error) {
	var due []Queue
	// Each query reads the head of the next queue. GROUP BY might read every row of a large backlog.
	next := ""
	for found := true; found; {
		found = false
		query := "SELECT receiver, next_at <= UTC_TIMESTAMP(3)" + s.fromIndex() + next + " ORDER BY receiver, next_at LIMIT 1"
		err := dbconn.Each(ctx, s.Conn, query, func(head *sql.Rows) error {
			var queue string
			var isDue bool
			err := head.Scan(&queue, &isDue)
			if isDue {
				due = append(due, Queue(queue))
			}
			found = true
			next = " AND receiver > " + sqltext.Bytes(queue)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return due, nil
}

// Due returns the ids of up to limit rows of a queue whose turn came at least age ago.
func (s Store) Due(ctx context.Context, queue Queue, age time.Duration, limit int) ([]int64, error) {
	return dbconn.Column[int64](ctx, s.Conn, "SELECT id"+s.fromIndex()+" AND receiver = "+sqltext.Bytes(string(queue))+
		" AND next_at <= "+sqltext.FromNow(-age)+" ORDER BY next_at, id LIMIT "+sqltext.Int(limit))
}

// Backlog counts the events that their receivers have yet to take, up to limit.
// It leaves out unaddressed and shelved events, which no receiver is waiting for.
func (s Store) Backlog(ctx context.Context, limit int) (int, error) {
	rows := "SELECT 1" + s.fromIndex() + " AND receiver > '' AND receiver < '" + shelvedMark + "' LIMIT " + sqltext.Int(limit)
	counts, err := dbconn.Column[int64](ctx, s.Conn, "SELECT COUNT(*) FROM ("+rows+") bounded")
	if err != nil {
		return 0, err
	}
	return int(counts[0]), nil
}

// Lock locks the rows among ids that are still due, passing over busy ones.
func (s Store) Lock(ctx context.Context, ids []int64) ([]Row, error) {
	var rows []Row
	query := sqltext.KeepInLists + "SELECT id, receiver, attempts, body FROM ordertimeout_events FORCE INDEX (PRIMARY) WHERE " + byIDs(ids) +
		" AND next_at <= UTC_TIMESTAMP(3) FOR UPDATE SKIP LOCKED"
	err := dbconn.Each(ctx, s.Conn, query, func(result *sql.Rows) error {
		var row Row
		var queue string
		var body sql.RawBytes
		if err := result.Scan(&row.ID, &queue, &row.Refusals, &body); err != nil {
			return err
		}
		if err := json.Unmarshal(body, &row.Event); err != nil {
			return fmt.Errorf("read row %d of ordertimeout_events: %w", row.ID, err)
		}
		row.Receiver = Queue(queue).Receiver()
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Delay gives rows their next turn after d, and counts no refusal.
func (s Store) Delay(ctx context.Context, ids []int64, d time.Duration) error {
	return s.change(ctx, updateRows+"next_at = "+sqltext.FromNow(d), ids)
}

// RecordRefusal puts rows off by a second, doubling with each refusal up to about a minute,
// and moves them to the queue of their new stage.
func (s Store) RecordRefusal(ctx context.Context, rows []Row) error {
	byQueue := map[Queue][]int64{}
	for _, row := range rows {
		queue := queueFor(row.Receiver, row.Event.Type, row.Refusals+1)
		byQueue[queue] = append(byQueue[queue], row.ID)
	}
	for queue, ids := range byQueue {
		err := s.change(ctx, updateRows+"receiver = "+sqltext.Bytes(string(queue))+
			", next_at = UTC_TIMESTAMP(3) + INTERVAL (1 << LEAST(attempts, 6)) SECOND, attempts = attempts + 1", ids)
		if err != nil {
			return err
		}
	}
	return nil
}

// Shelve takes rows of a queue out of the backlog. They are still delivered if their receiver comes back.
func (s Store) Shelve(ctx context.Context, queue Queue, ids []int64) error {
	return s.change(ctx, updateRows+"receiver = "+sqltext.Bytes(string(queue.shelf()))+", next_at = UTC_TIMESTAMP(3)", ids)
}

// Delete removes rows.
func (s Store) Delete(ctx context.Context, ids []int64) error {
	return s.change(ctx, "DELETE e FROM ordertimeout_events e FORCE INDEX (PRIMARY)", ids)
}

func (s Store) change(ctx context.Context, statement string, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	// The condition on body is always true. With ids alone a DELETE may scan the table
	// in spite of FORCE INDEX, and would then wait for other transactions' new rows.
	_, err := dbconn.Exec(ctx, s.Conn, sqltext.KeepInLists+statement+" WHERE "+byIDs(ids)+" AND body <> ''")
	return err
}

func byIDs(ids []int64) string { return "id IN " + sqltext.List(ids, sqltext.Int[int64]) }

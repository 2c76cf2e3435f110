package outbox

import (
	"context"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// RecallRefund deletes the latest announcement of a refund, if no consumer has addressed it yet,
// and reports whether it did. The announcement was not written before since.
func (s Store) RecallRefund(ctx context.Context, key, paymentID string, since time.Time) (bool, error) {
	// The plain read locks no gap, and it always sees what its own transaction has written.
	ids, err := dbconn.Column[int64](ctx, s.Conn, "SELECT id FROM ordertimeout_events FORCE INDEX (by_turn) WHERE scope = "+sqltext.Bytes(s.Scope)+
		" AND receiver = "+sqltext.Bytes(Unaddressed)+" AND next_at >= "+sqltext.Time(since)+
		" AND "+fieldIs("type", string(RefundDue))+" AND "+fieldIs("key", key)+" AND "+fieldIs("payment_id", paymentID)+
		" ORDER BY next_at DESC, id DESC LIMIT 1")
	if len(ids) == 0 {
		return false, err
	}
	deleted, err := dbconn.Exec(ctx, s.Conn, "DELETE FROM ordertimeout_events WHERE id = "+sqltext.Int(ids[0]))
	return deleted == 1, err
}

// RefundsOnTheirWay returns the payment ids of the refunds that are being announced to a receiver, or wait for another try.
func (s Store) RefundsOnTheirWay(ctx context.Context, receiver string) ([]string, error) {
	queues := []string{receiver}
	for _, refusals := range []int{0, lastEarlyRetry, lastEarlyRetry + 1} {
		queues = append(queues, string(queueFor(receiver, RefundDue, refusals)))
	}
	queues = append(queues, string(Queue(receiver).shelf()), string(queueFor(receiver, RefundDue, 0).shelf()))
	return dbconn.Column[string](ctx, s.Conn, "SELECT IFNULL("+field("payment_id")+", '')"+s.fromIndex()+" AND receiver IN "+sqltext.BytesList(queues)+
		" AND next_at > UTC_TIMESTAMP(3) AND "+fieldIs("type", string(RefundDue)))
}

// field is a text field of an event, as bytes.
func field(name string) string {
	return "CAST(JSON_UNQUOTE(JSON_EXTRACT(CONVERT(body USING utf8mb4), '$." + name + "')) AS BINARY)"
}

// fieldIs is the condition that a text field of an event has exactly this value.
func fieldIs(name, value string) string {
	return field(name) + " = CAST(" + sqltext.Bytes(value) + " AS BINARY)"
}

package ordertable

import (
	"context"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// NewestPaid returns up to limit keys of paid orders from the last page of the table, or of its shards in turn.
func (t *Table) NewestPaid(ctx context.Context, limit int) (keys []string, err error) {
	if !t.KnowsPaid() {
		return nil, nil
	}
	err = t.use(ctx, func(shards []*shopdb.Orders) error {
		for _, shard := range shards {
			walk := shard.Walk()
			if walk.Index == nil || len(keys) == limit {
				continue
			}
			lastPage := lastRows(walk, shard.KeyColumn.SQL()+" AS order_key, "+walk.Column.SQL()+" AS place, ("+shard.Paid+") IS TRUE AS is_paid", PageRows)
			paid, err := dbconn.Column[string](ctx, t.conn, "SELECT order_key FROM ("+lastPage+") newest WHERE is_paid AND order_key IS NOT NULL"+
				" ORDER BY place DESC LIMIT "+sqltext.Int(limit-len(keys)))
			if err != nil {
				return err
			}
			keys = append(keys, paid...)
		}
		return nil
	})
	return keys, err
}

// lastRows selects from the rows at the end of a walk, which are the newest if keys grow with time.
func lastRows(walk shopdb.Walk, cells string, rows int) string {
	table := walk.Schema.SQL
	return "SELECT " + cells + " FROM " + table + " ORDER BY " + table + "." + walk.Column.SQL() + " DESC LIMIT " + sqltext.Int(rows)
}

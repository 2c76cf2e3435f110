package check

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// checkUnlistedShards looks for numbered tables that the recipe lacks, such as a new month's.
func (c *checker) checkUnlistedShards(ctx context.Context, conn dbconn.Conn, orders shopdb.OrderSQL) {
	pattern := ordertable.Identity(orders).Name
	nameColumn := "table_name FROM information_schema.tables WHERE table_schema = DATABASE()"
	if strings.Contains(pattern, ".") {
		nameColumn = "CONCAT(table_schema, '.', table_name) FROM information_schema.tables"
	}
	tables, err := dbconn.Column[string](ctx, conn, "SELECT "+nameColumn+" ORDER BY 1")
	if err != nil {
		c.note("order.shards", "the tables cannot be listed: "+err.Error(), "")
		return
	}
	var listed []string
	for _, shard := range orders.Shards {
		listed = append(listed, strings.ToLower(ordertable.Identity(shard).Name))
	}
	numbered := regexp.MustCompile(`(?i)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\{shard\}`, `[0-9_]+`) + `$`)
	unlisted := slices.DeleteFunc(tables, func(table string) bool {
		return !numbered.MatchString(table) || slices.Contains(listed, strings.ToLower(table))
	})
	if len(unlisted) > 0 {
		c.note("order.shards", "these tables look like shards but are not listed, so their orders never close: "+strings.Join(unlisted, ", "),
			"add each that gets new orders to order.shards, and restart the consumers")
	}
}

package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// clockSkew is how far the shop's clock may be ahead of the database's.
const clockSkew = 2 * time.Minute

// checkDeadlines tries order.deadline on the newest orders.
func (c *checker) checkDeadlines(ctx context.Context, conn dbconn.Conn, orders *shopdb.Orders) error {
	walk := orders.Walk()
	if walk.Index == nil {
		return nil
	}
	var err error
	if walk.After, err = walk.Seek(ctx, conn, "TRUE", "DESC", shopdb.PageRows-1); err != nil {
		return err
	}
	newest := "FROM " + orders.Schema.SQL + " WHERE TRUE"
	if walk.After != "" {
		newest += " AND " + walk.Column.SQL() + " > " + walk.After
	}
	sample, err := walk.Next(ctx, conn)
	if err != nil {
		return err
	}
	now := time.Now()
	usable := slices.DeleteFunc(slices.Clone(sample), func(order shopdb.Order) bool { return !order.Usable(now) })
	switch {
	case len(sample) == 0:
		err = c.checkNullDeadlines(ctx, conn, orders, newest)
	case len(usable) == 0:
		last := sample[len(sample)-1]
		c.problem("order.deadline", fmt.Sprintf("no unpaid order that was tried could have a timer: %s is due in the year %d", shopdb.Display(last.Key), last.Deadline.Year()),
			"give Unix seconds, at most a year ahead: put UNIX_TIMESTAMP() around a DATETIME, or divide milliseconds by 1000")
		return nil
	default:
		last := usable[len(usable)-1]
		c.ok("order.deadline", "the unpaid order %s is due at %s, when it is now %s", shopdb.Display(last.Key), last.Deadline.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	if err != nil || orders.CreationTime == "" {
		return err
	}
	ahead, err := dbconn.Column[int64](ctx, conn, "SELECT CAST(LEAST(IFNULL(MAX("+orders.CreationTime+") - UNIX_TIMESTAMP(), 0), 1e9) AS SIGNED) "+newest)
	if err == nil && time.Duration(ahead[0])*time.Second > clockSkew {
		c.problem("order.deadline", fmt.Sprintf("as it reads the creation times, the newest order was placed %s in the future, so orders would close that much too late", time.Duration(ahead[0])*time.Second),
			"the shop writes its times in another zone than the database session's; convert them in order.deadline, as deploy/recipes/text-statuses.toml does")
	}
	return err
}

// checkNullDeadlines is for a table in which none of the newest unpaid orders has a deadline.
func (c *checker) checkNullDeadlines(ctx context.Context, conn dbconn.Conn, orders *shopdb.Orders, newest string) error {
	unpaid := " AND (" + orders.Unpaid + ") AND (" + cmp.Or(orders.Paid, "FALSE") + ") IS NOT TRUE"
	without, err := dbconn.Column[int64](ctx, conn, "SELECT COUNT(*) "+newest+unpaid)
	if err != nil || without[0] == 0 {
		return err
	}
	with, err := dbconn.Column[int64](ctx, conn, "SELECT 1 FROM "+orders.Schema.SQL+" WHERE ("+orders.Deadline+") IS NOT NULL"+unpaid+" LIMIT 1")
	if err == nil && len(with) == 0 {
		c.problem("order.deadline", "it is NULL for every unpaid order, so none would ever close",
			"look for a sub-query that finds no row, or a CONVERT_TZ with a named zone on a server whose time zone tables are empty")
	}
	return err
}

package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// largeTable is the size from which a scan counts although an index could serve. The server often scans a smaller table by choice.
const largeTable = 1000

func (c *checker) checkScopeOwner(ctx context.Context, conn dbconn.Conn, review sqlshop.Findings) {
	scope, _ := c.ServedScope()
	store := timers.Store{Conn: conn, Scope: scope}
	if err := store.CheckOrderTable(ctx, ordertable.Identity(review.Orders)); errors.Is(err, timers.ErrScopeTaken) {
		c.problem("scope", err.Error(), "")
	}
}

func (c *checker) checkAgainstTables(ctx context.Context, conn dbconn.Conn, review sqlshop.Findings) {
	c.checkTable(ctx, conn, review.Tables[0])
	shown := len(c.findings)
	for _, shard := range review.Tables[1:] {
		c.checkTable(ctx, conn, shard)
	}
	// The other shards would say the same again, so only their problems are kept.
	problems := slices.DeleteFunc(c.findings[shown:], func(finding Finding) bool { return finding.Level != Problem })
	c.findings = c.findings[:shown+len(problems)]
	if len(review.Tables) > 1 {
		c.ok("order.shards", "%d shards were checked", len(review.Tables))
	}
	if len(review.Orders.Shards) > 0 && len(review.Faults) == 0 {
		c.checkUnlistedShards(ctx, conn, review.Orders)
	}
}

func (c *checker) checkTable(ctx context.Context, conn dbconn.Conn, table sqlshop.TableFindings) {
	orders, err := shopdb.OpenOrders(ctx, conn, table.Orders)
	if err != nil {
		c.problem("order", err.Error(), "run check again")
		return
	}
	c.checkOrders(orders)
	for _, step := range table.Steps {
		if err := c.checkStep(ctx, conn, orders.KeyColumn, step); err != nil {
			c.note(step.Label, "its plan cannot be told: "+err.Error(), "")
		}
	}
	c.checkDiscovery(ctx, conn, orders)
}

// checkStep asks the server how it would run a step, and reports each scan.
func (c *checker) checkStep(ctx context.Context, conn dbconn.Conn, key shopdb.Column, step sqlshop.StepFindings) error {
	one, _ := key.Literal("1")
	other, _ := key.Literal("2")
	query := step.ForExplain(one, other)
	if strings.HasPrefix(strings.ToLower(query), "call") {
		c.note(step.Label, "what a procedure reads and writes cannot be checked, and its rows cannot be locked ahead", "")
		return nil
	}
	plan, err := shopdb.Explain(ctx, conn, query)
	if err != nil {
		return err
	}
	var ways []string
	sound := true
	for _, access := range plan {
		text, remedy := judgeAccess(ctx, conn, key, step, access)
		if text != "" {
			c.problem(step.Label, text, remedy)
			sound = false
		} else if access.Index != "" {
			ways = append(ways, "reads "+access.Alias+" by the index "+access.Index)
		}
	}
	if step.Table != "" {
		way, err := c.checkUpdate(ctx, conn, step)
		if way == "" {
			return err
		}
		ways = append(ways, way)
	}
	if sound {
		c.ok(step.Label, "%s", cmp.Or(strings.Join(ways, ", "), "needs no further index"))
	}
	return nil
}

// judgeAccess describes a scan that would slow down every close, and its remedy. For any other access it returns nothing.
func judgeAccess(ctx context.Context, conn dbconn.Conn, key shopdb.Column, step sqlshop.StepFindings, access shopdb.Access) (text, remedy string) {
	if !access.Scans() {
		return "", ""
	}
	text = fmt.Sprintf("it would scan %s (now about %d rows) for every close", access.Alias, access.Rows)
	table, compared := comparedColumns(ctx, conn, step, access.Alias)
	for _, column := range compared {
		switch {
		case column.withKey && column.IsText() && key.IsExactNumber():
			return text + ": " + column.SQL() + " is text and is compared with a number, so no index serves",
				"compare it with text, as in " + column.SQL() + " = CONCAT(@key), and give it an index if it has none"
		case table.IndexFrom(column.Column) == nil && (column.withKey || !access.HasChoice):
			return text, table.CreateIndex(column.Column)
		}
	}
	if access.HasChoice && access.Rows < largeTable {
		return "", ""
	}
	return text, "compare an indexed column, with no function or OR around it and in the same type and character set, with @keys or @key"
}

type comparedColumn struct {
	shopdb.Column
	withKey bool
}

// comparedColumns returns the columns of a table that the step compares with the order's key, or else with another table.
func comparedColumns(ctx context.Context, conn dbconn.Conn, step sqlshop.StepFindings, alias string) (*shopdb.Table, []comparedColumn) {
	i := slices.IndexFunc(step.Sources, func(source sqlshop.Source) bool { return strings.EqualFold(source.Alias, alias) })
	if i < 0 {
		return nil, nil
	}
	table, err := shopdb.Describe(ctx, conn, step.Sources[i].Table)
	if err != nil {
		return nil, nil
	}
	var withKey, joined []comparedColumn
	for _, link := range step.Links {
		column, err := table.Column(link.From.Name)
		switch {
		case err != nil || !strings.EqualFold(link.From.Table, alias) && link.From.Table != "":
		case link.To.IsKey():
			withKey = append(withKey, comparedColumn{Column: column, withKey: true})
		case link.To.Table != "":
			joined = append(joined, comparedColumn{Column: column})
		}
	}
	if len(withKey) > 0 {
		return table, withKey
	}
	return table, joined
}

// checkUpdate says how a step finds the rows that it updates, or reports that it cannot. The close forces that index.
func (c *checker) checkUpdate(ctx context.Context, conn dbconn.Conn, step sqlshop.StepFindings) (way string, err error) {
	table, err := shopdb.Describe(ctx, conn, step.Table)
	if err != nil {
		return "", err
	}
	columns := make([]shopdb.Column, len(step.Key))
	for i, name := range step.Key {
		if columns[i], err = table.Column(name); err != nil {
			return "", err
		}
	}
	index := table.IndexOn(columns)
	if index == nil {
		c.problem(step.Label, "its update would scan "+table.SQL+" for every close", table.CreateIndex(columns...))
		return "", nil
	}
	return "updates " + table.SQL + " by the index " + index.Name, nil
}

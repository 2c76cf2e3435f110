package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

var partOfRecipe = regexp.MustCompile(`(?s)^((?:order|trade)\.\w+|release (?:"(?:[^"\\]|\\.)*"|\d+)): (.*)`)

func (c *checker) checkRecipe(ctx context.Context, db *gorm.DB) {
	if c.Recipe == "" {
		c.problem("recipe", "ORDERTIMEOUT_RECIPE is not set", "give the path of the TOML file that says how this shop closes an order; see docs/recipes.md")
		return
	}
	review := sqlshop.Review(ctx, db, string(c.Recipe))
	for _, fault := range review.Faults {
		c.recipeProblem(fault)
	}
	switch {
	case db == nil:
		c.note("recipe", "it was not compared with the tables, as MySQL cannot be reached", "")
	case review.Orders.Table != "":
		c.checkScopeOwner(ctx, dbconn.Of(db), review)
		c.checkAgainstTables(ctx, dbconn.Of(db), review)
	case len(review.Faults) == 0:
		// The recipe has only a close_url.
		c.checkScopeOwner(ctx, dbconn.Of(db), review)
	}
	for _, note := range review.Notes {
		c.note(note.Part, note.Text, note.Remedy)
	}
}

func (c *checker) recipeProblem(fault error) {
	remedy := "correct it in " + string(c.Recipe) + "; see docs/recipes.md"
	if isDenied(fault) || errors.Is(fault, shopdb.ErrNoTable) {
		remedy = "if the name is right, GRANT this user that privilege: a close needs SELECT on what it reads, and UPDATE, INSERT or DELETE on what it writes"
	}
	match := partOfRecipe.FindStringSubmatch(fault.Error())
	if match == nil {
		c.problem("recipe", fault.Error(), remedy)
		return
	}
	c.problem(match[1], match[2], remedy)
}

// checkOrders says how an order is found.
func (c *checker) checkOrders(orders *shopdb.Orders) {
	index := orders.Schema.IndexFrom(orders.KeyColumn)
	switch {
	case index == nil:
		c.problem("order", "every close would scan "+orders.Schema.SQL+", which has no index on "+orders.KeyColumn.SQL(), orders.Schema.CreateIndex(orders.KeyColumn))
	case !orders.Schema.IsUnique([]shopdb.Column{orders.KeyColumn}):
		c.note("order", fmt.Sprintf("finds %s by the index %s, which is not unique; an order whose key has two rows is parked", orders.Schema.SQL, index.Name), "")
	default:
		c.ok("order", "finds %s by the index %s", orders.Schema.SQL, index.Name)
	}
}

func (c *checker) checkDiscovery(ctx context.Context, conn dbconn.Conn, orders *shopdb.Orders) {
	plan, err := ordertable.Choose(ctx, conn, orders)
	switch {
	case errors.Is(err, shopdb.ErrNoDeadline) && bool(c.Discover):
		c.problem("discovery", "ORDERTIMEOUT_DISCOVER is on, but the recipe has no order.deadline that works", `add one in Unix seconds, such as deadline = "UNIX_TIMESTAMP(created_at) + 1800"`)
	case errors.Is(err, shopdb.ErrNoDeadline):
		c.note("discovery", "without order.deadline, only the orders that the shop schedules are closed", "")
	case err != nil:
		c.problem("discovery", err.Error(), "correct order.deadline")
	case plan.Method == ordertable.ByPass:
		c.note("discovery", plan.String(), plan.Advice())
	default:
		c.ok("discovery", "%s", plan)
	}
	if err != nil {
		return
	}
	if err := c.checkDeadlines(ctx, conn, orders); err != nil {
		c.problem("order.deadline", err.Error(), "correct it, so that it works for every unpaid order")
	}
}

package sqlshop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/claim"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

// maxRedos bounds the time for which a batch keeps its rows while it sorts out orders that get in each other's way.
const maxRedos = 32

// refusal is a check that failed among the writes. They are undone, and made again for fewer orders.
type refusal struct{ error }

// errChanged says that what was read for an order is out of date.
var errChanged = errors.New("another order's close has changed what this one holds")

// closing is one run of a plan on a batch.
type closing struct {
	*plan
	batch  *claim.Batch
	script script
	redos  int
	// hasWritten says that the first savepoint is set.
	hasWritten bool
}

// close reads what the orders hold, claims those rows, and writes. depth numbers its savepoint.
func (c *closing) close(ctx context.Context, orders []*order, depth int) error {
	for _, stage := range []func(context.Context, []*order) error{c.read, c.claim, c.dropUnfit, c.claimAllSideRows} {
		if err := stage(ctx, orders); err != nil {
			return err
		}
		orders = c.remaining(orders)
		if len(orders) == 0 {
			return nil
		}
	}
	c.script.add(statement{label: closeLabel, sql: "SAVEPOINT " + savepoint(depth)})
	c.hasWritten = true
	cause := c.write(ctx, orders)
	if _, refused := errors.AsType[refusal](cause); !refused {
		return cause
	}
	if err := c.rollBack(ctx, depth); err != nil {
		return err
	}
	return c.redo(ctx, orders, cause, depth+1)
}

func savepoint(depth int) string { return fmt.Sprint("ordertimeout_", depth) }

func (c *closing) rollBack(ctx context.Context, depth int) error {
	c.script.statements = []statement{{label: closeLabel, sql: "ROLLBACK TO SAVEPOINT " + savepoint(depth)}}
	return c.script.run(ctx)
}

// redo closes the orders that are left after a refusal. If none has left, it halves them until the one at fault stands alone.
func (c *closing) redo(ctx context.Context, orders []*order, cause error, depth int) error {
	rest := c.remaining(orders)
	parts := [][]*order{rest}
	switch {
	case len(rest) < len(orders):
	case len(rest) > 1:
		parts = [][]*order{rest[:len(rest)/2], rest[len(rest)/2:]}
	case errors.Is(cause, errChanged):
		c.lookAgain(rest)
	default:
		c.batch.Leave(rest[0].key, cause)
	}
	for _, part := range parts {
		c.redos++
		if c.redos > maxRedos {
			c.lookAgain(part)
		}
		if err := c.close(ctx, c.remaining(part), depth); err != nil {
			return err
		}
	}
	return nil
}

func (r refusal) Unwrap() error { return r.error }

// lookAgain takes orders out of the batch as if their rows were busy, so that they come back at once with no failure.
func (c *closing) lookAgain(orders []*order) {
	for _, o := range orders {
		c.batch.Leave(o.key, claim.BusyRow{Table: o.shard.orders, Row: o.row})
	}
}

func (c *closing) remaining(orders []*order) []*order {
	return slices.DeleteFunc(slices.Clone(orders), func(o *order) bool { return !c.batch.Has(o.key) })
}

// read runs every select. An order with a line that cannot be given back leaves the batch.
func (c *closing) read(ctx context.Context, orders []*order) error {
	for _, s := range c.rowSteps() {
		c.addSelect(s, orders, func(o *order, held []holding, fault error) error {
			o.held[s.place] = held
			if fault != nil {
				c.batch.Leave(o.key, within(s.label, fault))
			}
			return nil
		})
	}
	return c.script.run(ctx)
}

func (p *plan) rowSteps() []*step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return !s.isRowStep() })
}

// claim locks the rows that the orders hold, and marks those that do not exist.
func (c *closing) claim(ctx context.Context, orders []*order) error {
	if len(c.steps) > 1 || len(c.steps[0].sideRows) > 0 {
		if err := c.batch.BeginClaims(ctx); err != nil {
			return err
		}
	}
	for _, s := range c.rowSteps() {
		for writer, orders := range s.writers(orders) {
			if err := c.claimRows(ctx, writer, orders); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *closing) claimRows(ctx context.Context, s *step, orders []*order) error {
	needs := make([]claim.Need, 0, len(orders))
	for _, o := range orders {
		for _, h := range o.held[s.place] {
			needs = append(needs, claim.Need{Key: o.key, Row: h.row})
		}
	}
	missing, err := c.batch.Claim(ctx, s.table, needs)
	if err != nil {
		return within(s.label, err)
	}
	gone := map[shopdb.Row]bool{}
	for _, need := range missing {
		gone[need.Row] = true
		if !s.skipMissing {
			c.batch.Leave(need.Key, fmt.Errorf(`%s: %s has no row with %s = %s; restore it, or set missing = "skip"`,
				s.label, s.table.Name(), strings.Join(s.Key, ", "), need.Row))
		}
	}
	for _, o := range orders {
		for i, h := range o.held[s.place] {
			o.held[s.place][i].gone = gone[h.row]
		}
	}
	return nil
}

// dropUnfit takes out each order that would fail require even if it closed first. That costs no rollback, however many they are.
func (c *closing) dropUnfit(ctx context.Context, orders []*order) error {
	for _, s := range c.steps {
		for writer, orders := range s.writers(orders) {
			if writer.requireFirst {
				c.addDropUnfit(writer, orders)
			}
		}
	}
	return c.script.run(ctx)
}

func (c *closing) addDropUnfit(s *step, orders []*order) {
	byAmount := map[string]map[shopdb.Row][]string{}
	for _, o := range orders {
		for _, h := range o.held[s.place] {
			amount := h.amount.String()
			if byAmount[amount] == nil {
				byAmount[amount] = map[shopdb.Row][]string{}
			}
			byAmount[amount][h.row] = append(byAmount[amount][h.row], o.key)
		}
	}
	for amount, holders := range byAmount {
		same := &share{amount: amount, rows: slices.Collect(maps.Keys(holders))}
		c.addRequire(s, []*share{same}, func(row shopdb.Row) error {
			cause := within(s.label, s.unmet(row))
			for _, key := range holders[row] {
				c.batch.Leave(key, cause)
			}
			return nil
		})
	}
}

func (c *closing) claimAllSideRows(ctx context.Context, orders []*order) error {
	for _, s := range c.steps {
		for writer, orders := range s.writers(orders) {
			for _, side := range writer.sideRows {
				if err := c.claimSideRows(ctx, writer, side, c.remaining(orders)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

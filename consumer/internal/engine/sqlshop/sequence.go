package sqlshop

import (
	"context"
	"fmt"
	"slices"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// write closes the orders and runs the steps, in the order of the file. The
// steps from the first that must run order by order to the last such one are
// repeated for each round of orders. The others run once.
func (c *closing) write(ctx context.Context, orders []*order) error {
	first, end := c.orderedSpan(orders)
	for shard, orders := range byShard(orders) {
		if !shard.orders.Unique() {
			// A second row may differ from an order's only in letter case.
			c.addOrderCount(shard, orders, "TRUE", errAmbiguousKey)
		}
	}
	if err := c.addSteps(ctx, c.steps[:first], orders); err != nil {
		return err
	}
	for _, round := range c.rounds(c.steps[first:end], orders) {
		c.addRereads(round)
		if err := c.addSteps(ctx, c.steps[first:end], round); err != nil {
			return err
		}
	}
	if err := c.addSteps(ctx, c.steps[end:], orders); err != nil {
		return err
	}
	for shard, orders := range byShard(orders) {
		c.addClosedCheck(shard, orders)
	}
	return c.script.run(ctx)
}

// orderedSpan returns the places of the first step that runs order by order, and of the one after the last.
func (c *closing) orderedSpan(orders []*order) (first, end int) {
	for i, s := range c.steps {
		hasNegative := s.oneSigned && slices.ContainsFunc(orders, func(o *order) bool {
			return slices.ContainsFunc(o.held[i], func(h holding) bool { return h.amount.IsNegative() })
		})
		if s.inOrder == "" && !hasNegative {
			continue
		}
		if end == 0 {
			first = i
		}
		end = i + 1
	}
	// A select sees its order before the close.
	if c.rereadStatus || slices.ContainsFunc(c.steps, func(s *step) bool { return s.reread }) {
		first = 0
	}
	return first, end
}

// rounds puts the orders in a sequence. Where the steps depend on each other only
// through held rows, orders that share no row go side by side in one round.
func (c *closing) rounds(steps []*step, orders []*order) [][]*order {
	switch {
	case len(steps) == 0:
		return nil
	case c.singly:
		return oneByOne(orders)
	}
	type place struct {
		table string
		row   shopdb.Row
	}
	var rounds [][]*order
	firstFree := map[place]int{}
	for _, o := range orders {
		var places []place
		round := 0
		for _, s := range steps {
			for _, h := range o.held[s.place] {
				if s.inOrder != "" || s.oneSigned {
					at := place{table: bareName(o.shard.steps[s.place].Table), row: h.row}
					places = append(places, at)
					round = max(round, firstFree[at])
				}
			}
		}
		for _, at := range places {
			firstFree[at] = round + 1
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], o)
	}
	return rounds
}

func (c *closing) addSteps(ctx context.Context, steps []*step, orders []*order) error {
	for _, s := range steps {
		for writer, orders := range s.writers(orders) {
			if err := c.claimAgain(ctx, writer, orders); err != nil {
				return err
			}
			c.addWrite(writer, orders)
		}
	}
	return nil
}

// claimAgain claims the side rows that could not be found before the earlier steps had run.
func (c *closing) claimAgain(ctx context.Context, s *step, orders []*order) error {
	for _, side := range s.sideRows {
		if !side.again {
			continue
		}
		if err := c.claimSideRows(ctx, s, side, orders); err != nil {
			return err
		}
		if len(c.remaining(orders)) < len(orders) {
			return refusal{errChanged}
		}
	}
	return nil
}

// addRereads checks that what was read for the whole batch still holds when these orders' turn comes.
// The writes need not wait for the answer, as they are undone if it is no.
func (c *closing) addRereads(orders []*order) {
	if c.rereadStatus {
		for shard, orders := range byShard(orders) {
			c.addOrderCount(shard, orders, fmt.Sprintf("%s = %d", shard.status, shop.Unpaid), errChanged)
		}
	}
	for _, s := range c.steps {
		if s.reread {
			c.addSelect(s, orders, func(o *order, held []holding, fault error) error {
				if fault != nil || !slices.EqualFunc(held, o.held[s.place], func(a, b holding) bool { return a.row == b.row && a.amount.Equal(b.amount) }) {
					return refusal{errChanged}
				}
				return nil
			})
		}
		if s.recount {
			for writer, orders := range s.writers(orders) {
				c.addRecount(writer, orders)
			}
		}
	}
}

// addRecount checks that the same rows exist as when they were claimed.
func (c *closing) addRecount(s *step, orders []*order) {
	var rows []shopdb.Row
	wasThere := map[shopdb.Row]bool{}
	for _, o := range orders {
		for _, h := range o.held[s.place] {
			rows = append(rows, h.row)
			wasThere[h.row] = !h.gone
		}
	}
	if len(rows) == 0 {
		return
	}
	isThere := map[shopdb.Row]bool{}
	c.script.query(s.label, s.table.Select(rows), func(cells []shopdb.Value) error {
		row, err := s.table.RowOf(cells)
		isThere[row] = true
		return err
	}, func() error {
		if slices.ContainsFunc(rows, func(row shopdb.Row) bool { return isThere[row] != wasThere[row] }) {
			return refusal{errChanged}
		}
		return nil
	})
}

// addOrderCount checks that as many rows as there are orders have their keys and meet the condition.
func (c *closing) addOrderCount(shard *plan, orders []*order, condition string, otherwise error) {
	query := "SELECT COUNT(*) AS " + countColumn + " FROM " + shard.orders.From() + " WHERE " + shard.orders.Where(rowsOf(orders)) + " AND " + condition
	c.script.add(statement{label: "order", sql: sqltext.KeepInLists + query, selectsCount: true, count: func(rows int64) error {
		if rows != int64(len(orders)) {
			return refusal{otherwise}
		}
		return nil
	}})
}

// addClosedCheck takes out the orders that could still be paid. It comes last, because a step may be what closes them.
func (c *closing) addClosedCheck(shard *plan, orders []*order) {
	unpaid := map[shopdb.Row]bool{}
	c.script.query(closeLabel, shard.orders.Select(rowsOf(orders))+" AND "+shard.unpaid.orNull(), func(cells []shopdb.Value) error {
		row, err := shard.orders.RowOf(cells)
		unpaid[row] = true
		return err
	}, func() error {
		if len(unpaid) == 0 {
			return nil
		}
		cause := fmt.Errorf("the order still meets %s after its close, so nothing is given back", c.unpaidName)
		for _, o := range orders {
			if unpaid[o.row] {
				c.batch.Leave(o.key, within(closeLabel, cause))
			}
		}
		return refusal{cause}
	})
}

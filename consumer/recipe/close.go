package recipe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Close implements shop.Shop. It reads what the orders hold, claims those rows,
// and only then writes: the orders first, then each step in the order of the file.
func (s *Shop) Close(ctx context.Context, batch *shop.Batch) error {
	if s.takesTurns {
		// Before the first migration, as in a preview, there is no consumer to wait for.
		if err := (timers.Store{Conn: dbconn.Of(batch.Tx)}).TakeTurn(ctx); err != nil && !dbconn.IsMissingTable(err) {
			return blame("wait for other closes", err)
		}
	}
	holdings := make([][]holding, len(s.steps))
	for i, step := range s.steps {
		var err error
		if holdings[i], err = s.read(ctx, batch, step); err != nil {
			return blame(step.label, err)
		}
	}
	s.deferConflicts(batch, holdings)
	gone, err := s.claim(ctx, batch, holdings)
	if err != nil {
		return err
	}
	if err := s.recheck(ctx, batch, holdings); err != nil {
		return err
	}
	rows, _ := s.rowsOf(batch.Keys())
	if len(rows) == 0 {
		return nil
	}
	conn := dbconn.Of(batch.Tx)
	if err := s.closeOrders(ctx, conn, rows); err != nil {
		return err
	}
	for i, step := range s.steps {
		held := slices.DeleteFunc(holdings[i], func(h holding) bool {
			if batch.Has(h.Key) && gone[i][h.Row] {
				batch.Skipped++
			}
			return !batch.Has(h.Key) || gone[i][h.Row]
		})
		writes := [][]holding{held}
		if step.movesRows && step.hasAmount() {
			// One UPDATE for many rows picks each amount by the row's key, which it would already have changed.
			writes = slices.Collect(slices.Chunk(held, 1))
		}
		for _, held := range writes {
			if err := step.write(ctx, conn, rows, held); err != nil {
				return blame(step.label, err)
			}
		}
	}
	return nil
}

// statements returns the step's query for these orders: once, or once for each.
func (s *step) statements(orders []shop.Row) []string {
	size := max(1, len(orders))
	if s.perOrder {
		size = 1
	}
	var statements []string
	for some := range slices.Chunk(orders, size) {
		query := s.query
		if least, greatest, dense := sqltext.Span(some); dense {
			query = query.withRange(string(least), string(greatest))
		}
		statement := query.render(map[string]string{keysName: shop.List(some), keyName: string(some[0])})
		statements = append(statements, sqltext.KeepInLists+statement)
	}
	return statements
}

// deferConflicts leaves for a later batch each order that shares a row with an
// earlier one, where their changes cannot be summed.
func (s *Shop) deferConflicts(batch *shop.Batch, holdings [][]holding) {
	type place struct {
		table string
		row   shop.Row
	}
	unsummable := map[place]bool{}
	for i, step := range s.steps {
		for _, h := range holdings[i] {
			if step.exclusive || step.oneSigned && h.amount.IsNegative() {
				unsummable[place{step.table.Name(), h.Row}] = true
			}
		}
	}
	if len(unsummable) == 0 {
		return
	}
	places := map[string][]place{}
	for i, step := range s.steps {
		for _, h := range holdings[i] {
			if at := (place{step.table.Name(), h.Row}); unsummable[at] {
				places[h.Key] = append(places[h.Key], at)
			}
		}
	}
	taken := map[place]bool{}
	for _, key := range batch.Keys() {
		if slices.ContainsFunc(places[key], func(at place) bool { return taken[at] }) {
			batch.Leave(key, shop.ErrDeferred)
			continue
		}
		for _, at := range places[key] {
			taken[at] = true
		}
	}
}

// claim locks every step's rows, and returns for each step those that do not exist.
func (s *Shop) claim(ctx context.Context, batch *shop.Batch, holdings [][]holding) ([]map[shop.Row]bool, error) {
	gone := make([]map[shop.Row]bool, len(s.steps))
	for i, step := range s.steps {
		needs := make([]shop.Need, len(holdings[i]))
		for j, h := range holdings[i] {
			needs[j] = h.Need
		}
		missing, err := batch.Claim(ctx, step.table, needs)
		if err != nil {
			return nil, blame(step.label, err)
		}
		gone[i] = map[shop.Row]bool{}
		for _, need := range missing {
			if gone[i][need.Row] = true; !step.skipMissing {
				batch.Leave(need.Key, fmt.Errorf(`%s: %s has no row with %s = %s; restore it, or set missing = "skip"`,
					step.label, step.table.Name(), strings.Join(step.Key, ", "), need.Row))
			}
		}
	}
	return gone, nil
}

// recheck defers each order whose holdings changed between the select and the claim.
func (s *Shop) recheck(ctx context.Context, batch *shop.Batch, holdings [][]holding) error {
	for i, step := range s.steps {
		if !step.recheck {
			continue
		}
		now, err := s.read(ctx, batch, step)
		if err != nil {
			return blame(step.label, err)
		}
		type fact struct {
			shop.Need
			amount string
		}
		seen := map[fact]int{}
		for _, h := range slices.Concat(holdings[i], now) {
			seen[fact{h.Need, h.amount.String()}]++
		}
		for fact, times := range seen {
			if times != 2 {
				batch.Leave(fact.Key, shop.ErrDeferred)
			}
		}
	}
	return nil
}

package sqlshop

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

// sharesPerStatement bounds the CASE that the server walks for each row.
const sharesPerStatement = 32

// total is what some orders hold of one row.
type total struct {
	amount string
	orders int
}

// share is the rows that have the same total.
type share struct {
	total
	rows []shopdb.Row
}

// addWrite adds to the script what a step writes for some orders.
func (c *closing) addWrite(s *step, orders []*order) {
	write := statement{label: s.label, isCall: s.isCall()}
	if !s.isRowStep() {
		for _, part := range s.parts(orders) {
			write.sql = s.prefix + s.statement.render(keyValues(part))
			// A status that has just been read from the locked row alone cannot have changed.
			if s.label == closeLabel && (!c.rereadStatus || c.unpaid.has("(")) {
				write.count = wantChanged(len(part))
			}
			c.script.add(write)
		}
		return
	}
	size := sharesPerStatement
	if s.changes.touches(s) {
		// The CASE picks each amount by the row's key, which this UPDATE changes.
		size = 1
	}
	for shares := range slices.Chunk(s.sum(orders), size) {
		if len(s.require) > 0 {
			c.addRequire(s, shares, func(row shopdb.Row) error { return refusal{s.unmet(row)} })
		}
		write.sql = s.prefix + s.statement.render(s.rowValues(shares))
		c.script.add(write)
	}
}

func wantChanged(locked int) func(int64) error {
	return func(changed int64) error {
		if changed != int64(locked) {
			return fmt.Errorf("it changed %d rows of the %d that were locked", changed, locked)
		}
		return nil
	}
}

// addRequire calls unfit for each row that does not meet require. The UPDATE
// cannot test that, because its count leaves out the rows that it does not change.
func (c *closing) addRequire(s *step, shares []*share, unfit func(shopdb.Row) error) {
	query := s.table.Select(sharedRows(shares)) + " AND (" + s.require.render(s.rowValues(shares)) + ") IS NOT TRUE"
	c.script.query(s.label, query, func(cells []shopdb.Value) error {
		row, _ := s.table.RowOf(cells)
		return unfit(row)
	}, nil)
}

func (s *step) unmet(row shopdb.Row) error {
	return fmt.Errorf("the row %s of %s does not meet require (%s)", row, s.table.Name(), s.require)
}

// sum adds up what the orders hold of each row, and groups the rows with equal totals.
// That is done here because UPDATE … JOIN changes a row only once, and a joined sub-query is half as fast.
func (s *step) sum(orders []*order) []*share {
	var rows []shopdb.Row
	type running struct {
		amount decimal.Decimal
		orders int
	}
	sums := make(map[shopdb.Row]running, len(orders))
	for _, o := range orders {
		for _, h := range o.held[s.place] {
			sum, known := sums[h.row]
			switch {
			case h.gone:
			case known:
				sums[h.row] = running{amount: sum.amount.Add(h.amount), orders: sum.orders + 1}
			default:
				sums[h.row] = running{amount: h.amount, orders: 1}
				rows = append(rows, h.row)
			}
		}
	}
	counts := s.statement.has(countName)
	var shares []*share
	byTotal := map[total]*share{}
	for _, row := range rows {
		sum := total{amount: sums[row].amount.String()}
		if counts {
			sum.orders = sums[row].orders
		}
		if byTotal[sum] == nil {
			byTotal[sum] = &share{total: sum}
			shares = append(shares, byTotal[sum])
		}
		byTotal[sum].rows = append(byTotal[sum].rows, row)
	}
	// The largest come first, so that most rows match early.
	slices.SortStableFunc(shares, func(a, b *share) int { return len(b.rows) - len(a.rows) })
	return shares
}

func sharedRows(shares []*share) (rows []shopdb.Row) {
	for _, share := range shares {
		rows = append(rows, share.rows...)
	}
	return rows
}

// rowValues gives the @names of a row step their values, or returns nil if there are no rows.
func (s *step) rowValues(shares []*share) map[string]string {
	if len(shares) == 0 {
		return nil
	}
	values := map[string]string{
		rowsName:   s.table.Where(sharedRows(shares)),
		amountName: s.byRow(shares, func(t total) string { return t.amount }),
	}
	if shares[0].orders > 0 {
		values[countName] = s.byRow(shares, func(t total) string { return strconv.Itoa(t.orders) })
	}
	return values
}

// byRow is an expression that gives each row the value of its share.
func (s *step) byRow(shares []*share, value func(total) string) string {
	if len(shares) == 1 {
		return "(" + value(shares[0].total) + ")"
	}
	var sql strings.Builder
	sql.WriteString("(CASE")
	for _, share := range shares {
		sql.WriteString(" WHEN " + s.table.Where(share.rows) + " THEN " + value(share.total))
	}
	return sql.String() + " END)"
}

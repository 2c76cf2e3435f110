package sqlshop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

// order is an order that is being closed.
type order struct {
	key   string
	row   shopdb.Row
	shard *plan
	// held has, for each step of the plan, what the order holds.
	held [][]holding
}

// holding is how much one order holds of one row, over all its lines.
type holding struct {
	row    shopdb.Row
	amount decimal.Decimal
	// key has the values of the row's key, if events are to carry them.
	key map[string]string
	// gone says that the row does not exist.
	gone bool
}

func rowsOf(orders []*order) []shopdb.Row {
	rows := make([]shopdb.Row, len(orders))
	for i, o := range orders {
		rows[i] = o.row
	}
	return rows
}

func oneByOne(orders []*order) [][]*order { return slices.Collect(slices.Chunk(orders, 1)) }

// parts cuts the orders into those that one run of the step's SQL can take.
func (s *step) parts(orders []*order) [][]*order {
	if s.eachOrder || len(orders) == 0 {
		return oneByOne(orders)
	}
	return [][]*order{orders}
}

func keyValues(orders []*order) map[string]string {
	return map[string]string{keyName: string(orders[0].row), keysName: shopdb.List(rowsOf(orders))}
}

// addSelect adds a step's select to the script. use gets what each order holds, or why one of its lines cannot be given back.
func (c *closing) addSelect(s *step, orders []*order, use func(o *order, held []holding, fault error) error) {
	for shard, orders := range byShard(orders) {
		c.addShardSelect(shard.steps[s.place], orders, use)
	}
}

func (c *closing) addShardSelect(s *step, orders []*order, use func(o *order, held []holding, fault error) error) {
	amounts := map[shopdb.Value]decimal.Decimal{}
	for _, part := range s.parts(orders) {
		places := make(map[shopdb.Row]int, len(part))
		for i, o := range part {
			places[o.row] = i
		}
		lines := make([][]holding, len(part))
		faults := make([]error, len(part))
		addLine := func(cells []shopdb.Value) error {
			row, fault := s.table.RowOf(cells[1:])
			if row == "" && fault == nil {
				return nil
			}
			orderRow, _ := part[0].shard.orders.RowOf(cells)
			place, asked := places[orderRow]
			if !asked {
				return fmt.Errorf("the select returned the order key %q, which was not asked for; its first column must be the order's key, exactly", cells[0].Text)
			}
			line := holding{row: row}
			if c.batch.WantsLines() {
				line.key = s.table.Named(cells[1:])
			}
			if fault == nil && len(cells) > len(s.Key)+1 {
				line.amount, fault = s.amount(cells[len(cells)-1], amounts)
			}
			lines[place] = append(lines[place], line)
			faults[place] = cmp.Or(faults[place], fault)
			return nil
		}
		c.script.query(s.label, s.query.render(keyValues(part)), addLine, func() error {
			for i, o := range part {
				if err := use(o, addUp(lines[i]), faults[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// addUp joins the lines that name the same row, and sorts them by row.
func addUp(lines []holding) []holding {
	slices.SortFunc(lines, func(a, b holding) int { return cmp.Compare(a.row, b.row) })
	held := lines[:0]
	for _, line := range lines {
		last := len(held) - 1
		if last >= 0 && held[last].row == line.row {
			held[last].amount = held[last].amount.Add(line.amount)
		} else {
			held = append(held, line)
		}
	}
	return held
}

// amount reads the select's last column. A batch has few different amounts, which are kept in known.
func (s *step) amount(cell shopdb.Value, known map[shopdb.Value]decimal.Decimal) (decimal.Decimal, error) {
	if amount, seen := known[cell]; seen {
		return amount, nil
	}
	if cell.Null {
		return decimal.Zero, errors.New("the amount is NULL; if that means none, say so with COALESCE or a WHERE")
	}
	// These are the limits of DECIMAL. Past them MySQL would read the literal as a float.
	amount, err := decimal.NewFromString(cell.Text)
	if err != nil || amount.Exponent() < -38 || int(amount.Exponent())+amount.NumDigits() > 60 {
		return decimal.Zero, fmt.Errorf("the amount %.40q is not a decimal number", cell.Text)
	}
	column := s.narrowest
	if column != nil && !amount.Truncate(column.Scale).Equal(amount) {
		return decimal.Zero, fmt.Errorf("the amount %s has a fraction that the %s column %s cannot hold; convert or round it in the select", amount, column.Type, column.SQL())
	}
	known[cell] = amount
	return amount, nil
}

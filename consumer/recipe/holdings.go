package recipe

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/ordertimeout/ordertimeout/consumer/internal/schema"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// holding is how much one order holds of one row, over all its lines.
type holding struct {
	shop.Need
	amount decimal.Decimal
}

// width is the number of columns that the step's select returns.
func (s *step) width() int {
	if s.hasAmount() {
		return len(s.Key) + 2
	}
	return len(s.Key) + 1
}

// read runs a step's select. An order with a line that cannot be given back leaves the batch.
func (s *Shop) read(ctx context.Context, batch *shop.Batch, step *step) ([]holding, error) {
	if step.raw() {
		return nil, nil
	}
	orders, keyOf := s.rowsOf(batch.Keys())
	holdings, position := make([]holding, 0, 2*len(orders)), make(map[shop.Need]int, 2*len(orders))
	values, rowKey := schema.NewValues(step.width()), make([]string, len(step.Key))
	add := func(result *sql.Rows) error {
		if err := values.Read(result); err != nil {
			return err
		}
		cells := values.Cells
		if slices.ContainsFunc(cells[1:1+len(rowKey)], func(cell schema.Value) bool { return cell.Null }) {
			return nil
		}
		order, _ := s.orders.Row(cells[0].Text)
		key, asked := keyOf[order]
		if !asked {
			return fmt.Errorf("the select returned the order key %q, which was not asked for; its first column must be the order's key, exactly", cells[0].Text)
		}
		for i := range rowKey {
			rowKey[i] = cells[1+i].Text
		}
		row, rowErr := step.table.Row(rowKey...)
		amount, amountErr := step.amount(cells[1+len(rowKey):])
		if err := errors.Join(rowErr, amountErr); err != nil {
			batch.Leave(key, fmt.Errorf("%s: %w", step.label, err))
			return nil
		}
		need := shop.Need{Key: key, Row: row}
		if i, again := position[need]; again {
			holdings[i].amount = holdings[i].amount.Add(amount)
		} else {
			position[need], holdings = len(holdings), append(holdings, holding{need, amount})
		}
		return nil
	}
	for _, query := range step.statements(orders) {
		if err := dbconn.Each(ctx, dbconn.Of(batch.Tx), query, add); err != nil {
			return nil, err
		}
	}
	return holdings, nil
}

// amount reads the select's last column, if there is one after the row's key.
func (s *step) amount(rest []schema.Value) (decimal.Decimal, error) {
	if len(rest) == 0 {
		return decimal.Zero, nil
	}
	if rest[0].Null {
		return decimal.Zero, errors.New("the amount is NULL; if that means none, say so with COALESCE or a WHERE")
	}
	// These are the limits of DECIMAL. Past them MySQL would read the literal as a float.
	amount, err := decimal.NewFromString(rest[0].Text)
	if err != nil || amount.Exponent() < -38 || int(amount.Exponent())+amount.NumDigits() > 60 {
		return decimal.Zero, fmt.Errorf("the amount %.40q is not a decimal number", rest[0].Text)
	}
	if column := s.narrowest; column != nil && !amount.Truncate(column.Scale).Equal(amount) {
		return decimal.Zero, fmt.Errorf("the amount %s has a fraction that the %s column %s cannot hold", amount, column.Type, column.SQL())
	}
	return amount, nil
}

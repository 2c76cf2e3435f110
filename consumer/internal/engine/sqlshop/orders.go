package sqlshop

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/claim"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Close implements shop.Shop.
func (s *Shop) Close(ctx context.Context, given *shop.Batch) error {
	if s.CloseURL() != "" {
		return errClosedByURL
	}
	batch := (*claim.Batch)(given)
	conn := dbconn.Of(batch.Tx)
	// A connection that wraps the transaction, as the preview's does, gets one statement at a time.
	_, isDirect := conn.(*sql.Tx)
	var c *closing
	return s.withPlan(ctx, conn, func(p *plan) error {
		if c != nil && c.hasWritten {
			if err := c.rollBack(ctx, 0); err != nil {
				return err
			}
		}
		if p.takesTurns {
			if err := batch.RunAlone(ctx); err != nil {
				return within("wait for other closes", err)
			}
		}
		keys := batch.Keys()
		orders, err := s.list(ctx, conn, p, keys, false)
		if err != nil {
			return err
		}
		if len(orders) < len(keys) {
			return errors.New("order: an order that was locked cannot be found")
		}
		for _, o := range orders {
			o.held = make([][]holding, len(p.steps))
		}
		c = &closing{plan: p, batch: batch, script: script{conn: conn, pipelined: isDirect && s.pipelined.Load(), countsAll: len(orders) == 1}}
		if err := c.close(ctx, orders, 0); err != nil {
			return err
		}
		if len(s.recipe.Release) == 0 {
			return c.failIfAnyLeft(orders)
		}
		c.report(c.remaining(orders))
		return nil
	})
}

// failIfAnyLeft is for a recipe without steps. Go code that embeds one may
// already have given back an order's stock, and only a rollback undoes that.
func (c *closing) failIfAnyLeft(orders []*order) error {
	const lockNotGranted = 3572
	for _, o := range orders {
		cause := c.batch.WhyLeft(o.key)
		if _, busy := errors.AsType[claim.BusyRow](cause); busy {
			return &mysql.MySQLError{Number: lockNotGranted, Message: cause.Error()}
		}
		if cause != nil {
			return cause
		}
	}
	return nil
}

// report tells the batch what the closed orders gave back.
func (c *closing) report(orders []*order) {
	for _, s := range c.rowSteps() {
		line := outbox.Line{Step: cmp.Or(strings.TrimSpace(s.Name), s.label)}
		hasAmount := s.hasAmount()
		for _, o := range orders {
			for _, h := range o.held[s.place] {
				if h.gone {
					c.batch.SkipRow()
				} else if c.batch.WantsLines() {
					line.Table = shopdb.Unquote(o.shard.steps[s.place].Table)
					line.Key = h.key
					if hasAmount {
						line.Amount = h.amount.String()
					}
					c.batch.Released(o.key, line)
				}
			}
		}
	}
}

// readOrders reads some expressions from each of the orders that exists, and converts them.
func (s *Shop) readOrders[T any](ctx context.Context, tx *gorm.DB, keys []string, part string, expressions func(*plan) []string, convert func([]shopdb.Value) T) (map[string]T, error) {
	results := make(map[string]T, len(keys))
	return results, s.withPlan(ctx, dbconn.Of(tx), func(p *plan) error {
		orders, err := s.list(ctx, dbconn.Of(tx), p, keys, false)
		if err != nil {
			return err
		}
		for shard, orders := range byShard(orders) {
			byRow := make(map[shopdb.Row]T, len(orders))
			query := sqltext.KeepInLists + shard.orders.Select(rowsOf(orders), expressions(shard)...)
			err := shopdb.Query(ctx, dbconn.Of(tx), query, func(cells []shopdb.Value) error {
				row, err := shard.orders.RowOf(cells)
				byRow[row] = convert(cells[1:])
				return err
			})
			if err != nil {
				return within(part, err)
			}
			for _, o := range orders {
				if result, exists := byRow[o.row]; exists {
					results[o.key] = result
				}
			}
		}
		return nil
	})
}

// Describe implements shop.Describer, with order.event.
func (s *Shop) Describe(ctx context.Context, tx *gorm.DB, keys []string) (map[string]json.RawMessage, error) {
	if len(s.plan.Load().event) == 0 {
		return nil, nil
	}
	event := func(p *plan) []string { return []string{p.event.String()} }
	return s.readOrders(ctx, tx, keys, "order.event", event, func(cells []shopdb.Value) json.RawMessage {
		return json.RawMessage(cells[0].Text)
	})
}

// Deadlines implements shop.DeadlineReader, with order.deadline.
func (s *Shop) Deadlines(ctx context.Context, tx *gorm.DB, keys []string) (map[string]time.Time, error) {
	if len(s.plan.Load().deadline) == 0 {
		return nil, nil
	}
	millis := func(p *plan) []string {
		return []string{"CAST(LEAST(CEIL(" + p.deadline.orNull() + " * 1000), 1e15) AS SIGNED)"}
	}
	deadlines, err := s.readOrders(ctx, tx, keys, "order.deadline", millis, func(cells []shopdb.Value) time.Time {
		millis, _ := strconv.ParseInt(cells[0].Text, 10, 64)
		return time.UnixMilli(millis).UTC()
	})
	// NULL means never, and so does the 0 that many shops write for it.
	maps.DeleteFunc(deadlines, func(_ string, deadline time.Time) bool { return deadline.Year() < 2000 })
	return deadlines, err
}

// Trades implements shop.TradeReader, with the recipe's [trade] table.
func (s *Shop) Trades(ctx context.Context, tx *gorm.DB, keys []string) (map[string]shop.OrderTrade, error) {
	p := s.plan.Load()
	if len(p.provider)+len(p.reference)+len(p.neverOpened) == 0 {
		return nil, nil
	}
	expressions := func(p *plan) []string {
		return []string{p.provider.orNull(), p.reference.orNull(), p.neverOpened.orNull() + " IS TRUE"}
	}
	return s.readOrders(ctx, tx, keys, "trade", expressions, func(cells []shopdb.Value) shop.OrderTrade {
		return shop.OrderTrade{Provider: cells[0].Text, Reference: cells[1].Text, NeverOpened: cells[2].Text == "1"}
	})
}

// TellsPaid implements shop.PaidTeller.
func (s *Shop) TellsPaid() bool { return len(s.plan.Load().paid) > 0 }

// Orders is what the recipe says about its order table.
func (s *Shop) Orders() shopdb.OrderSQL { return s.recipe.orderSQL(s.plan.Load()) }

func (r *Recipe) orderSQL(first *plan) shopdb.OrderSQL {
	describe := func(p *plan) shopdb.OrderSQL {
		orders := p.orderSQL()
		orders.NotAboutPayment = orders.Table != "" && !isBlank(r.Order.Action)
		return orders
	}
	orders := describe(first)
	if len(r.Order.Shards) > 0 && orders.Table != "" {
		orders.Table = r.Order.Table
		for _, shard := range first.shards {
			orders.Shards = append(orders.Shards, describe(shard))
		}
	}
	return orders
}

func (p *plan) orderSQL() shopdb.OrderSQL {
	if p.orders == nil {
		return shopdb.OrderSQL{}
	}
	var closed []string
	for _, a := range assignmentsOf(p.closing) {
		if p.unpaid.mentionsAny(setOf(a.column)) && a.value.isConstant() {
			closed = append(closed, a.whole[:a.whole.index("=")].String()+" <=> "+a.value.String())
		}
	}
	return shopdb.OrderSQL{
		Table:         p.table,
		Key:           p.key,
		Unpaid:        cmp.Or(p.unpaid.String(), "TRUE"),
		Paid:          p.paid.String(),
		Hold:          p.hold.String(),
		Deadline:      p.deadline.String(),
		Closed:        strings.Join(closed, " AND "),
		CreationTime:  p.creationTime(),
		UnpaidWords:   p.unpaid.words(),
		DeadlineWords: p.deadline.words(),
	}
}

// CallsProcedure reports whether a step is a CALL.
func (s *Shop) CallsProcedure() bool {
	return slices.ContainsFunc(s.plan.Load().steps, (*step).isCall)
}

package recipe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/schema"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// Shop is a recipe that is bound to a database. It implements shop.Shop.
type Shop struct {
	order                           Order
	unpaid, closing, hold, deadline fragment
	steps                           []*step
	oneByOne                        bool

	orders *shop.Table
	// uniqueKey says that the database guarantees one order a key.
	uniqueKey bool
}

// Scope is the scope that the recipe serves.
func (s *Shop) Scope() string { return strings.TrimSpace(s.order.Scope) }

// BatchLimit implements shop.Limiter.
func (s *Shop) BatchLimit() int {
	if s.oneByOne {
		return 1
	}
	return 0
}

// Bind checks the recipe against the live tables and grants, and returns it
// ready to close orders. It changes nothing.
func (r *Recipe) Bind(ctx context.Context, db *gorm.DB) (*Shop, error) {
	s, err := r.compile()
	if err != nil {
		return nil, err
	}
	if err := s.bindOrders(ctx, db); err != nil {
		return nil, err
	}
	for _, step := range s.steps {
		if err := step.bind(ctx, db); err != nil {
			return nil, fmt.Errorf("%s: %w", step.label, err)
		}
	}
	return s, nil
}

func (s *Shop) bindOrders(ctx context.Context, db *gorm.DB) error {
	conn := dbconn.Of(db)
	described, err := schema.Describe(ctx, conn, s.order.Table)
	if err != nil {
		return fmt.Errorf("order.table: %w", err)
	}
	key, err := described.Column(s.order.Key)
	if err != nil {
		return fmt.Errorf("order.key: %w", err)
	}
	s.uniqueKey = described.IsUnique([]schema.Column{key})
	if s.orders, err = shop.OpenTable(ctx, db, s.order.Table, s.order.Key); err != nil {
		return fmt.Errorf("order.table: %w", err)
	}
	selecting := func(expression string) string {
		if expression == "" {
			return ""
		}
		return "SELECT (" + expression + ") FROM " + s.orders.From()
	}
	for _, part := range [][2]string{
		{"order.unpaid", selecting(s.unpaid.String())},
		{"order.hold", selecting(s.hold.String())},
		{"order.deadline", selecting(s.deadline.String())},
		{"order.event", selecting(s.eventObject())},
		{"order.close", s.closeStatement("FALSE")},
	} {
		if err := prepare(ctx, conn, part[1]); err != nil {
			return fmt.Errorf("%s: %w", part[0], err)
		}
	}
	return nil
}

// noKeys stands for the orders in a statement that is only being checked.
var noKeys = map[string]string{keysName: "(NULL)", keyName: "NULL"}

func (s *step) bind(ctx context.Context, db *gorm.DB) (err error) {
	conn := dbconn.Of(db)
	if s.raw() {
		return s.bindRaw(ctx, conn)
	}
	if s.table, err = shop.OpenTable(ctx, db, s.Table, s.Key...); err != nil {
		return err
	}
	if err := s.checkSelect(ctx, conn); err != nil {
		return fmt.Errorf("select: %w", err)
	}
	one := map[string]string{amountName: "1"}
	if err := prepare(ctx, conn, "UPDATE "+s.table.From()+" SET "+s.set.render(one)+" WHERE FALSE"); err != nil {
		return fmt.Errorf("set: %w", err)
	}
	if len(s.require) > 0 {
		if err := prepare(ctx, conn, "SELECT "+s.require.predicate(one)+" FROM "+s.table.From()); err != nil {
			return fmt.Errorf("require: %w", err)
		}
	}
	described, err := schema.Describe(ctx, conn, s.Table)
	if err != nil {
		return err
	}
	for _, a := range assignmentsOf(s.set) {
		column, err := described.Column(a.column)
		if err != nil {
			return fmt.Errorf("set: %w", err)
		}
		if a.value.has(amountName) && column.IsExactNumber() && (s.narrowest == nil || column.Scale < s.narrowest.Scale) {
			s.narrowest = &column
		}
	}
	return nil
}

func (s *step) bindRaw(ctx context.Context, conn dbconn.Conn) error {
	if err := prepare(ctx, conn, s.query.render(noKeys)); err != nil {
		return fmt.Errorf("sql: %w", err)
	}
	written, _ := s.written()
	names := slices.Clone(s.query)
	if s.query[0].is("insert", "replace") {
		names = s.insertTarget()
	}
	for _, name := range names {
		if !slices.Contains(written.tables, name.word) {
			continue
		}
		// What is not found here is an alias, or lies in another database.
		if table, err := schema.Describe(ctx, conn, name.text); err == nil && table.CheckTransactional() != nil {
			return table.CheckTransactional()
		}
	}
	return nil
}

func (s *step) checkSelect(ctx context.Context, conn dbconn.Conn) error {
	rows, err := conn.QueryContext(ctx, s.query.render(noKeys))
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	if len(columns) == s.width() {
		return rows.Err()
	}
	wanted := "the order's key and the row's key, as set has no @amount"
	if s.hasAmount() {
		wanted = "the order's key, the row's key and the amount"
	}
	return fmt.Errorf("it returns %d columns and must return %d: %s", len(columns), s.width(), wanted)
}

// prepare has the server check a statement's syntax, names and grants, without running it.
func prepare(ctx context.Context, conn dbconn.Conn, statement string) error {
	if statement == "" {
		return nil
	}
	prepared, err := conn.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	return nil
}

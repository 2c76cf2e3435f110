package timers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// ErrScopeTaken means that a scope's keys name the orders of another table, or another column of it.
var ErrScopeTaken = errors.New("a scope belongs to one order table")

// OrderTable is what the keys of a scope name. Both names are without quotes.
type OrderTable struct {
	Name      string
	KeyColumn string
}

// OutsideOrders stands for the orders of a recipe that has a close_url and no table. The name is stored.
var OutsideOrders = OrderTable{Name: "orders outside this database"}

// String is the table with its key, such as "orders (id)".
func (t OrderTable) String() string {
	if t == OutsideOrders {
		return t.Name
	}
	return t.Name + " (" + t.KeyColumn + ")"
}

// Is reports whether both name the same table and key, in any letter case.
func (t OrderTable) Is(other OrderTable) bool { return strings.EqualFold(t.String(), other.String()) }

// OrderTable returns the table that the scope belongs to, which is zero if no recipe has served it yet.
func (s Store) OrderTable(ctx context.Context) (OrderTable, error) {
	var table OrderTable
	query := "SELECT order_table, key_column FROM ordertimeout_order_tables WHERE " + s.inScope()
	err := dbconn.Each(ctx, s.Conn, query, func(rows *sql.Rows) error { return rows.Scan(&table.Name, &table.KeyColumn) })
	if err != nil {
		return table, fmt.Errorf("read the scope's order table: %w", err)
	}
	return table, nil
}

// CheckOrderTable returns [ErrScopeTaken] if the scope belongs to another table. It only reads.
func (s Store) CheckOrderTable(ctx context.Context, table OrderTable) error {
	owner, err := s.OrderTable(ctx)
	if err != nil || owner.Name == "" || owner.Is(table) {
		return err
	}
	return fmt.Errorf("%w: the timers of the scope %q are for %s, but this recipe is for %s; give the recipe a scope of its own, "+
		"or run `ordertimeout move-scope` if the same keys now name the same orders there", ErrScopeTaken, s.Scope, owner, table)
}

// AssignOrderTable gives the scope to the table, or returns [ErrScopeTaken] if it belongs to another.
func (s Store) AssignOrderTable(ctx context.Context, table OrderTable) error {
	if err := s.exec(ctx, "INSERT IGNORE"+s.intoOrderTables(table)); err != nil {
		return fmt.Errorf("record the scope's order table: %w", err)
	}
	return s.CheckOrderTable(ctx, table)
}

// MoveScope gives the scope to the table, whichever it belonged to before.
func (s Store) MoveScope(ctx context.Context, table OrderTable) error {
	return s.exec(ctx, "REPLACE"+s.intoOrderTables(table))
}

func (s Store) intoOrderTables(table OrderTable) string {
	return " INTO ordertimeout_order_tables (scope, order_table, key_column) VALUES " +
		sqltext.Row(sqltext.Bytes(s.Scope), sqltext.Bytes(table.Name), sqltext.Bytes(table.KeyColumn))
}

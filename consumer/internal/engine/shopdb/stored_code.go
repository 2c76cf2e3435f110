package shopdb

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Trigger is a database trigger on a table.
type Trigger struct {
	// Event is "INSERT", "UPDATE" or "DELETE".
	Name, Event string
	// Body is empty if this user may not read it.
	Body string
}

// Views returns their names in the current database, in lower case.
func Views(ctx context.Context, conn dbconn.Conn) ([]string, error) {
	return dbconn.Column[string](ctx, conn, "SELECT LOWER(table_name) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'VIEW'")
}

// Routines returns the bodies of the current database's procedures and functions, by their names in lower case.
// A body is empty if this user may not read it, or if a procedure and a function share the name.
func Routines(ctx context.Context, conn dbconn.Conn) (map[string]string, error) {
	bodies := map[string]string{}
	query := "SELECT LOWER(routine_name), IFNULL(routine_definition, '') FROM information_schema.routines WHERE routine_schema = DATABASE()"
	return bodies, dbconn.Each(ctx, conn, query, func(rows *sql.Rows) error {
		var name, body string
		err := rows.Scan(&name, &body)
		if _, shared := bodies[name]; shared {
			body = ""
		}
		bodies[name] = body
		return err
	})
}

func (t *Table) readTriggers(ctx context.Context, conn dbconn.Conn) (triggers []Trigger, err error) {
	query := "SELECT trigger_name, event_manipulation, IFNULL(action_statement, '') FROM information_schema.triggers" +
		" WHERE event_object_schema = " + t.database + " AND event_object_table = " + t.bare + " ORDER BY trigger_name"
	err = dbconn.Each(ctx, conn, query, func(rows *sql.Rows) error {
		var trigger Trigger
		err := rows.Scan(&trigger.Name, &trigger.Event, &trigger.Body)
		triggers = append(triggers, trigger)
		return err
	})
	return triggers, err
}

// IsNoSuchFunction reports the server's answer to a name that is not built in, and that is no function which this user may run.
func IsNoSuchFunction(err error) bool {
	const doesNotExist, executeDenied, nameCollides = 1305, 1370, 1630
	refusal, refused := errors.AsType[*mysql.MySQLError](err)
	return refused && slices.Contains([]uint16{doesNotExist, executeDenied, nameCollides}, refusal.Number)
}

// Cascade is one column of a foreign key, with what the key does when its parent changes.
type Cascade struct {
	// Child is the quoted name of the table that has the key.
	Child, Column                        string
	ParentDatabase, Parent, ParentColumn string
	// OnDelete and OnUpdate are rules such as "CASCADE", "SET NULL" or "RESTRICT".
	OnDelete, OnUpdate string
}

// Cascades reads the foreign keys of a database's tables. It reads them all at once, as MariaDB opens every table for this.
func Cascades(ctx context.Context, conn dbconn.Conn, database string) (cascades []Cascade, err error) {
	name := sqltext.Text(database)
	// MariaDB hides the rules from a user who may only read the table, and then the worst is assumed.
	query := "SELECT CONCAT(IF(k.table_schema = DATABASE(), '', CONCAT(k.table_schema, '.')), k.table_name), k.column_name," +
		" k.referenced_table_schema, k.referenced_table_name, k.referenced_column_name, IFNULL(r.delete_rule, 'CASCADE'), IFNULL(r.update_rule, 'CASCADE')" +
		" FROM information_schema.key_column_usage k LEFT JOIN (" +
		"SELECT DISTINCT table_name, constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints WHERE constraint_schema = " + name +
		") r ON r.table_name = k.table_name AND r.constraint_name = k.constraint_name" +
		" WHERE k.table_schema = " + name + " AND k.referenced_table_name IS NOT NULL"
	err = dbconn.Each(ctx, conn, query, func(rows *sql.Rows) error {
		var c Cascade
		err := rows.Scan(&c.Child, &c.Column, &c.ParentDatabase, &c.Parent, &c.ParentColumn, &c.OnDelete, &c.OnUpdate)
		c.Child = named(c.Child).SQL
		cascades = append(cascades, c)
		return err
	})
	return cascades, err
}

package shopdb

import (
	"context"
	"database/sql"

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

// Cascade is one column of a foreign key, with what the key does when its parent changes.
type Cascade struct {
	// Child is the quoted name of the table that has the key.
	Child                string
	Column, ParentColumn string
	// OnDelete and OnUpdate are rules such as "CASCADE", "SET NULL" or "RESTRICT".
	OnDelete, OnUpdate string
}

// CascadesByParent has cascades under the bare name of their parent table.
type CascadesByParent map[string][]Cascade

// Cascades reads the foreign keys within one database. It reads them all at once, as MariaDB opens every table for this.
func Cascades(ctx context.Context, conn dbconn.Conn, database string) (CascadesByParent, error) {
	name := sqltext.Text(database)
	query := "SELECT k.referenced_table_name, CONCAT(IF(k.table_schema = DATABASE(), '', CONCAT(k.table_schema, '.')), k.table_name)," +
		" k.column_name, k.referenced_column_name, r.delete_rule, r.update_rule" +
		" FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage k" +
		" ON k.table_name = r.table_name AND k.constraint_name = r.constraint_name" +
		" WHERE r.constraint_schema = " + name + " AND k.table_schema = " + name + " AND k.referenced_table_schema = " + name
	cascades := CascadesByParent{}
	return cascades, dbconn.Each(ctx, conn, query, func(rows *sql.Rows) error {
		var parent, child string
		var c Cascade
		err := rows.Scan(&parent, &child, &c.Column, &c.ParentColumn, &c.OnDelete, &c.OnUpdate)
		c.Child = named(child).SQL
		cascades[parent] = append(cascades[parent], c)
		return err
	})
}

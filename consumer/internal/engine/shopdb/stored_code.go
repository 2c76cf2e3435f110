package shopdb

import (
	"context"
	"database/sql"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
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

// Cascades returns the quoted names of the tables in the same database in which a foreign key deletes or changes rows when one of this table's is deleted.
func (t *Table) Cascades(ctx context.Context, conn dbconn.Conn) ([]string, error) {
	names, err := dbconn.Column[string](ctx, conn, "SELECT CONCAT(IF(constraint_schema = DATABASE(), '', CONCAT(constraint_schema, '.')), table_name)"+
		" FROM information_schema.referential_constraints WHERE constraint_schema = "+t.database+
		" AND referenced_table_name = "+t.bare+" AND delete_rule IN ('CASCADE', 'SET NULL')")
	for i, name := range names {
		names[i] = named(name).SQL
	}
	return names, err
}

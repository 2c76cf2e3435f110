package sqlshop

import (
	"context"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// followWrite follows the triggers that a statement fires, and its cascades.
func (f *follower) followWrite(ctx context.Context, s *step) error {
	for _, table := range s.written {
		if !f.triggerRight.Covers(table) {
			f.hidesTriggers = table
			return unknownWork("a hidden trigger on " + table.SQL)
		}
		for _, trigger := range s.triggersOn(table) {
			if table.Database != f.database {
				// The names in its body are those of its own database.
				return unknownWork("the trigger " + trigger.Name + " in " + table.Database)
			}
			if err := f.followBody(ctx, "the trigger "+trigger.Name, trigger.Body); err != nil {
				return err
			}
			f.addOwnRow(s, table, trigger)
		}
		if err := f.followCascades(ctx, s, table); err != nil {
			return err
		}
	}
	return nil
}

// addOwnRow adds a statement for what a trigger reads of a row that was already there, as another step may have changed that row.
func (f *follower) addOwnRow(s *step, table *shopdb.Table, trigger shopdb.Trigger) {
	body, _ := tokenize(trigger.Body)
	var columns []string
	for i, t := range body {
		if t.is("new", "old") && body.at(i+1).is(".") {
			columns = append(columns, body.at(i+2).word)
		}
	}
	if len(columns) > 0 && trigger.Event != "INSERT" {
		reading := compose("SELECT %s FROM %s", sqltext.List(columns, sqltext.Name), table.SQL)
		f.found = append(f.found, &step{label: "the trigger " + trigger.Name, statement: reading, firedBy: s})
	}
}

func (f *follower) followCascades(ctx context.Context, s *step, table *shopdb.Table) error {
	for _, cascade := range f.cascades {
		if cascade.ParentDatabase != table.Database || cascade.Parent != table.BareName {
			continue
		}
		if sql := s.cascadeOf(cascade); sql != "" {
			if err := f.followBody(ctx, "the cascade to "+cascade.Child, sql); err != nil {
				return err
			}
		}
	}
	return nil
}

// readCascades reads those into each database that the SQL names a table of. A cascade elsewhere can change nothing that it reads.
func (b *binder) readCascades(ctx context.Context, sql fragment) error {
	for _, source := range sql.sources() {
		database := b.database
		if named, _, qualified := strings.Cut(source.Table, "."); qualified {
			database = shopdb.Unquote(named)
		}
		if b.cascadesRead[database] {
			continue
		}
		b.cascadesRead[database] = true
		cascades, err := shopdb.Cascades(ctx, b.conn, database)
		if err != nil {
			return err
		}
		b.cascades = append(b.cascades, cascades...)
	}
	return nil
}

// cascadeOf returns a statement that writes as much as the foreign key does after the step, or "" if it does nothing.
func (s *step) cascadeOf(cascade shopdb.Cascade) string {
	deletes := s.statement[0].is("delete", "replace")
	onDuplicate := s.statement[s.statement.index("duplicate"):]
	changesParent := s.findChanges().columns[folded(cascade.ParentColumn)] || s.write.upsert && onDuplicate.mentionsAny(setOf(cascade.ParentColumn))
	switch {
	case deletes && cascade.OnDelete == "CASCADE":
		return "DELETE FROM " + cascade.Child
	case deletes && cascade.OnDelete == "SET NULL", changesParent && (cascade.OnUpdate == "CASCADE" || cascade.OnUpdate == "SET NULL"):
		return "UPDATE " + cascade.Child + " SET " + sqltext.Name(cascade.Column) + " = NULL"
	default:
		return ""
	}
}

// triggersOn returns those of a written table's triggers that the step may fire.
func (s *step) triggersOn(table *shopdb.Table) []shopdb.Trigger {
	return slices.DeleteFunc(slices.Clone(table.Triggers), func(trigger shopdb.Trigger) bool {
		return !s.write.upsert && !s.statement[0].is(strings.ToLower(trigger.Event))
	})
}

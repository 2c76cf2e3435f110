package sqlshop

import (
	"slices"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

// change is what a step writes.
type change struct {
	tables nameSet
	// columns is nil when rows are added or removed.
	columns nameSet
	// owner, if known, is the column that has the order's key in every row that is changed.
	owner string
}

func (s *step) findChanges() change {
	c := change{tables: nameSet{}, owner: s.write.owner()}
	for _, source := range s.write.Sources {
		// An UPDATE may join a table without changing it.
		isAssigned := slices.ContainsFunc(s.write.set, func(a assignment) bool { return a.target().mayBeIn(source) })
		if isAssigned || len(s.write.set) == 0 {
			c.tables[bareName(source.Table)] = true
		}
	}
	if len(s.write.set) == 0 {
		return c
	}
	if value := s.write.assigned(c.owner); value != nil && !value.isConstant() {
		// The rows may pass to another order.
		c.owner = ""
	}
	c.columns = nameSet{}
	for _, a := range s.write.set {
		c.columns[a.column] = true
	}
	for _, table := range s.written {
		for _, column := range table.Columns {
			if column.Generated {
				c.columns[folded(column.Name)] = true
			}
		}
		for _, trigger := range s.triggersOn(table) {
			for _, column := range columnsSetBy(trigger) {
				c.columns[column] = true
			}
		}
	}
	return c
}

// columnsSetBy returns the columns of its own row that a trigger assigns, as in SET NEW.level = 1.
func columnsSetBy(trigger shopdb.Trigger) (columns []string) {
	// A body that cannot be read makes the whole recipe run order by order, so the error does not matter here.
	body, _ := tokenize(trigger.Body)
	for i, t := range body {
		isFirstTarget := body.at(i-1).is("set", "into")
		isLaterTarget := body.at(i-1).is(",") && body.at(i+3).is("=")
		if t.is("new") && (isFirstTarget || isLaterTarget) {
			columns = append(columns, body.at(i+2).word)
		}
	}
	return columns
}

// namedIn returns the places where the SQL names one of the changed tables.
func (c change) namedIn(sql fragment) []Source {
	return slices.DeleteFunc(sql.sources(), func(source Source) bool { return !c.tables[bareName(source.Table)] })
}

// readBy reports whether the change may alter what the SQL does.
func (c change) readBy(sql fragment) bool {
	qualifiers := nameSet{}
	for _, source := range c.namedIn(sql) {
		qualifiers[folded(source.Alias)] = true
		qualifiers[""] = true
	}
	for i, t := range sql {
		everyColumn := c.columns == nil || t.is("natural") || t.is("*") && sql.at(i-1).is("select", "distinct", ".", ",")
		column := sql.columnAt(i)
		if (everyColumn || c.columns[column.Name]) && qualifiers[column.Table] {
			return true
		}
	}
	return false
}

// joins returns what the columns of the changed table are sure to equal in the SQL, or nothing if it names that table more than once.
func (c change) joins(sql fragment) []tie {
	named := c.namedIn(sql)
	if len(named) != 1 {
		return nil
	}
	reading := sql.blockAt(named[0].end - 1)
	return slices.DeleteFunc(sql.ties(), func(t tie) bool { return t.block != reading || !t.From.mayBeIn(named[0]) })
}

// crosses reports whether the SQL, run for one order, may see the change that was made for another.
func (c change) crosses(sql fragment) bool {
	return c.readBy(sql) && !slices.ContainsFunc(c.joins(sql), func(t tie) bool {
		return c.owner != "" && t.From.Name == c.owner && sql.isOrderKey(t.To, t.block)
	})
}

// touches reports whether the change may add, remove or rename the rows of a row step.
func (c change) touches(s *step) bool {
	changesKey := slices.ContainsFunc(s.Key, func(column string) bool { return c.columns[folded(column)] })
	return s.isRowStep() && c.tables[bareName(s.Table)] && (c.columns == nil || changesKey)
}

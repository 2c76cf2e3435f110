package sqlshop

import (
	"cmp"
	"slices"
	"strings"
)

// readsOnlyHeldRows reports whether the SQL finds the rows that a row step
// changes by the very columns that the step's select returns, as a ledger finds a balance.
func (s *step) readsOnlyHeldRows(sql fragment) bool {
	joined := nameSet{}
	for _, t := range s.changes.joins(sql) {
		if s.returns(t.To, sql) && s.filtersAlike(sql, t.To) {
			joined[t.From.Name] = true
		}
	}
	return len(s.Key) > 0 && !slices.ContainsFunc(s.Key, func(column string) bool { return !joined[folded(column)] })
}

// returns reports whether a column of some other SQL is one that the step's select returns.
func (s *step) returns(column ColumnName, sql fragment) bool {
	returned := s.query[:s.query.index("from")]
	returned = returned[returned.index(","):]
	if column.Name == "" || isNumber(column.Name) || !slices.Contains(returned.words(), column.Name) {
		return false
	}
	selected := nameSet{}
	for _, source := range s.query.sources() {
		selected[bareName(source.Table)] = true
	}
	seen := nameSet{}
	for _, source := range sql.sources() {
		table := bareName(source.Table)
		// A table that is joined to itself may lead to other orders, and one that the select does not read may lead anywhere.
		if seen[table] || column.mayBeIn(source) && !selected[table] && !s.changes.tables[table] {
			return false
		}
		seen[table] = true
	}
	return true
}

// filtersAlike reports whether the SQL leaves out every line that the step's select does.
// Otherwise it would read the row of a line that its order does not hold.
func (s *step) filtersAlike(sql fragment, joinedBy ColumnName) bool {
	// A line whose key is NULL joins no row.
	alike := nameSet{joinedBy.Name + " is not null": true}
	for _, filter := range sql.filters() {
		alike[filter.withoutTables()] = true
	}
	return !s.query.has("limit") && !slices.ContainsFunc(s.query.filters(), func(filter fragment) bool { return !alike[filter.withoutTables()] })
}

// withoutTables is the SQL in a form for comparing, in which o.points and points are the same.
func (f fragment) withoutTables() string {
	var words []string
	for i, t := range f {
		if !t.is(".") && !f.at(i+1).is(".") {
			words = append(words, cmp.Or(t.word, strings.TrimSpace(t.text)))
		}
	}
	return strings.Join(words, " ")
}

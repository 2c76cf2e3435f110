package sqlshop

import (
	"slices"
	"strings"
)

// mixesOrders reports SQL with @keys whose rows for one order may depend on which others are in the list.
func (s *step) mixesOrders() bool {
	sql := s.tied()
	outer, subqueries := sql.cutSubqueries()
	// Only a select says whose each row is.
	anonymous := !s.isRowStep()
	if subqueries.has(keysName) {
		// A sub-query gives a row once however many orders lead to it.
		return anonymous || sql.folds() || sql.has("over", "not") || sql.count(keysName) > 1
	}
	if outer.has("over", "intersect", "except") || anonymous && outer.has("distinct", "union") {
		return true
	}
	return slices.ContainsFunc(outer.split("union"), func(branch fragment) bool {
		ties := branch.ties()
		toKeys := slices.IndexFunc(ties, func(t tie) bool { return t.To.Name == keysName })
		if toKeys < 0 || branch.count(keysName) > 1 {
			return true
		}
		return branch.folds() && !branch.groupsBy(ties[toKeys].From, !anonymous)
	})
}

var aggregates = strings.Fields(`sum count min max avg group_concat json_arrayagg json_objectagg any_value
	bit_and bit_or bit_xor std stddev stddev_pop stddev_samp variance var_pop var_samp`)

// folds reports a query that makes one row of several.
func (f fragment) folds() bool {
	for i, t := range f {
		if t.is("group") || t.is(aggregates...) && f.at(i+1).is("(") {
			return true
		}
	}
	return false
}

// groupsBy reports a GROUP BY that has the column, or if orFirst, the select's first column.
func (f fragment) groupsBy(column ColumnName, orFirst bool) bool {
	group := f[min(f.index("group")+2, len(f)):]
	first := f.columnAt(f.index(",", "as", "from") - 1)
	return !group.has("rollup") && slices.ContainsFunc(group[:group.index("having", "order", "on")].split(","), func(term fragment) bool {
		named := term.columnAt(len(term) - 1)
		plain := len(term) == 1 || len(term) == 3 && named.Table != ""
		return plain && (named == column || orFirst && (named == first || named.Name == "1"))
	})
}

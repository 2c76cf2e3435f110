package sqlshop

import (
	"slices"
	"strings"
)

// Write is a statement, taken apart as far as is needed to find its rows.
type Write struct {
	// Sources are the tables that it may change. There are none if that cannot be told.
	Sources []Source
	// Matching follows the column list in a SELECT of the rows that an UPDATE or DELETE reaches.
	Matching fragment
	Insert   bool
	// Values selects the rows that an INSERT offers.
	Values fragment
	// Columns are those of Values, or empty for all of the table's.
	Columns []string

	// set has an UPDATE's assignments.
	set []assignment
	// upsert marks an INSERT that minds the rows that are already there.
	upsert bool
}

// Dissect takes apart a statement that Close has sent.
func Dissect(statement string) Write {
	if strings.HasPrefix(statement, "/*M!") {
		_, statement, _ = strings.Cut(statement, "*/")
	}
	f, _ := lex(statement)
	return f.dissect()
}

func (f fragment) dissect() Write {
	var write Write
	var tables fragment
	where := f.index("where", "order", "limit")
	switch {
	case len(f.sources()) == 0:
		return write
	case f[0].is("insert", "replace"):
		return f.dissectInsert()
	case f[0].is("update") && f.index("set") < where:
		write.set = assignmentsOf(f[f.index("set")+1 : where])
		tables = f[1:f.index("set")]
		for tables.at(0).is("low_priority", "ignore") {
			tables = tables[1:]
		}
	case f[0].is("delete") && f.index("from") < where:
		tables = f[f.index("from")+1 : where]
		using := tables.index("using")
		if using < len(tables) && !tables.at(using+1).is("(") {
			tables = tables[using+1:]
		}
	default:
		return write
	}
	write.Matching = compose("FROM %s %s", tables, f[where:])
	outer, _ := compose("FROM %s", tables).cutSubqueries()
	write.Sources = outer.sources()
	return write
}

func (f fragment) dissectInsert() Write {
	target := f.sources()[0]
	write := Write{Insert: true, Sources: []Source{target}}
	rest := f[target.end:]
	duplicate := rest.index("duplicate")
	if duplicate < len(rest) && rest.at(duplicate-1).is("on") {
		rest = rest[:duplicate-1]
		write.upsert = true
	}
	write.upsert = write.upsert || f[0].is("replace") || f[:target.end].has("ignore")
	if rest.at(0).is("(") && !rest.opensSelect(0) {
		end := rest.closer(0)
		write.Columns = slices.DeleteFunc(rest[1:end].words(), func(word string) bool { return word == "," })
		rest = rest[end+1:]
	}
	var selects []string
	switch {
	case rest.at(0).is("values", "value"):
		for _, row := range rest[1:].split(",") {
			if row.at(0).is("(") {
				selects = append(selects, "SELECT "+row[1:row.closer(0)].String())
			}
		}
	case rest.at(0).is("set"):
		var values []string
		for _, a := range assignmentsOf(rest[1:]) {
			write.Columns = append(write.Columns, a.column)
			values = append(values, a.value.String())
		}
		selects = append(selects, "SELECT "+strings.Join(values, ", "))
	default:
		selects = append(selects, rest.String())
	}
	write.Values = compose("%s", strings.Join(selects, " UNION ALL "))
	return write
}

// owner returns the column that has the order's key in every row that an
// UPDATE or DELETE of one table reaches, or "" if that is not plain.
func (w Write) owner() string {
	if len(w.Sources) != 1 {
		return ""
	}
	return ownerIn(w.Matching)
}

// ownerIn returns the column that the WHERE of some SQL ties to the order's key, or "".
func ownerIn(sql fragment) string {
	where := sql[min(sql.index("where")+1, len(sql)):]
	where = where[:where.index("group", "order", "limit")]
	for _, condition := range where.conjuncts() {
		if condition.at(1).is(".") {
			condition = condition[2:]
		}
		if len(condition) == 3 && condition[1].is("=", "in") && condition[2].is(keyName, keysName) {
			return condition[0].word
		}
	}
	return ""
}

// choice is the SQL that chooses the rows which the statement writes.
func (w Write) choice() fragment {
	if w.Insert {
		return w.Values[w.Values.index("from"):]
	}
	return w.Matching
}

// assigned returns the value that an UPDATE gives a column, or nil.
func (w Write) assigned(column string) fragment {
	for _, a := range w.set {
		if a.column == folded(column) {
			return a.value
		}
	}
	return nil
}

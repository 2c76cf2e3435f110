package sqlshop

import (
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

// nameSet holds identifiers as a token's word has them.
type nameSet = map[string]bool

func setOf(names ...string) nameSet {
	set := make(nameSet, len(names))
	for _, name := range names {
		set[folded(name)] = true
	}
	return set
}

// folded is an identifier as a token's word would have it.
func folded(name string) string { return strings.ToLower(shopdb.Unquote(name)) }

func bareName(table string) string { return folded(table[strings.LastIndex(table, ".")+1:]) }

// assignment is one "column = value" of a SET clause.
type assignment struct {
	column       string
	whole, value fragment
}

func (a assignment) target() ColumnName { return a.whole.columnAt(a.whole.index("=") - 1) }

func assignmentsOf(set fragment) []assignment {
	var all []assignment
	for _, part := range set.split(",") {
		equals := part.index("=")
		if equals > 0 && equals < len(part) {
			all = append(all, assignment{column: part[equals-1].word, whole: part, value: part[equals+1:]})
		}
	}
	return all
}

// Source is a table as a statement names it.
type Source struct {
	Table, Alias string
	depth        int
	// end is the place of the first token after the name and the alias.
	end int
}

var (
	afterTables = strings.Fields("select with where set group having order limit union except intersect window values duplicate")
	notAliases  = append(strings.Fields("( ) , join straight_join inner cross left right natural on using value force use ignore partition for lock"), afterTables...)
)

// sources returns every table that the SQL names, at any depth. It may also
// return a word that only looks like one, such as the column in EXTRACT(DAY FROM column).
func (f fragment) sources() []Source {
	var all []Source
	listsTables := map[int]bool{}
	tableFollows := false
	for i, t := range f {
		expected := tableFollows
		tableFollows = false
		switch {
		case expected && (t.word == "" || t.is("low_priority", "high_priority", "delayed", "ignore", "into")):
			tableFollows = true
		case t.is("("):
			listsTables[t.depth+1] = expected
			tableFollows = expected
		case t.is(afterTables...):
			listsTables[t.depth] = false
		case t.is("from", "join", "straight_join", "table"), t.is("using") && !f.at(i+1).is("("), i == 0 && t.is("update", "insert", "replace"):
			listsTables[t.depth] = true
			tableFollows = true
		case t.is(","):
			tableFollows = listsTables[t.depth]
		case expected && !t.is("json_table", "lateral", ")"):
			all = append(all, f.sourceAt(i))
		}
	}
	return all
}

func (f fragment) sourceAt(i int) Source {
	end := i + 1
	if f.at(end).is(".") {
		end = min(end+2, len(f))
	}
	source := Source{Table: f[i:end].String(), Alias: shopdb.Unquote(f[end-1].text), depth: f[i].depth, end: end}
	if f.at(end).is("as") {
		end++
	}
	if f.at(end).word != "" && !f.at(end).is(notAliases...) {
		source.Alias = shopdb.Unquote(f[end].text)
		source.end = end + 1
	}
	return source
}

// ColumnName is a column, with the table or alias that stands before it if any. Both are in lower case.
type ColumnName struct{ Table, Name string }

// IsKey reports that it is no column but @key or @keys.
func (c ColumnName) IsKey() bool { return c.Name == keyName || c.Name == keysName }

func (c ColumnName) mayBeIn(table Source) bool {
	return c.Table == "" || c.Table == folded(table.Alias)
}

// columnAt is the column whose name is the token at i.
func (f fragment) columnAt(i int) ColumnName {
	if f.at(i - 1).is(".") {
		return ColumnName{Table: f.at(i - 2).word, Name: f.at(i).word}
	}
	return ColumnName{Name: f.at(i).word}
}

// Link is an "a = b" or "a IN (b)".
type Link struct{ From, To ColumnName }

// links returns each link twice, once from either side. Those that are sure to hold are the [fragment.ties].
func (f fragment) links() []Link {
	var links []Link
	for i, t := range f {
		if !t.is("=", "in") || f.at(i-1).is("<", ">", "!", "not") {
			continue
		}
		right := i + 1
		if f.at(right).is("(") {
			right++
		}
		if f.at(right + 1).is(".") {
			right += 2
		}
		links = append(links,
			Link{From: f.columnAt(i - 1), To: f.columnAt(right)},
			Link{From: f.columnAt(right), To: f.columnAt(i - 1)})
	}
	return links
}

func (f fragment) opensSelect(i int) bool { return f.at(i).is("(") && f.at(i+1).is("select", "with") }

// closer finds the parenthesis that closes the one at open.
func (f fragment) closer(open int) int {
	return open + slices.IndexFunc(f[open:], func(t token) bool { return t.is(")") && t.depth == f[open].depth })
}

func (f fragment) isBracketed() bool { return f.at(0).is("(") && f.closer(0) == len(f)-1 }

func (f fragment) unbracketed() fragment {
	if f.isBracketed() {
		return f[1 : len(f)-1]
	}
	return f
}

// cutSubqueries parts the outermost sub-queries from the SQL around them.
func (f fragment) cutSubqueries() (outer, subqueries fragment) {
	for i := 0; i < len(f); i++ {
		outer = append(outer, f[i])
		if f.opensSelect(i) {
			end := f.closer(i)
			subqueries = append(subqueries, f[i+1:end]...)
			i = end - 1
		}
	}
	return outer, subqueries
}

func (f fragment) words() []string {
	words := make([]string, len(f))
	for i, t := range f {
		words[i] = t.word
	}
	return words
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

func (f fragment) isConstant() bool {
	return !slices.ContainsFunc(f, func(t token) bool {
		isString := t.word == "" || strings.HasSuffix(t.text, `"`)
		return !isString && (t.quoted || !isNumber(t.word)) && !t.is("true", "false", "null", "-", "b")
	})
}

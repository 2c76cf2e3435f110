package recipe

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/schema"
)

// This file keeps one promise: a batch gives what closing one by one gives.
// Whatever is not known to be safe in a batch is done the slower way.

// change is what a step writes.
type change struct {
	tables []string
	// columns is empty when rows are added or removed.
	columns []string
}

func (c change) readBy(sql fragment) bool {
	return sql.mentions(c.tables...) && (len(c.columns) == 0 || sql.mentions(c.columns...))
}

func bareName(table string) string {
	return strings.ToLower(schema.Unquote(table[strings.LastIndex(table, ".")+1:]))
}

// assignment is one "column = value" of a SET clause.
type assignment struct {
	column       string
	whole, value fragment
}

func assignmentsOf(set fragment) []assignment {
	var all []assignment
	for _, part := range set.split(",") {
		if equals := part.index("="); equals > 0 && equals < len(part) {
			all = append(all, assignment{part[equals-1].word, part, part[equals+1:]})
		}
	}
	return all
}

func columnsOf(set fragment) []string {
	var columns []string
	for _, a := range assignmentsOf(set) {
		columns = append(columns, a.column)
	}
	return columns
}

// written returns what the step writes and, for a raw one, the part of it that reads.
func (s *step) written() (change, fragment) {
	q := s.query
	switch {
	case !s.raw():
		return change{[]string{bareName(s.Table)}, columnsOf(s.set)}, q
	case q[0].is("insert", "replace"):
		target := s.insertTarget()
		return change{tables: []string{target[len(target)-1].word}}, q[slices.Index(q, target[len(target)-1])+1:]
	case q[0].is("update"):
		set := q[min(q.index("set")+1, len(q)):]
		return change{tablesOf(q[:q.index("set")]), columnsOf(set[:set.index("where", "order", "limit")])}, q
	default:
		return change{tables: tablesOf(q[:q.index("where")])}, q
	}
}

// insertTarget is the table of an INSERT or REPLACE, perhaps with its database.
func (s *step) insertTarget() fragment {
	q := s.query
	start := 1
	for start < len(q)-1 && (q[start].word == "" || q[start].is("low_priority", "delayed", "high_priority", "ignore", "into")) {
		start++
	}
	if start+2 < len(q) && q[start+1].is(".") {
		return q[start : start+3]
	}
	return q[start : start+1]
}

// tablesOf returns the tables at the head of an UPDATE or DELETE.
func tablesOf(head fragment) []string {
	var tables []string
	for i := 1; i < len(head); i++ {
		if head[i].depth == 0 && head[i-1].is("update", "ignore", "low_priority", "from", "using", "join", "straight_join", ",") {
			if i+2 < len(head) && head[i+1].is(".") {
				i += 2
			}
			tables = append(tables, head[i].word)
		}
	}
	return tables
}

// planBatches decides how far the recipe's orders can be closed together.
func (s *Shop) planBatches() {
	s.oneByOne = s.order.Batch != nil && !*s.order.Batch
	closing := change{[]string{bareName(s.order.Table)}, columnsOf(s.closing)}
	orderSQL := slices.Concat(s.unpaid, s.hold, s.closing)
	for _, writer := range s.steps {
		written, reading := writer.written()
		writer.perOrder = writer.query.has(keyName) || writer.mixesOrders() || writer.raw() && written.readBy(reading)
		switch {
		case written.readBy(orderSQL):
			s.oneByOne = true
		case !writer.raw():
			writer.planSums()
		case writer.query[0].is("call", "with"): // there is no telling what these touch
			s.oneByOne = true
		case writer.mixesOrders() && closing.readBy(reading): // it would count the rest of the batch as closed
			s.oneByOne = true
		}
	}
	for _, writer := range s.steps {
		for _, reader := range s.steps {
			s.separate(writer, reader)
		}
	}
}

// separate keeps reader from seeing more or less of writer's changes than it would one by one.
func (s *Shop) separate(writer, reader *step) {
	written, _ := writer.written()
	_, reading := reader.written()
	inSubquery := written.readBy(slices.Concat(reader.set, reader.require))
	if writer.raw() {
		onItsRows := !reader.raw() && slices.Contains(written.tables, bareName(reader.Table)) &&
			(len(written.columns) == 0 || slices.Concat(reader.set, reader.require).mentions(written.columns...))
		if writer != reader && (written.readBy(reading) || inSubquery || onItsRows) {
			s.oneByOne = true
		}
		return
	}
	switch sameTable := bareName(writer.Table) == bareName(reader.Table); {
	case reader.raw():
		writer.exclusive = writer.exclusive || reader.query.mentions(written.tables...)
		return
	case sameTable && writer != reader && reader.dependsOn(writer):
		writer.exclusive, reader.exclusive = true, true
		// Rows named by different keys cannot be told to be the same.
		s.oneByOne = s.oneByOne || !strings.EqualFold(strings.Join(writer.Key, ","), strings.Join(reader.Key, ","))
	case !sameTable && inSubquery:
		s.oneByOne = true
	}
	if written.readBy(reading) {
		writer.exclusive, reader.recheck = true, true
	}
}

// mixesOrders reports a query that may fold the rows of several orders into one.
func (s *step) mixesOrders() bool {
	q := s.query
	folds := q.has("group", "distinct", "over", "union", "intersect", "except")
	for i, t := range q[:len(q)-1] {
		folds = folds || q[i+1].is("(") && t.is("sum", "count", "min", "max", "avg", "group_concat", "json_arrayagg", "json_objectagg")
	}
	if !folds || s.raw() {
		return folds
	}
	// The usual select groups first by the order's key, which is its first column.
	first, group := q[1:max(1, q.index(",", "as", "from"))], q[q.index("group"):]
	nested := slices.ContainsFunc(q, func(t token) bool { return t.depth > 0 && t.is("select") }) || q.has("over", "union", "intersect", "except")
	return nested || len(group) < 3 || group[2:max(2, group.index(",", "having", "order"))].String() != first.String()
}

var (
	additive = regexp.MustCompile(`^(§|(ifnull|coalesce) \( § , 0 \)) [-+] @amount$|^@amount \+ §$`)
	floored  = regexp.MustCompile(`^greatest \( (§ - @amount , 0|0 , § - @amount) \)$`)
	counter  = regexp.MustCompile(`^(§|(ifnull|coalesce) \( § , 0 \)) [-+] [0-9]+$`)
	// A bound that holds for the sum of amounts of one sign holds for each on the way.
	bound = regexp.MustCompile(`^(§ > =|§ >) @amount$|^§ (- @amount >|\+ @amount <)( =)? [\w$]+$`)
)

// planSums finds whether one UPDATE with the sum of several orders' amounts does what one for each would.
func (s *step) planSums() {
	columns := columnsOf(s.set)
	s.exclusive = !s.set.has(amountName) || len(slices.Compact(slices.Sorted(slices.Values(columns)))) < len(columns)
	for i, a := range assignmentsOf(s.set) {
		if i > 0 {
			s.summedSet = append(s.summedSet, token{text: ",", word: ","})
		}
		s.summedSet = append(s.summedSet, a.whole...)
		switch shape := a.value.shape(a.column); {
		case additive.MatchString(shape) || floored.MatchString(shape):
		case counter.MatchString(shape):
			s.summedSet = append(s.summedSet, token{text: " *", word: "*"}, token{word: ordersName})
		case a.value.has(amountName) || a.value.mentions(columns...):
			s.exclusive = true
		}
	}
	for _, condition := range s.require.split("and") {
		if (condition.has(amountName) || condition.mentions(columns...)) && !s.isBound(condition, columns) {
			s.exclusive = true
		}
	}
}

// isBound reports a condition that keeps a column from passing a limit in the direction that the step moves it.
func (s *step) isBound(condition fragment, columns []string) bool {
	return slices.ContainsFunc(assignmentsOf(s.set), func(a assignment) bool {
		shape, value := condition.shape(a.column), a.value.shape(a.column)
		return bound.MatchString(shape) && !slices.Contains(columns, condition[len(condition)-1].word) &&
			a.value.has(amountName) && strings.Contains(shape, "+") == strings.Contains(value, "+")
	})
}

// dependsOn reports whether it matters, for a row that both change, which step goes first.
func (s *step) dependsOn(other *step) bool {
	columns := columnsOf(other.set)
	adds := func(set fragment, column string) bool {
		return slices.ContainsFunc(assignmentsOf(set), func(a assignment) bool {
			return a.column == column && (additive.MatchString(a.value.shape(column)) || counter.MatchString(a.value.shape(column)))
		})
	}
	return s.require.mentions(columns...) || slices.ContainsFunc(assignmentsOf(s.set), func(a assignment) bool {
		return a.whole.mentions(columns...) && (!adds(s.set, a.column) || !adds(other.set, a.column))
	})
}

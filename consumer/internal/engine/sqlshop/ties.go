package sqlshop

import "slices"

// This file finds the equalities that every row of a query is sure to meet. One that stands
// under an OR or a NOT, inside an expression, or in another SELECT proves nothing about a row.

// block is the places of one SELECT, or of one statement up to its SELECT. It includes its sub-queries.
type block struct{ start, end int }

func (b block) encloses(inner block) bool { return b.start <= inner.start && inner.end <= b.end }

// blockAt returns the innermost block that has the token at i.
func (f fragment) blockAt(i int) block {
	depth := f[i].depth
	start := i
	for start > 0 && f[start-1].depth >= depth && (f[start].depth > depth || !f[start].is("select")) {
		start--
	}
	return block{start: start, end: f.endAfter(i, "select", "union", "except", "intersect")}
}

// endAfter returns the place of the next of the keywords at the depth of the token at i, or else the place where that depth ends.
func (f fragment) endAfter(i int, keywords ...string) int {
	depth := f[i].depth
	end := i + 1
	for end < len(f) && (f[end].depth > depth || f[end].depth == depth && !f[end].is(keywords...)) {
		end++
	}
	return end
}

// tie is a link that holds for every row which its block reads from the table of From.
type tie struct {
	Link
	block block
}

// ties returns each tie from either side, where it holds for both.
func (f fragment) ties() []tie {
	var all []tie
	for i, t := range f {
		if !t.is("where", "on") {
			continue
		}
		for _, condition := range f.clauseAfter(i).requirements() {
			for _, link := range condition.asLinks() {
				if f.limits(i, link.From) {
					all = append(all, tie{Link: link, block: f.blockAt(i)})
				}
			}
		}
	}
	return all
}

// filters returns the conditions that leave rows out for some other reason than that they belong to another order.
func (f fragment) filters() (all []fragment) {
	for i, t := range f {
		if t.is("where", "on", "having") {
			all = append(all, f.clauseAfter(i).requirements()...)
		}
	}
	return slices.DeleteFunc(all, func(condition fragment) bool {
		sign := condition.index("=", "in")
		return condition.asLinks() != nil && !condition[:sign].isConstant() && !condition[sign+1:].unbracketed().isConstant()
	})
}

var afterConditions = append([]string{",", "join", "straight_join", "inner", "cross", "natural", "on", "for", "lock"}, afterTables...)

// clauseAfter returns the condition that follows the WHERE or ON at i.
func (f fragment) clauseAfter(i int) fragment {
	end := f.endAfter(i, afterConditions...)
	for f.at(end-1).is("left", "right", "outer") {
		end--
	}
	return f[i+1 : end].lifted()
}

// lifted is a part of some SQL, with the depths that it would have on its own.
func (f fragment) lifted() fragment {
	part := slices.Clone(f)
	for i := range part {
		part[i].depth -= f[0].depth
	}
	return part
}

// requirements returns conditions that are all true if the whole one is.
func (f fragment) requirements() []fragment {
	if f.index("or", "|", "xor", "case") < len(f) {
		return []fragment{f}
	}
	var all []fragment
	for _, part := range f.split("and") {
		if part.isBracketed() && !part.opensSelect(0) {
			all = append(all, part.unbracketed().lifted().requirements()...)
		} else {
			all = append(all, part)
		}
	}
	return all
}

// asLinks returns a condition's link from either side, if the condition is nothing but that link.
func (f fragment) asLinks() []Link {
	sign := f.index("=", "in")
	if sign == len(f) || !f[:sign].isOperand() || !f[sign+1:].isOperand() {
		return nil
	}
	return f.links()
}

// isOperand reports one name or value, with or without a table before it and parentheses around it.
func (f fragment) isOperand() bool {
	f = f.unbracketed()
	return len(f) == 1 || len(f) == 3 && f[1].is(".")
}

// limits reports whether the WHERE or ON at i keeps out rows of the column's table.
// The ON of an outer join does that only for the table that a LEFT JOIN adds.
func (f fragment) limits(i int, column ColumnName) bool {
	if f[i].is("where") {
		return true
	}
	join := i
	for join > 0 && (f[join].depth > f[i].depth || !f[join].is("join", "straight_join")) {
		join--
	}
	side := f.at(join - 1)
	if side.is("outer") {
		side = f.at(join - 2)
	}
	if side.is("left") {
		return column.Table == folded(f.sourceAt(join+1).Alias)
	}
	return !side.is("right")
}

// isOrderKey reports whether a column that a block names is sure to have the order's key.
func (f fragment) isOrderKey(column ColumnName, in block) bool {
	// A name reaches into an outer block only if it has a table, and no table of the inner block has that alias.
	isOuter := column.Table != "" && !slices.ContainsFunc(f[in.start:in.end].sources(), column.mayBeIn)
	return column.IsKey() || slices.ContainsFunc(f.ties(), func(t tie) bool {
		return t.From == column && t.To.IsKey() && (t.block == in || isOuter && t.block.encloses(in))
	})
}

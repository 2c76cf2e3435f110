package sqlshop

import (
	"cmp"
	"slices"
)

// This file keeps one promise: a batch gives what closing its orders one by one
// gives. A step runs for the whole batch where that is plainly the same. Any
// other is marked to run order by order, which is the same by construction.

// planBatches marks the steps. unknown is empty if all the stored code behind them has been read.
func (p *plan) planBatches(unknown unknownWork) {
	for i, s := range p.steps {
		s.place = i
		s.changes = s.findChanges()
		s.eachOrder = s.tied().has(keyName) || s.mixesOrders()
		if s.isRowStep() {
			s.planSums()
		}
		if len(s.write.Sources) == 0 && !s.isCall() {
			unknown = cmp.Or(unknown, unknownWork(s.label))
		}
	}
	statuses := compose("SELECT %s FROM %s WHERE %s IN @keys", p.status, p.orders.From(), p.qualifiedKey())
	for _, writer := range p.steps {
		if writer.changes.crosses(statuses) {
			p.rereadStatus = true
			p.entangle(writer, p.steps[0])
		}
		for _, reader := range p.steps {
			p.compareSelect(writer, reader)
			p.compareWrite(writer, reader)
		}
	}
	for _, s := range p.steps {
		for _, stored := range s.stored {
			p.compareStored(s, stored, statuses)
		}
		for _, other := range p.steps {
			p.compareKeys(s, other)
		}
	}
	for i, s := range p.steps {
		if unknown != "" {
			p.markSingly(unknown.Error(), s)
			s.reread = s.isRowStep()
			p.rereadStatus = true
		}
		callsCode := len(s.stored) > 0 && p.singly
		s.requireFirst = len(s.require) > 0 && unknown == "" && !callsCode && !p.changedBefore(i, s.requireQuery())
		for j := range s.sideRows {
			s.sideRows[j].again = p.changedBefore(i, s.write.choice())
		}
	}
}

// compareStored marks the steps that depend on one of the stored statements behind s, or on which it depends.
func (p *plan) compareStored(s, stored *step, statuses fragment) {
	if stored.changes.readBy(statuses) {
		p.rereadStatus = true
		p.markSingly(stored.label+" may change the status of an order", s)
	}
	meets := func(other *step) bool { return stored.affects(other) || other.affects(stored) }
	for _, other := range p.steps {
		if !slices.ContainsFunc(other.withStored(), meets) {
			continue
		}
		if other == s && s.isCall() {
			// Within a transaction, the statements of a procedure run order by order as it is.
			p.takesTurns = true
			continue
		}
		p.markSingly(stored.label+" and "+other.label+" may depend on each other", s, other)
		// The statement may be in a function that the step's select calls, or the order's status, which counts as the first step's.
		s.reread = s.isRowStep()
		p.rereadStatus = p.rereadStatus || s.place == 0
		other.reread = other.reread || other.isRowStep() && stored.affects(other)
		other.recount = other.recount || stored.changes.touches(other)
	}
}

// markSingly is for steps through which one order's close may depend on any other's.
// Transactions side by side would not see each other's changes, so they take turns.
func (p *plan) markSingly(reason string, steps ...*step) {
	p.singly = true
	p.takesTurns = true
	for _, s := range steps {
		s.inOrder = reason
	}
}

func (s *step) withStored() []*step { return append([]*step{s}, s.stored...) }

// affects reports whether the step's change may alter anything that the reader does, for whichever order.
func (s *step) affects(reader *step) bool {
	if reader.firedBy == s {
		return false
	}
	readsRows := reader.isRowStep() && (s.changes.readBy(reader.query) || s.changes.readBy(reader.requireQuery()))
	return readsRows || s.changes.touches(reader) || s.changes.readBy(reader.exposedTo(s))
}

// exposedTo returns the part of the step's statement in which the writer's change could count.
// The rows that are already in a table do not count for a plain INSERT into it.
func (s *step) exposedTo(writer *step) fragment {
	switch {
	case s.write.Insert && (writer == s || !s.write.upsert):
		return s.statement[s.write.Sources[0].end:]
	case writer == s:
		_, subqueries := s.statement.cutSubqueries()
		return subqueries
	default:
		return s.statement
	}
}

func (s *step) requireQuery() fragment {
	return compose("SELECT %s FROM %s", s.require, s.table.From())
}

// changedBefore reports whether a step before the one at i may alter what the SQL finds.
func (p *plan) changedBefore(i int, sql fragment) bool {
	return slices.ContainsFunc(p.steps[:i], func(s *step) bool {
		return slices.ContainsFunc(s.withStored(), func(writer *step) bool { return writer.changes.readBy(sql) })
	})
}

// compareSelect marks two steps if the writer's change for one order may alter the reader's select for another.
func (p *plan) compareSelect(writer, reader *step) {
	if !writer.changes.crosses(reader.query) {
		return
	}
	reader.reread = true
	// A select that picks among the rows of its own step, such as the first used coupon, is after the rows that it returns.
	named := writer.changes.namedIn(reader.query)
	picksOwnRows := writer == reader && len(named) == 1 && named[0].depth == 0
	if picksOwnRows || writer.readsOnlyHeldRows(reader.query) {
		markInOrder(writer, reader)
	} else {
		p.entangle(writer, reader)
	}
}

// compareWrite marks two steps if the writer's change for one order may alter the reader's write for another.
func (p *plan) compareWrite(writer, reader *step) {
	sees := reader.exposedTo(writer)
	if reader.isRowStep() {
		p.compareRows(writer, reader)
		_, sees = slices.Concat(reader.statement, reader.require).cutSubqueries()
	}
	switch {
	case !writer.changes.crosses(sees):
	case !reader.isRowStep() && writer.readsOnlyHeldRows(sees):
		markInOrder(writer, reader)
	default:
		p.entangle(writer, reader)
	}
}

// compareRows is for a writer that changes the table of a row step.
func (p *plan) compareRows(writer, reader *step) {
	moves := writer.changes.touches(reader)
	if moves {
		reader.reread = true
		reader.recount = true
	}
	sameColumns := writer.changes.tables[bareName(reader.Table)] && slices.Concat(reader.set, reader.require).mentionsAny(writer.changes.columns)
	switch {
	case !moves && (!sameColumns || writer == reader):
	case writer.hasKeyOf(reader):
		markInOrder(writer, reader)
	default:
		p.entangle(writer, reader)
	}
}

// compareKeys is for two steps that run order by order on one table. Under different keys, we cannot tell which orders share a row.
func (p *plan) compareKeys(s, other *step) {
	sameTable := s.isRowStep() && other.isRowStep() && bareName(s.Table) == bareName(other.Table)
	if sameTable && s.inOrder != "" && other.inOrder != "" && !s.hasKeyOf(other) {
		p.entangle(s, other)
	}
}

func (s *step) hasKeyOf(other *step) bool {
	return slices.EqualFunc(s.Key, other.Key, func(a, b string) bool { return folded(a) == folded(b) })
}

// markInOrder is for steps that depend on each other only through rows that their orders hold.
func markInOrder(writer, reader *step) {
	if writer == reader {
		writer.inOrder = cmp.Or(writer.inOrder, "it reads what it changes")
	}
	writer.inOrder = cmp.Or(writer.inOrder, reader.label+" depends on what it changes")
	reader.inOrder = cmp.Or(reader.inOrder, "it depends on what "+writer.label+" changes")
}

// entangle is markSingly for a step that reads what another writes.
func (p *plan) entangle(writer, reader *step) {
	markInOrder(writer, reader)
	p.markSingly(reader.inOrder, reader)
}

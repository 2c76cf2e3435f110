package sqlshop

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

// A step may do more than its text shows, through procedures, functions, triggers
// and cascades. This file finds those statements, and keeps them in step.stored.

// unknownWork is something of which we cannot tell what it reads and writes.
type unknownWork string

func (u unknownWork) Error() string { return "there is no telling what " + string(u) + " touches" }

// follower collects the stored statements behind one step.
type follower struct {
	*binder
	seen  nameSet
	found []*step
}

// followStoredCode returns an unknownWork if it meets code that it cannot read.
func (b *binder) followStoredCode(ctx context.Context) error {
	for i := range b.steps {
		for _, sql := range b.textsOf(i) {
			if err := b.readCascades(ctx, sql); err != nil {
				return err
			}
		}
	}
	for i, s := range b.steps {
		f := &follower{binder: b, seen: nameSet{}}
		for _, sql := range b.textsOf(i) {
			if err := f.followNames(ctx, sql); err != nil {
				return err
			}
		}
		// A batch would call a function fewer times than its orders would alone.
		writing := slices.IndexFunc(f.found, func(stored *step) bool { return len(stored.write.Sources) > 0 })
		if writing >= 0 && !s.isCall() {
			return unknownWork(f.found[writing].label)
		}
		if err := f.followWrite(ctx, s); err != nil {
			return err
		}
		s.stored = f.found
	}
	return nil
}

// textsOf returns all the SQL of the step at i. The order's status counts as the first step's.
func (p *plan) textsOf(i int) []fragment {
	texts := []fragment{p.steps[i].query, p.steps[i].statement, p.steps[i].require}
	if i == 0 {
		texts = append(texts, p.unpaid, p.paid, p.hold)
	}
	return texts
}

// followNames follows the routines that the SQL calls.
func (f *follower) followNames(ctx context.Context, sql fragment) error {
	for _, source := range sql.sources() {
		if f.isView(ctx, source.Table) {
			return unknownWork("the view " + source.Table)
		}
	}
	if i := slices.IndexFunc(sql, func(t token) bool { return t.is("@@identity", "@@last_insert_id") }); i >= 0 {
		return unknownWork(sql[i].word)
	}
	for _, i := range sql.calls() {
		name := sql[i].word
		body, isRoutine := f.routines[name]
		switch {
		case sql[i].is("last_insert_id", "row_count"), sql.at(i - 1).is("."), sql.at(i-1).is("call") && !isRoutine:
			return unknownWork(name + "()")
		case isRoutine:
			f.usedRoutines[name] = body
			if err := f.followBody(ctx, name+"()", body); err != nil {
				return err
			}
		}
	}
	return nil
}

// calls returns the places of the words that may name a routine. Keywords and built-in functions are among them.
func (f fragment) calls() (places []int) {
	tableEnds := map[int]bool{}
	for _, source := range f.sources() {
		tableEnds[source.end] = true
	}
	for i := range f {
		if f.at(i-1).is("call") || f.at(i+1).is("(") && !tableEnds[i+1] {
			places = append(places, i)
		}
	}
	return places
}

// notFunctions may stand before a parenthesis, and are not reserved.
var notFunctions = strings.Fields("against any bit columns datetime enum some text until value")

// findHiddenFunction is for stored code. That runs with its definer's rights, so it may call a function that is not listed to us.
func (f *follower) findHiddenFunction(ctx context.Context, sql fragment) error {
	for _, i := range sql.calls() {
		name := sql[i]
		if _, listed := f.routines[name.word]; listed || name.is(notFunctions...) {
			continue
		}
		// For a keyword or a built-in function the server has other errors, or none.
		switch err := f.prepareText(ctx, "SELECT "+name.text+"()"); {
		case shopdb.IsNoSuchFunction(err):
			return unknownWork(name.word + "()")
		case isPassing(err):
			return err
		}
	}
	return nil
}

func (b *binder) isView(ctx context.Context, name string) bool {
	if !strings.Contains(name, ".") {
		return slices.Contains(b.views, bareName(name))
	}
	table, err := b.describe(ctx, name)
	return err == nil && table.Engine == ""
}

func (f *follower) followBody(ctx context.Context, name, body string) error {
	if f.seen[name+body] {
		return nil
	}
	f.seen[name+body] = true
	code, err := tokenize(body)
	if err != nil || len(code) == 0 || code.has("execute") || code.setsVariable() {
		return unknownWork(name)
	}
	for _, sql := range code.statements() {
		stored := &step{label: name, statement: sql, write: sql.dissect()}
		if sql.beginsWrite(0) && len(stored.write.Sources) == 0 {
			return unknownWork(name)
		}
		if err := f.describeStored(ctx, stored); err != nil {
			return err
		}
		stored.changes = stored.findChanges()
		f.found = append(f.found, stored)
		if err := f.followNames(ctx, sql); err != nil {
			return err
		}
		if err := f.findHiddenFunction(ctx, sql); err != nil {
			return err
		}
		if err := f.followWrite(ctx, stored); err != nil {
			return err
		}
	}
	return nil
}

// describeStored makes sure that we can see each table that a stored statement names.
// The code runs with its definer's rights, so one that we cannot see may be a view, or have triggers.
func (f *follower) describeStored(ctx context.Context, stored *step) error {
	for _, source := range stored.statement.sources() {
		table, err := f.describe(ctx, source.Table)
		switch {
		case errors.Is(err, shopdb.ErrNoTable):
			return unknownWork(source.Table + " in " + stored.label)
		case err != nil:
			return err
		}
		isWritten := slices.ContainsFunc(stored.write.Sources, func(written Source) bool { return written.Table == source.Table })
		if isWritten {
			stored.written = append(stored.written, table)
		}
	}
	return nil
}

// statements cuts a body at each semicolon, and also before each write, which may follow a BEGIN or a THEN.
func (f fragment) statements() []fragment {
	var all []fragment
	for _, part := range f.split(";") {
		for i := len(part) - 1; i >= 0; i-- {
			if i == 0 || part.beginsWrite(i) {
				all = append(all, part[i:])
				part = part[:i]
			}
		}
	}
	return all
}

// beginsWrite tells a statement from FOR UPDATE, ON DUPLICATE KEY UPDATE and the functions INSERT and REPLACE.
func (f fragment) beginsWrite(i int) bool {
	isFunction := f[i].is("insert", "replace") && f.at(i+1).is("(")
	return f[i].is("insert", "replace", "update", "delete") && !isFunction && !f.at(i-1).is("for", "key")
}

// setsVariable reports code that may leave a value in the session, for another step or order to find.
func (f fragment) setsVariable() bool {
	for i, t := range f {
		if t.isVariable() && (f.at(i-1).is("into") || f.at(i+1).is("=", ":")) {
			return true
		}
	}
	return false
}

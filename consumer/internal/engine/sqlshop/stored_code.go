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
	for i, s := range b.steps {
		f := &follower{binder: b, seen: nameSet{}}
		texts := []fragment{s.query, s.statement, s.require}
		if i == 0 {
			texts = append(texts, b.unpaid, b.paid, b.hold)
		}
		for _, sql := range texts {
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

// followNames follows the routines that the SQL calls.
func (f *follower) followNames(ctx context.Context, sql fragment) error {
	tableEnds := map[int]bool{}
	for _, source := range sql.sources() {
		tableEnds[source.end] = true
		if f.isView(ctx, source.Table) {
			return unknownWork("the view " + source.Table)
		}
	}
	for i, t := range sql {
		isCalled := sql.at(i-1).is("call") || sql.at(i+1).is("(") && !tableEnds[i+1]
		body, isRoutine := f.routines[t.word]
		switch {
		case t.is("@@identity", "@@last_insert_id"):
			return unknownWork(t.word)
		case !isCalled:
		case t.is("last_insert_id", "row_count"), sql.at(i - 1).is("."), sql.at(i-1).is("call") && !isRoutine:
			return unknownWork(t.word + "()")
		case isRoutine:
			f.usedRoutines[t.word] = body
			if err := f.followBody(ctx, t.word+"()", body); err != nil {
				return err
			}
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

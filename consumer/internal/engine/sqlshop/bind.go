package sqlshop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

const closeLabel = "order.close"

// noWait makes MariaDB refuse to wait for a row. MySQL sees a comment: it has no such setting, and relies on the closer's watchdog.
const noWait = "/*M! SET STATEMENT in_predicate_conversion_threshold=0, innodb_lock_wait_timeout=0 FOR */ "

// placeholders stand for the @names in a statement that is only being checked.
var placeholders = map[string]string{keysName: "(NULL)", keyName: "NULL", amountName: "1", countName: "1", rowsName: "FALSE"}

// binder checks a plan against the live tables and grants. It changes nothing in the database.
type binder struct {
	*plan
	conn            dbconn.Preparer
	tables          map[string]*shopdb.Table
	allFingerprints map[string]string
	usedRoutines    map[string]string
	// cascades has those into the databases in cascadesRead.
	cascades     []shopdb.Cascade
	cascadesRead map[string]bool
	// reached says that the server has answered.
	reached      bool
	database     string
	views        []string
	routines     map[string]string
	triggerRight shopdb.TriggerRight
	// literalBackslash says that a backslash in a string is no escape.
	literalBackslash bool
}

// newBinder returns a binder for all the shards of a recipe. Their fingerprints go to the first plan.
func newBinder(ctx context.Context, conn dbconn.Preparer, first *plan) *binder {
	first.fingerprints = map[string]string{}
	first.routineBodies = map[string]string{}
	b := &binder{conn: conn, tables: map[string]*shopdb.Table{}, allFingerprints: first.fingerprints, usedRoutines: first.routineBodies}
	b.cascadesRead = map[string]bool{}
	b.reached = isBlank(first.table) || first.note(b.readServer(ctx))
	return b
}

// bind notes each fault in the plan, and leaves out the part that has it.
func (b *binder) bind(ctx context.Context, p *plan) {
	b.plan = p
	if !b.reached || isBlank(p.table) || isBlank(p.key) {
		return
	}
	if p.note(b.bindOrderTable(ctx)) {
		b.bindOrderSQL(ctx)
	}
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool { return !p.note(within(s.label, b.bindStep(ctx, s))) })
	if len(p.faults) > 0 || len(p.steps) == 0 {
		return
	}
	err := b.followStoredCode(ctx)
	unknown, isUnknown := errors.AsType[unknownWork](err)
	if isUnknown || p.note(err) {
		p.planBatches(unknown)
	}
}

func (b *binder) readServer(ctx context.Context) (err error) {
	database, err := dbconn.Column[string](ctx, b.conn, "SELECT IFNULL(DATABASE(), '')")
	if err != nil {
		return err
	}
	b.database = database[0]
	if b.views, err = shopdb.Views(ctx, b.conn); err != nil {
		return err
	}
	if b.routines, err = shopdb.Routines(ctx, b.conn); err != nil {
		return err
	}
	if b.triggerRight, err = shopdb.ReadTriggerRight(ctx, b.conn); err != nil {
		return err
	}
	mode, err := dbconn.Column[string](ctx, b.conn, "SELECT @@sql_mode")
	b.literalBackslash = err == nil && strings.Contains(mode[0], "NO_BACKSLASH_ESCAPES")
	return err
}

// describe takes the fingerprint first, so that a change between the two readings is noticed later.
func (b *binder) describe(ctx context.Context, name string) (table *shopdb.Table, err error) {
	if b.tables[name] != nil {
		return b.tables[name], nil
	}
	if b.allFingerprints[name], err = shopdb.Fingerprint(ctx, b.conn, name); err != nil {
		return nil, err
	}
	if table, err = shopdb.Describe(ctx, b.conn, name); err != nil {
		return nil, err
	}
	b.tables[name] = table
	return table, nil
}

// prepare has the server check a statement's syntax, names and grants, without running it.
func (b *binder) prepare(ctx context.Context, sql fragment) error {
	if b.literalBackslash && sql.escapesQuote() {
		return errors.New(`sql_mode has NO_BACKSLASH_ESCAPES, so write a quote in a string as '' and not as \'`)
	}
	return b.prepareText(ctx, sql.render(placeholders))
}

func (b *binder) prepareText(ctx context.Context, sql string) error {
	prepared, err := b.conn.PrepareContext(ctx, sql)
	if err != nil {
		return err
	}
	defer prepared.Close()
	return nil
}

func (b *binder) bindOrderTable(ctx context.Context) error {
	table, err := b.describe(ctx, b.table)
	if err == nil {
		err = table.CheckTransactional()
	}
	if err != nil {
		return within("order.table", err)
	}
	b.orders, err = table.Keyed(b.key)
	return within("order.key", err)
}

func (b *binder) bindOrderSQL(ctx context.Context) {
	check := func(name string, expression *fragment) {
		if len(*expression) > 0 && !b.note(within(name, b.prepare(ctx, compose("SELECT (%s) FROM %s", *expression, b.orders.From())))) {
			*expression = nil
		}
	}
	check(b.unpaidName, &b.unpaid)
	check("order.paid", &b.paid)
	check("order.hold", &b.hold)
	check("order.deadline", &b.deadline)
	check("order.event", &b.event)
	check("trade.provider", &b.provider)
	check("trade.reference", &b.reference)
	check("trade.never_opened", &b.neverOpened)
	// A hold counts before unpaid, since a payment in progress may have a status of its own and then fall back.
	b.status = fmt.Sprintf("CASE WHEN %s THEN %d WHEN %s THEN %d WHEN %s THEN %d ELSE %d END",
		b.paid.orNull(), shop.Paid, b.hold.orNull(), shop.OnHold, b.unpaid.orNull(), shop.Unpaid, shop.Settled)
	b.statusHasQuery = b.hasQuery(slices.Concat(b.paid, b.hold, b.unpaid))
	if len(b.closing) > 0 {
		update := compose("UPDATE %s SET %s WHERE %s IN @keys AND (%s IS TRUE)", b.orders.From(), b.closing, b.qualifiedKey(), b.unpaid.orNull())
		b.steps = slices.Insert(b.steps, 0, &step{label: closeLabel, statement: update})
	}
}

// hasQuery reports an expression with a sub-query, or with a stored function, which may have one.
func (b *binder) hasQuery(sql fragment) bool {
	return sql.has("select", "table") || slices.ContainsFunc(sql.calls(), func(i int) bool {
		_, isRoutine := b.routines[sql[i].word]
		return isRoutine || sql.at(i-1).is(".")
	})
}

func (p *plan) qualifiedKey() string {
	return sqltext.Name(shopdb.Unquote(p.table[strings.LastIndex(p.table, ".")+1:])) + "." + sqltext.Name(shopdb.Unquote(p.key))
}

func (b *binder) bindStep(ctx context.Context, s *step) (err error) {
	switch {
	case s.isRowStep():
		err = b.bindRows(ctx, s)
	case s.label == closeLabel:
		err = b.prepare(ctx, s.statement)
	default:
		err = within("sql", b.bindSQL(ctx, s.statement))
	}
	if err != nil {
		return err
	}
	s.write = s.statement.dissect()
	for _, source := range slices.Clone(s.write.Sources) {
		table, err := b.describe(ctx, source.Table)
		if errors.Is(err, shopdb.ErrNoTable) && len(s.write.Sources) > 1 {
			// The server has accepted the statement, so this word is no table.
			s.write.Sources = slices.DeleteFunc(s.write.Sources, func(other Source) bool { return other == source })
			continue
		}
		if err != nil {
			return err
		}
		if err := table.CheckTransactional(); err != nil {
			return err
		}
		s.written = append(s.written, table)
	}
	s.widen()
	// An INSERT waits briefly for another's auto-increment lock, and an UPDATE that scans passes over
	// locked rows. Both are harmless, and both would fail if they were told not to wait.
	harmless := s.write.Insert || len(s.write.set) > 0 && !s.statement.has("force")
	s.prefix = noWait
	if harmless && len(s.written[0].Triggers) == 0 {
		s.prefix = sqltext.KeepInLists
	}
	return b.findSideRows(ctx, s)
}

func (b *binder) bindSQL(ctx context.Context, sql fragment) error {
	// MariaDB prepares a CALL without looking for the procedure.
	_, exists := b.routines[sql.at(1).word]
	if sql[0].is("call") && !sql.at(2).is(".") && !exists {
		return fmt.Errorf("the procedure %s does not exist, or this user may not run it", sql.at(1).word)
	}
	return b.prepare(ctx, sql)
}

func (b *binder) bindRows(ctx context.Context, s *step) error {
	table, err := b.describe(ctx, s.Table)
	if err != nil {
		return err
	}
	if s.table, err = table.Keyed(s.Key...); err != nil {
		return err
	}
	if err := b.checkSelect(ctx, s); err != nil {
		return within("select", err)
	}
	s.statement = s.update(s.set.String())
	if err := b.prepare(ctx, s.statement); err != nil {
		return within("set", err)
	}
	for _, a := range assignmentsOf(s.set) {
		column, _ := table.Column(a.column)
		if a.value.has(amountName) && column.HasScale() && (s.narrowest == nil || column.Scale < s.narrowest.Scale) {
			s.narrowest = &column
		}
	}
	return within("require", b.prepare(ctx, compose("SELECT %s FROM %s", s.require.orNull(), s.table.From())))
}

func (b *binder) checkSelect(ctx context.Context, s *step) error {
	if err := b.prepare(ctx, s.query); err != nil {
		return err
	}
	rows, err := b.conn.QueryContext(ctx, s.query.render(placeholders))
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	switch {
	case err != nil:
		return err
	case s.hasAmount() && len(columns) != len(s.Key)+2:
		return fmt.Errorf("it returns %d columns and must return %d: the order's key, the row's key and the amount", len(columns), len(s.Key)+2)
	case !s.hasAmount() && len(columns) != len(s.Key)+1:
		return fmt.Errorf("it returns %d columns and must return %d: the order's key and the row's key, as set has no @amount", len(columns), len(s.Key)+1)
	default:
		return rows.Err()
	}
}

package sqlshop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// Findings are all that `ordertimeout check` can learn about a recipe.
type Findings struct {
	// Faults each name their part of the recipe.
	Faults []error
	// Orders has no Table if the recipe has none, or if that or its key is at fault.
	Orders shopdb.OrderSQL
	// Tables has the one order table, or each shard up to one that is at fault.
	Tables []TableFindings
	// Notes say what makes closing slower, or may make it wait.
	Notes []Note
}

// TableFindings are about one order table.
type TableFindings struct {
	Orders shopdb.OrderSQL
	// Steps are those without a fault.
	Steps []StepFindings
}

func (p *plan) findings() TableFindings {
	table := TableFindings{Orders: p.orderSQL()}
	for _, s := range p.steps {
		if s.label != closeLabel {
			sql := s.tied()
			table.Steps = append(table.Steps, StepFindings{Step: s.Step, Label: s.label, Sources: sql.sources(), Links: sql.links(), sql: sql})
		}
	}
	return table
}

// Note is a remark on one part of a recipe.
type Note struct{ Part, Text, Remedy string }

// StepFindings say how a release step finds its rows.
type StepFindings struct {
	Step
	Label   string
	Sources []Source
	Links   []Link
	sql     fragment
}

// ForExplain returns the step's SQL for two orders, given as literals. A condition "= @key"
// becomes a list, because the server shows no plan once it has looked up a single row that is missing.
func (s StepFindings) ForExplain(one, other string) string {
	sql := slices.Clone(s.sql)
	conditions := slices.IndexFunc(sql, func(t token) bool { return t.is("where") })
	for i := max(conditions, 0); conditions >= 0 && i < len(sql)-1; i++ {
		if sql[i].is("=") && sql[i+1].is(keyName) && !sql[i-1].is("<", ">", "!") && !sql.inScalarSubquery(i) {
			copy(sql[i:], compose(" IN @keys"))
		}
	}
	return sql.render(map[string]string{keysName: "(" + one + "," + other + ")", keyName: one})
}

// inScalarSubquery reports a token in a sub-query that may return only one row.
func (f fragment) inScalarSubquery(i int) bool {
	open := f.blockAt(i).start - 1
	return f.opensSelect(open) && !f.at(open-1).is("in", "exists", "from", "join", "as")
}

// Review reads the recipe in a file. Where Load and Bind stop at the first
// fault, it goes on. With a nil db it finds what it can without one.
func Review(ctx context.Context, db *gorm.DB, path string) Findings {
	text, err := readFile(path)
	if err != nil {
		return Findings{Faults: []error{err}}
	}
	recipe, err := decode(text)
	if recipe == nil {
		return Findings{Faults: []error{within(path, err)}}
	}
	p := recipe.compile()
	if db != nil {
		p = recipe.bind(ctx, dbconn.Of(db))
	}
	p.note(within(path, err))
	findings := Findings{Orders: recipe.orderSQL(p)}
	for _, shard := range p.shards {
		findings.Tables = append(findings.Tables, shard.findings())
	}
	say := func(part, text string) { findings.Notes = append(findings.Notes, Note{Part: part, Text: text}) }
	if recipe.Order.Batch != nil && !*recipe.Order.Batch {
		say("order", "orders close one to a transaction, as batch is false")
	}
	if note, hidden := p.hiddenTriggers(); hidden {
		findings.Notes = append(findings.Notes, note)
	}
	if p.takesTurns {
		say("order", "transactions take turns, on all replicas, as one order's close may depend on another's")
	}
	for _, s := range p.steps {
		if s.inOrder != "" {
			say(s.label, "it runs order by order, as "+s.inOrder)
		} else if s.eachOrder {
			say(s.label, "its SQL is sent once for each order, as it has @key or could fold the rows of several orders into one")
		}
		if len(s.unclaimed) > 0 {
			say(s.label, "it may wait for a row of "+strings.Join(s.unclaimed, " or ")+", which cannot be locked ahead: this user needs the right to lock its rows, and the step must give plain values")
		}
	}
	if db != nil && len(p.faults) == 0 && len(p.closing) > 0 && p.leavesUnpaid(ctx, dbconn.Of(db)) {
		p.note(fmt.Errorf("order.close: it leaves the order %s, so no order would close; it must make %s false", strings.TrimPrefix(p.unpaidName, "order."), p.unpaidName))
	}
	findings.Faults = p.faults
	return findings
}

// HiddenTriggers returns a note if orders close slowly only because this user cannot see whether a table has triggers.
func (s *Shop) HiddenTriggers() (note Note, hidden bool) { return s.plan.Load().hiddenTriggers() }

func (p *plan) hiddenTriggers() (note Note, hidden bool) {
	for _, shard := range p.shards {
		if table := shard.hidesTriggers; table != nil {
			return Note{
				Part:   "grants",
				Text:   "orders close one after another, which is much slower, as this user cannot see whether " + table.SQL + " has triggers",
				Remedy: "GRANT TRIGGER ON " + sqltext.Name(table.Database) + ".* to this user, and restart the consumers",
			}, true
		}
	}
	return Note{}, false
}

// leavesUnpaid reports that an order is sure to meet order.unpaid after its close.
func (p *plan) leavesUnpaid(ctx context.Context, conn dbconn.Conn) bool {
	closing := p.steps[0]
	unpaid := compose("SELECT %s FROM %s", p.unpaid, p.orders.From())
	others := slices.ContainsFunc(p.steps[1:], func(s *step) bool { return s.changes.readBy(unpaid) || len(s.write.Sources) == 0 })
	if others || len(closing.written[0].Triggers) > 0 {
		return false
	}
	// The server tries the predicate on the constants that the close assigns. It refuses if another changed column has a part in it.
	var constants []string
	for _, a := range closing.write.set {
		if a.value.isConstant() {
			constants = append(constants, a.value.String()+" AS "+sqltext.Name(a.column))
		}
	}
	return !slices.ContainsFunc(p.unpaid.conjuncts(), func(condition fragment) bool {
		if !condition.mentionsAny(closing.changes.columns) {
			return false
		}
		holds, _ := dbconn.Column[int64](ctx, conn, "SELECT "+condition.orNull()+" IS TRUE FROM (SELECT "+strings.Join(constants, ", ")+") closed")
		return !slices.Equal(holds, []int64{1})
	})
}

// conjuncts are conditions that are all true if the predicate is.
func (f fragment) conjuncts() []fragment {
	if f.index("or", "|", "xor", "between", "case") < len(f) {
		return []fragment{f}
	}
	return f.split("and")
}

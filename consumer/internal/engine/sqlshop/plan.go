package sqlshop

import (
	"cmp"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

// plan is a recipe that is compiled, and then bound to the tables as they were at one moment. After that it never changes.
type plan struct {
	table, key                              string
	unpaid, paid, hold, deadline, closing   fragment
	event, provider, reference, neverOpened fragment
	// steps begin, once the plan is bound, with the UPDATE that closes the orders.
	steps  []*step
	faults []error
	// unpaidName is what the recipe calls unpaid.
	unpaidName string
	// shards begins with this plan. Only the first shard's plan has it.
	shards []*plan

	orders *shopdb.Keyed
	// status is an expression for an order's shop.Status.
	status string
	// statusHasQuery says that the status may read more than the order's own row.
	statusHasQuery bool
	// fingerprints are those of the tables that the plan writes or locks.
	fingerprints map[string]string
	// routineBodies has the procedures and functions that the plan relies on.
	routineBodies map[string]string
	// hidesTriggers is a written table whose triggers this user may not list, if one was met.
	hidesTriggers *shopdb.Table

	// rereadStatus says that one order's close may change another's status.
	rereadStatus bool
	// singly says that not even orders which share no row may be written side by side.
	singly bool
	// takesTurns keeps transactions from running side by side, on any replica.
	takesTurns bool
}

// note keeps an error as a fault, and reports whether there was none.
func (p *plan) note(err error) bool {
	if err != nil {
		p.faults = append(p.faults, err)
	}
	return err == nil
}

func (p *plan) firstFault() error { return cmp.Or(p.faults...) }

// step is a Step, split into tokens. A row step has query, set and require. Any other has only statement.
type step struct {
	Step
	label               string
	query, set, require fragment
	skipMissing         bool
	// statement is what the step writes. That of a row step is made when it is bound.
	statement fragment
	write     Write

	// table has the rows of a row step, and written describes the tables that any step writes.
	table   *shopdb.Keyed
	written []*shopdb.Table
	// narrowest is the column with the fewest decimal places that @amount goes into, if any.
	narrowest *shopdb.Column
	sideRows  []sideRows
	// stored has the statements of the routines, triggers and cascades that the step sets off.
	stored []*step
	// firedBy is set in a stored statement that stands for a trigger's reading of NEW and OLD. It is the write that fires the trigger.
	firedBy *step
	// unclaimed names the tables in which side rows cannot be found ahead.
	unclaimed []string
	// sameWrite is the first shard's step, if that writes with the same statement.
	sameWrite *step
	// prefix goes before the statement.
	prefix string

	// place is the step's among those of the plan.
	place   int
	changes change
	// eachOrder says that the SQL takes one order's key at a time.
	eachOrder bool
	// inOrder says why the step runs order by order. It is empty if the step runs for the whole batch.
	inOrder string
	// reread runs the select again when an order's turn comes, and recount also looks whether its rows still exist.
	reread, recount bool
	// oneSigned says that amounts can be summed only if none is negative.
	oneSigned bool
	// requireFirst says that require can be tested before anything is written.
	requireFirst bool
}

func (s *step) isRowStep() bool { return len(s.query) > 0 }

func (s *step) isCall() bool { return s.statement.at(0).is("call") }

func (s *step) hasAmount() bool { return s.set.has(amountName) || s.require.has(amountName) }

// tied is the SQL that has @keys or @key.
func (s *step) tied() fragment {
	if s.isRowStep() {
		return s.query
	}
	return s.statement
}

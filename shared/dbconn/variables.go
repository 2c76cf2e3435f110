package dbconn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// noLimit is the value of sql_select_limit that limits nothing. DEFAULT would give the server's value.
const noLimit = "18446744073709551615"

// variable is a session variable that can change a result or a lock.
type variable struct {
	name string
	// want returns the value that we need, given the one that the session has.
	want func(found string) string
	// only is the start of a comment that hides the variable from the other kind of server.
	only string
	// recent says that some supported versions lack the variable.
	recent bool
}

const (
	onlyMySQL   = "/*!80000"
	onlyMariaDB = "/*M!"
)

// lockTimeouts are the least that MySQL allows. They are what frees our rows if this process
// dies during a wait, because a session that waits does not notice that its client has gone.
var lockTimeouts = []variable{
	{name: "lock_wait_timeout", want: exactly("1")},
	{name: "innodb_lock_wait_timeout", want: exactly("1")},
	// This one frees them if this machine is cut off between two statements.
	{name: "wait_timeout", want: atMost(30)},
}

// resultVariables leave out the time zone and most of sql_mode, because the shop's SQL is written for those.
var resultVariables = []variable{
	{name: "sql_mode", want: withoutHarmfulModes},
	// With other values of these two, writes are lost and reads stay on an old snapshot.
	{name: "autocommit", want: exactly("1")},
	{name: "completion_type", want: exactly("NO_CHAIN")},
	// These three can cut a result short or refuse a statement.
	{name: "sql_select_limit", want: exactly(noLimit)},
	{name: "sql_big_selects", want: exactly("1")},
	{name: "sql_safe_updates", want: exactly("0")},
	// With this on, "id IS NULL" finds the newest row.
	{name: "sql_auto_is_null", want: exactly("0")},
	// Without these checks, a close could break the shop's constraints.
	{name: "foreign_key_checks", want: exactly("1")},
	{name: "unique_checks", want: exactly("1")},
	{name: "check_constraint_checks", want: exactly("1"), only: onlyMariaDB},
	// Lower values of these three cut values and warnings short.
	{name: "max_sort_length", want: atLeast(1024)},
	{name: "group_concat_max_len", want: atLeast(1024)},
	{name: "max_error_count", want: atLeast(64)},
	// Below the defaults of these two, a large batch scans the table.
	{name: "range_optimizer_max_mem_size", want: unlimitedOrAtLeast(8 << 20), only: onlyMySQL},
	{name: "optimizer_max_sel_arg_weight", want: unlimitedOrAtLeast(32000), only: onlyMariaDB},
	// With this on, an UPDATE waits for rows that it does not change.
	{name: "innodb_snapshot_isolation", want: exactly("0"), only: onlyMariaDB, recent: true},
}

var allVariables = slices.Concat(lockTimeouts, resultVariables)

// harmfulModes change what our own statements mean, or pad the keys that we read.
var harmfulModes = []string{"EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH", "ORACLE", "SIMULTANEOUS_ASSIGNMENT", "HIGH_NOT_PRECEDENCE"}

func withoutHarmfulModes(sqlMode string) string {
	modes := slices.DeleteFunc(strings.Split(sqlMode, ","), func(mode string) bool { return slices.Contains(harmfulModes, mode) })
	return strings.Join(modes, ",")
}

func exactly(value string) func(string) string {
	return func(string) string { return value }
}

func atLeast(least uint64) func(string) string {
	return func(found string) string {
		number, _ := strconv.ParseUint(found, 10, 64)
		return strconv.FormatUint(max(number, least), 10)
	}
}

func atMost(most uint64) func(string) string {
	return func(found string) string {
		number, _ := strconv.ParseUint(found, 10, 64)
		return strconv.FormatUint(min(number, most), 10)
	}
}

// unlimitedOrAtLeast is for a variable whose zero means no limit.
func unlimitedOrAtLeast(least uint64) func(string) string {
	return func(found string) string {
		if found == "0" {
			return found
		}
		return atLeast(least)(found)
	}
}

func isUTF8(charset string) bool { return strings.HasPrefix(charset, "utf8") }

// sessionState holds what [readState] selects, by column name.
type sessionState map[string]string

// rowReader runs a query of one row.
type rowReader func(query string) (sessionState, error)

// readState reads the variables, and refuses a server that is not supported.
func readState(read rowReader, variables []variable) (sessionState, error) {
	state, err := read(stateQuery(variables))
	if isUnknownVariable(err) {
		state, err = read("SELECT VERSION() AS version LIMIT 1")
		if err == nil && checkVersion(state["version"]) == nil {
			state, err = read(stateQuery(slices.DeleteFunc(slices.Clone(variables), func(v variable) bool { return v.recent })))
		}
	}
	if err != nil {
		return nil, err
	}
	return state, checkVersion(state["version"])
}

func stateQuery(variables []variable) string {
	var query strings.Builder
	query.WriteString("SELECT VERSION() AS version, CONNECTION_ID() AS id, " + sqltext.ReadOnly + " AS is_read_only, " +
		"@@character_set_client AS client_charset, @@character_set_results AS results_charset")
	for _, v := range variables {
		column := ", @@" + v.name + " AS " + v.name
		if v.only != "" {
			column = " " + v.only + " " + column + " */"
		}
		query.WriteString(column)
	}
	// The LIMIT overrides an sql_select_limit of zero.
	return query.String() + " LIMIT 1"
}

// changes returns the assignments that pin the variables, and those that undo them.
func (s sessionState) changes(variables []variable) (pin, restore []string) {
	for _, v := range variables {
		found, exists := s[v.name]
		if exists && v.want(found) != found {
			pin = append(pin, assignment(v.name, v.want(found)))
			restore = append(restore, assignment(v.name, found))
		}
	}
	return pin, restore
}

func assignment(name, value string) string {
	if _, err := strconv.ParseUint(value, 10, 64); err == nil {
		return name + " = " + value
	}
	// Bytes writes the empty string as '', which EMPTY_STRING_IS_NULL would turn into NULL.
	if value == "" {
		return name + " = SPACE(0)"
	}
	return name + " = " + sqltext.Bytes(value)
}

func setStatement(assignments []string) string { return "SET " + strings.Join(assignments, ", ") }

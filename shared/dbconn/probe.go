package dbconn

import (
	"context"
	"strings"
)

// Probe is a cheap SQL condition that is true when a loop may have work.
type Probe string

// Exists returns the probe for whether any of the queries finds a row. Each is what follows SELECT … FROM.
func Exists(queries ...string) Probe {
	return Probe("EXISTS (SELECT 1 FROM " + strings.Join(queries, ") OR EXISTS (SELECT 1 FROM ") + ")")
}

// Ask answers many probes with one statement.
func Ask(ctx context.Context, conn Conn, probes []Probe) ([]bool, error) {
	answers := make([]bool, len(probes))
	columns := make([]string, len(probes))
	targets := make([]any, len(probes))
	for i, probe := range probes {
		// Without a name of its own, each column would be sent back with its whole text as its name.
		columns[i] = string(probe) + " AS found"
		targets[i] = &answers[i]
	}
	err := Row(ctx, conn, "SELECT "+strings.Join(columns, ", "), targets...)
	return answers, err
}

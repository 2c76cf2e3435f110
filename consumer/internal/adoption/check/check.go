// Package check finds what would keep ordertimeout from working in a shop. It leaves nothing changed.
package check

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
)

// Level is how much a finding matters.
type Level string

// The levels. Only a problem fails the check.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Problem Level = "problem"
)

// Finding is one thing that was looked at.
type Finding struct {
	Level  Level  `json:"level"`
	Step   string `json:"step"`
	Text   string `json:"text"`
	Remedy string `json:"remedy,omitempty"`
}

type checker struct {
	*settings.Settings
	findings []Finding
}

var quiet = slog.New(slog.DiscardHandler)

// Run looks at everything that it can reach, whatever it finds on the way.
// faults are the settings that [DropUnreadable] could not read.
func Run(ctx context.Context, loaded *settings.Settings, faults []error) []Finding {
	c := &checker{Settings: loaded}
	scope := c.checkSettings(ctx, faults)
	db := c.checkMySQL(ctx, scope)
	c.checkRabbitMQ(ctx, scope)
	c.checkRedis(ctx)
	c.checkGateways(ctx, db)
	c.checkRecipe(ctx, db)
	return c.findings
}

func (c *checker) add(finding Finding) {
	if !slices.Contains(c.findings, finding) {
		c.findings = append(c.findings, finding)
	}
}

func (c *checker) ok(step, format string, values ...any) {
	c.add(Finding{Level: OK, Step: step, Text: fmt.Sprintf(format, values...)})
}

func (c *checker) note(step, text, remedy string) {
	c.add(Finding{Level: Note, Step: step, Text: text, Remedy: remedy})
}

func (c *checker) problem(step, text, remedy string) {
	c.add(Finding{Level: Problem, Step: step, Text: text, Remedy: remedy})
}

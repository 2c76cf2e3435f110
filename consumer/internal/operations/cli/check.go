package cli

import (
	"context"
	"fmt"

	"github.com/ordertimeout/ordertimeout/consumer/internal/adoption/check"
)

type checkCommand struct {
	jsonFlag
	unreadable []error
}

func (*checkCommand) Help() string {
	return "It works before migrate, and reports every problem that it can find, with its remedy. It exits with 5 if there is any."
}

// AfterApply runs before the settings are read, which would stop at the first that is wrong.
func (c *checkCommand) AfterApply() error {
	c.unreadable = append(c.unreadable, check.DropUnreadable()...)
	return nil
}

func (c *checkCommand) Run(ctx context.Context, a *app) error {
	findings := check.RunEach(ctx, a.Settings, c.unreadable)
	problems := 0
	for _, finding := range findings {
		if finding.Level == check.Problem {
			problems++
		}
	}
	err := a.answer(c.jsonFlag, findings, func(w *tableWriter) {
		for _, finding := range findings {
			w.row(string(finding.Level), finding.Step, finding.Text)
			if finding.Remedy != "" {
				w.row("", "", "-> "+finding.Remedy)
			}
		}
		if problems == 0 {
			fmt.Fprintln(w, "\nNo problems.")
		}
	})
	if err == nil && problems > 0 {
		return needsAttention("problems found: %d", problems)
	}
	return err
}

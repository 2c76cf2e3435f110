package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/ordertimeout/ordertimeout/consumer/internal/adoption/discovery"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/shopdb"
)

type adoptCommand struct {
	Yes bool `short:"y" help:"Have the orders that are already overdue closed, without asking."`
}

func (adoptCommand) Help() string {
	return "It goes by the recipe's order.deadline, and can be stopped and repeated. Orders that are already overdue get a timer only if you agree, " +
		"and so do unpaid orders whose timers ended before an upgrade. It exits with 5 if any is left without one."
}

func (c adoptCommand) Run(ctx context.Context, a *app) error {
	return a.forEachTable(ctx, jsonFlag{}, func(bound boundRecipe) error {
		if err := bound.checkNotRenamed(ctx); err != nil {
			return err
		}
		given, err := c.adopt(ctx, a, bound.shop)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("stopped after %d timers, which stand; run adopt again for the rest", given)
		case errors.Is(err, shopdb.ErrNoDeadline) && bound.InFolder():
			fmt.Fprintln(a.Out, "Nothing to adopt, as the recipe has no order.deadline.")
			return nil
		default:
			return err
		}
	})
}

func (c adoptCommand) adopt(ctx context.Context, a *app, shop discovery.Shop) (int, error) {
	rows, err := shop.Orders.Estimate(ctx)
	if err != nil {
		return 0, err
	}
	advance, finish := a.progress("Reading orders", rows)
	survey, err := shop.Survey(ctx, advance)
	finish()
	if err != nil {
		return 0, err
	}
	describeSurvey(a.Out, survey)
	overdue := len(survey.NeedAgreement())
	adopting := len(survey.Waiting)
	agreed := overdue > 0 && (c.Yes || a.confirm(ctx, fmt.Sprintf("Have the %d overdue orders closed, as soon as a consumer runs?", overdue)))
	if agreed {
		adopting += overdue
	}
	// The timers that follow tie the scope to this table.
	if err := shop.Store().AssignOrderTable(ctx, shop.Orders.Identity()); err != nil {
		return 0, err
	}
	advance, finish = a.progress("Setting timers", adopting)
	outcome, err := shop.Adopt(ctx, survey, agreed, advance)
	finish()
	given := outcome.Given
	if err != nil {
		return given, err
	}
	fmt.Fprintf(a.Out, "Timers set: %d.\n", given)
	switch {
	case overdue > 0 && !agreed:
		return given, needsAttention("%d overdue orders got no timer and stay open; to have them closed, run adopt --yes", overdue)
	case len(outcome.Busy) > 0:
		return given, needsAttention("%d orders were busy and got no timer; run adopt again", len(outcome.Busy))
	case len(survey.Unusable) > 0:
		return given, needsAttention("%d orders cannot have a timer", len(survey.Unusable))
	}
	return given, nil
}

func describeSurvey(out io.Writer, survey *discovery.Survey) {
	fmt.Fprintf(out, "Unpaid orders without a timer: %d not yet due, %d already overdue.\n", len(survey.Waiting), len(survey.Overdue))
	if len(survey.Ended) > 0 {
		fmt.Fprintf(out, "Unpaid orders whose timer has ended: %d.\n", len(survey.Ended))
	}
	if survey.LeftToOldCloser > 0 {
		fmt.Fprintf(out, "Left to the old closer, as they fall due before ORDERTIMEOUT_TAKE_OVER_FROM: %d.\n", survey.LeftToOldCloser)
	}
	if overdue := survey.NeedAgreement(); len(overdue) > 0 {
		oldest := slices.MinFunc(overdue, func(a, b ordertable.Order) int { return a.Deadline.Compare(b.Deadline) })
		fmt.Fprintf(out, "The oldest is %s, due at %s.\n", forTerminal(oldest.Key), utcTime(oldest.Deadline))
	}
	if len(survey.Unusable) > 0 {
		first := survey.Unusable[0]
		fmt.Fprintf(out, "%d more are left alone, such as %q, due in the year %d: a key is 1 to 128 bytes of UTF-8, and a deadline is in Unix seconds, from 2000 to a year ahead.\n",
			len(survey.Unusable), first.Key, first.Deadline.Year())
	}
}

// confirm asks a person. Without a terminal, the answer is no.
func (a *app) confirm(ctx context.Context, question string) bool {
	if file, is := a.In.(*os.File); !is || !term.IsTerminal(int(file.Fd())) {
		return false
	}
	fmt.Fprint(a.Err, question, " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.In).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}

// progress draws a bar on a terminal. total may be an estimate.
func (a *app) progress(what string, total int) (advance func(int), finish func()) {
	file, is := a.Err.(*os.File)
	bar := progressbar.NewOptions(total+1, progressbar.OptionSetWriter(a.Err), progressbar.OptionSetVisibility(is && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetDescription(what), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	done := 0
	return func(n int) {
		done += n
		_ = bar.Set(min(done, total))
	}, func() { _ = bar.Finish() }
}

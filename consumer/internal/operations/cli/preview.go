package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/adoption/preview"
	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

type previewCommand struct {
	Keys    []string `arg:"" optional:"" name:"key" sep:"none" help:"Up to 50 unpaid orders, due or not."`
	Timeout spanFlag `default:"2s" placeholder:"2s" help:"The longest that their rows may be held."`
	Record  string   `placeholder:"FILE" help:"Save what the recipe would write in a new file, for --compare."`
	Compare string   `placeholder:"FILE" help:"After the shop's own code has cancelled the recorded orders, show what it wrote differently."`
}

func (previewCommand) Help() string {
	return "It closes them in a transaction that is rolled back, and works before migrate. With several keys it also closes them one by one, and compares. It exits with 5 if an order would not close or the two differ."
}

func (c previewCommand) Validate() error {
	if c.Compare != "" && (len(c.Keys) > 0 || c.Record != "") {
		return errors.New("--compare takes its orders from the file; give no key and no --record")
	}
	if c.Compare == "" && len(c.Keys) == 0 {
		return errors.New("give the key of at least one unpaid order")
	}
	if len(c.Keys) > preview.MaxKeys {
		return fmt.Errorf("%d keys are given; the limit is %d", len(c.Keys), preview.MaxKeys)
	}
	for i, key := range c.Keys {
		if err := timers.CheckKey(key); err != nil {
			return err
		}
		if slices.Contains(c.Keys[:i], key) {
			return fmt.Errorf("the key %q is given twice", key)
		}
	}
	return nil
}

func (c previewCommand) Run(ctx context.Context, a *app) error {
	db, err := a.OpenDatabase(ctx, settings.ForCommand, a.log)
	if err != nil {
		return err
	}
	if c.Compare != "" {
		return c.compare(ctx, a, db)
	}
	closing, err := a.bindRecipe(ctx, db)
	if err != nil {
		return err
	}
	result, err := preview.Run(ctx, db, closing, c.Keys, *c.Timeout.value)
	if err != nil {
		return err
	}
	if c.Record != "" {
		notes, err := preview.Record(ctx, db, closing, c.Keys, result.Changes, *c.Timeout.value, c.Record)
		if err != nil {
			return err
		}
		result.Notes = append(result.Notes, notes...)
		result.Notes = append(result.Notes, "Recorded. Let the shop's own code cancel these orders, and then run preview --compare with this file.")
	}
	switch err := a.answer(jsonFlag{}, result, func(w *tableWriter) { c.draw(w, result) }); {
	case err != nil:
		return err
	case len(result.Differences) > 0:
		return needsAttention("the batch differs from one by one; set batch = false under [order]")
	case len(result.Left) > 0:
		return needsAttention("orders that would not close: %d", len(result.Left))
	}
	return nil
}

func (c previewCommand) compare(ctx context.Context, a *app, db *gorm.DB) error {
	differences, err := preview.Compare(ctx, db, c.Compare)
	if err != nil {
		return err
	}
	err = a.answer(jsonFlag{}, differences, func(w *tableWriter) {
		for _, difference := range differences {
			w.row(difference)
		}
		if len(differences) == 0 {
			w.row("The shop's code wrote the same as the recipe would have.")
		}
	})
	if err == nil && len(differences) > 0 {
		return needsAttention("differences between the recipe and the shop's code: %d", len(differences))
	}
	return err
}

func (c previewCommand) draw(w *tableWriter, result *preview.Result) {
	for _, key := range c.Keys {
		if cause := result.Left[key]; cause != nil {
			w.row(key, "would not close: "+cause.Error())
		} else {
			w.row(key, "would close")
		}
	}
	for i, change := range result.Changes {
		if i == 0 || change.Table != result.Changes[i-1].Table {
			w.row()
			w.row(change.Table)
		}
		w.row("", change.String())
	}
	w.row()
	for _, note := range result.Notes {
		w.row(note)
	}
	if result.Compared && len(result.Differences) == 0 {
		w.row(fmt.Sprintf("The batch equals one by one. Transactions that it takes: %d.", result.Batches))
	}
	for _, difference := range result.Differences {
		w.row(difference)
	}
	if len(result.Unsteady) > 0 {
		w.row("Not compared, as they differ between any two runs: " + strings.Join(result.Unsteady, ", "))
	}
	w.row(fmt.Sprintf("Rolled back after %s.", result.Held.Round(time.Millisecond)))
}

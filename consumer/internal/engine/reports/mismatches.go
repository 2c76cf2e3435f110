package reports

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	mismatchesAtOnce = 200
	strandedPart     = "this is a part, and the shop has closed or changed its order itself; reject it if it is owed back, or else dismiss this"
)

// listMismatches announces the payments that have come to need a person, and clears those that no longer do.
func (j Judge) listMismatches(ctx context.Context) (more bool, err error) {
	unlisted, err := j.store(j.DB).UnlistedMismatches(ctx, mismatchesAtOnce)
	if err != nil {
		return false, err
	}
	resolved, err := j.store(j.DB).ResolvedMismatches(ctx, mismatchesAtOnce)
	if err != nil || len(unlisted)+len(resolved) == 0 {
		return false, err
	}
	return max(len(unlisted), len(resolved)) == mismatchesAtOnce, j.record(ctx, unlisted, resolved)
}

// listStrandedParts announces the parts of orders that the shop has closed itself. They are not made refunds,
// because the order may yet be unpaid again, or the shop may have refunded them with its own cancel.
// It takes one batch of the parts that follow after, and returns the part to go on from, or zero at the end.
func (j Judge) listStrandedParts(ctx context.Context, after timers.Payment) (next timers.Payment, err error) {
	parts, err := j.store(j.DB).UnlistedUntimedParts(ctx, after, mismatchesAtOnce)
	if len(parts) == 0 {
		return next, err
	}
	if len(parts) == mismatchesAtOnce {
		next = parts[len(parts)-1]
	}
	statuses, err := j.readStatuses(ctx, keysOf(parts))
	if err != nil {
		return next, err
	}
	stranded := slices.DeleteFunc(parts, func(part timers.Payment) bool {
		return statuses[part.Key] != shop.Settled && statuses[part.Key] != shop.Gone
	})
	return next, j.record(ctx, stranded, nil)
}

// readStatuses locks no row of the shop's, if the shop can do without.
func (j Judge) readStatuses(ctx context.Context, keys []string) (statuses map[string]shop.Status, err error) {
	ask := j.Shop.Lock
	if reader, readsPlainly := j.Shop.(shop.StatusReader); readsPlainly {
		ask = reader.Statuses
	}
	err = j.transact(ctx, func(ctx context.Context, tx *gorm.DB) error {
		return background.Guard(j.Log, func() (err error) {
			statuses, err = ask(ctx, tx, keys)
			return err
		})
	})
	return statuses, err
}

func (j Judge) record(ctx context.Context, unlisted []timers.Payment, resolved []timers.Mismatch) error {
	found := make([]timers.Mismatch, len(unlisted))
	for i, payment := range unlisted {
		found[i] = timers.Mismatch{Key: payment.Key, Kind: payment.Mismatch.Kind(), PaymentID: payment.ID, Detail: payment.Mismatch.Explain()}
		if payment.Mismatch == "" {
			found[i].Detail = strandedPart
		}
	}
	return j.transact(ctx, func(ctx context.Context, tx *gorm.DB) error {
		if err := j.store(tx).ClearMismatches(ctx, resolved...); err != nil {
			return err
		}
		added, err := j.store(tx).AddMismatches(ctx, found...)
		if err != nil {
			return err
		}
		events := make([]outbox.Row, len(added))
		for i, mismatch := range added {
			events[i] = outbox.Row{Receiver: outbox.Unaddressed, Event: mismatch.Event(j.Scope)}
		}
		return outbox.Store{Conn: dbconn.Of(tx), Scope: j.Scope}.Add(ctx, events...)
	})
}

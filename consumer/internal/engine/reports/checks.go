package reports

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/ledger"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// checkSize is smaller than batchSize, because a check locks the shop's rows.
const checkSize = 250

// unreadableRow is a failure of the shop's Lock for which an order may be at fault.
type unreadableRow struct{ error }

// checkPayments checks one batch of the payments that follow after. It returns the payment to go on from, or zero at the end.
func (j Judge) checkPayments(ctx context.Context, after timers.Payment) (timers.Payment, error) {
	batch, err := j.store(j.DB).UncheckedPayments(ctx, after, checkSize)
	if len(batch) == 0 {
		return timers.Payment{}, err
	}
	keys, err := j.keysToCheck(ctx, batch)
	if err == nil && len(keys) > 0 {
		err = j.checkOrders(ctx, keys)
	}
	if len(batch) < checkSize {
		return timers.Payment{}, err
	}
	return batch[len(batch)-1], err
}

// keysToCheck leaves out the orders that are being closed, so that we do not get in the closer's way.
func (j Judge) keysToCheck(ctx context.Context, batch []timers.Payment) ([]string, error) {
	keys := keysOf(batch)
	found, err := j.store(j.DB).Read(ctx, keys...)
	closing := map[string]bool{}
	for _, timer := range found {
		closing[timer.Key] = ledger.CloseUnderWay(timer)
	}
	return slices.DeleteFunc(keys, func(key string) bool { return closing[key] }), err
}

// keysOf returns each key once, of payments that are in the order of their keys.
func keysOf(payments []timers.Payment) []string {
	keys := make([]string, len(payments))
	for i, payment := range payments {
		keys[i] = payment.Key
	}
	return slices.Compact(keys)
}

// checkOrders checks orders together. If the shop cannot read them, it halves the batch until
// the order at fault stands alone. That one's row counts as unclear, which never leads to a refund.
func (j Judge) checkOrders(ctx context.Context, keys []string) error {
	err := j.transact(ctx, func(ctx context.Context, tx *gorm.DB) error {
		rows, err := j.lockRows(ctx, tx, keys)
		if err != nil {
			return err
		}
		return check(ctx, j.store(tx), rows)
	})
	if _, unreadable := errors.AsType[unreadableRow](err); !unreadable {
		return err
	}
	if half := len(keys) / 2; half > 0 {
		return errors.Join(j.checkOrders(ctx, keys[:half]), j.checkOrders(ctx, keys[half:]))
	}
	j.Log.Warn("the order of a payment cannot be read", "key", keys[0], "error", err)
	return j.transact(ctx, func(ctx context.Context, tx *gorm.DB) error {
		return check(ctx, j.store(tx), map[string]ledger.Row{keys[0]: ledger.RowUnclear})
	})
}

// lockRows returns what the shop says of each order that is not busy. It comes first
// in its transaction, so that nothing of ours is locked if it has to wait for the table.
func (j Judge) lockRows(ctx context.Context, tx *gorm.DB, keys []string) (map[string]ledger.Row, error) {
	var statuses map[string]shop.Status
	err := background.Guard(j.Log, func() (err error) {
		statuses, err = j.Shop.Lock(ctx, tx, keys)
		return err
	})
	if errors.Is(err, shop.ErrOutage) || dbconn.IsOutage(err) || dbconn.IsContention(err) || dbconn.IsSchemaOrGrant(err) {
		return nil, err
	}
	if err != nil {
		return nil, unreadableRow{err}
	}
	teller, canTell := j.Shop.(shop.PaidTeller)
	rows := make(map[string]ledger.Row, len(keys))
	for _, key := range keys {
		status := statuses[key]
		switch {
		case status == shop.Busy:
		case status == shop.Gone:
			rows[key] = ledger.RowGone
		case status == shop.Paid:
			rows[key] = ledger.RowPaid
		case status == shop.Settled && canTell && teller.TellsPaid():
			rows[key] = ledger.RowClosed
		default:
			rows[key] = ledger.RowUnclear
		}
	}
	return rows, nil
}

func check(ctx context.Context, store timers.Store, rows map[string]ledger.Row) error {
	// A report that has yet to be judged may be the reason why a row is paid, so its order waits.
	// The rows are locked, so each callback that has changed one has committed its report by now.
	reported, err := store.WithReports(ctx, slices.Collect(maps.Keys(rows)))
	if err != nil {
		return err
	}
	for _, key := range reported {
		delete(rows, key)
	}
	orders, err := ledger.Claim(ctx, store, slices.Collect(maps.Keys(rows)))
	if err != nil {
		return err
	}
	for _, order := range orders {
		order.Check(rows[order.Key()])
	}
	return ledger.Save(ctx, store, orders...)
}

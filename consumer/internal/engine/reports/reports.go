// Package reports turns the payment reports that shops insert into payments, and
// finishes the payments that only the shop's own row can decide. The rules are in shared/ledger.
//
// Each pass has its own loop, so that trouble with the shop's table never holds up the first:
// judging reports, checking payments against the shop's rows, and listing those that need a person.
package reports

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/ledger"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	reportInterval   = 100 * time.Millisecond
	checkInterval    = 200 * time.Millisecond
	mismatchInterval = time.Second
	strandedInterval = 20 * time.Second
	// batchSize bounds the time for which a batch keeps timers from the shop's own calls.
	batchSize          = 1000
	transactionTimeout = 15 * time.Second
)

// Judge serves one scope. Every replica runs one, and they share the work.
type Judge struct {
	DB    *gorm.DB
	Scope string
	Shop  shop.Shop
	Poll  *background.Poll
	Log   *slog.Logger
}

// Run judges payments until ctx ends.
func (j Judge) Run(ctx context.Context) {
	var loops sync.WaitGroup
	store := j.store(j.DB)
	loops.Go(func() {
		var after string
		j.Poll.Repeat(ctx, background.NewHealth("judging payment reports", j.Log), reportInterval, store.AnyReport(), func(ctx context.Context) (more bool, err error) {
			after, err = j.judgeReports(ctx, after)
			return after != "", err
		})
	})
	loops.Go(func() {
		var after timers.Payment
		j.Poll.Repeat(ctx, background.NewHealth("checking payments against orders", j.Log), checkInterval, store.AnyUncheckedPayment(), func(ctx context.Context) (more bool, err error) {
			after, err = j.checkPayments(ctx, after)
			return after.Key != "", err
		})
	})
	loops.Go(func() {
		j.Poll.Repeat(ctx, background.NewHealth("listing payments that need a person", j.Log), mismatchInterval, store.AnyPaymentMismatch(), j.listMismatches)
	})
	loops.Go(func() {
		var after timers.Payment
		background.Repeat(ctx, background.NewHealth("listing parts of orders that the shop closed", j.Log), strandedInterval, func(ctx context.Context) (more bool, err error) {
			after, err = j.listStrandedParts(ctx, after)
			return after.Key != "", err
		})
	})
	loops.Wait()
}

func (j Judge) store(db *gorm.DB) timers.Store {
	return timers.Store{Conn: dbconn.Of(db), Scope: j.Scope}
}

func (j Judge) transact(ctx context.Context, work func(context.Context, *gorm.DB) error) error {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	return dbconn.Transaction(ctx, j.DB, func(tx *gorm.DB) error { return work(ctx, tx) })
}

// judgeReports judges one batch of the reports whose keys follow after. It returns the key
// to go on from, or "" at the end. Going round like this, a busy order holds up no other.
func (j Judge) judgeReports(ctx context.Context, after string) (string, error) {
	batch, err := j.store(j.DB).NextReports(ctx, after, batchSize)
	if len(batch) == 0 {
		return "", err
	}
	err = j.transact(ctx, func(ctx context.Context, tx *gorm.DB) error { return judgeBatch(ctx, j.store(tx), batch) })
	if len(batch) < batchSize {
		return "", err
	}
	return batch[len(batch)-1].Key, err
}

func judgeBatch(ctx context.Context, store timers.Store, batch []timers.Report) error {
	batch, err := lockReports(ctx, store, batch)
	if len(batch) == 0 {
		return err
	}
	keys := make([]string, len(batch))
	for i, report := range batch {
		keys[i] = report.Key
	}
	orders, err := ledger.Claim(ctx, store, slices.Compact(keys))
	if err != nil {
		return err
	}
	var judged []timers.Report
	for _, report := range batch {
		if order := orders.Find(report.Key); order != nil {
			order.Judge(newsOf(report))
			judged = append(judged, report)
		}
	}
	if err := ledger.Save(ctx, store, orders...); err != nil {
		return err
	}
	return store.DeleteReports(ctx, judged)
}

// lockReports returns the reports that this transaction may judge. An order's reports are
// judged oldest first, so one that another replica has locked bars those that follow it.
func lockReports(ctx context.Context, store timers.Store, batch []timers.Report) ([]timers.Report, error) {
	ids, err := store.LockReports(ctx, batch)
	if err != nil {
		return nil, err
	}
	slices.Sort(ids)
	var ours []timers.Report
	var barredKey string
	for _, report := range batch {
		if _, locked := slices.BinarySearch(ids, report.ID); !locked {
			barredKey = report.Key
		}
		if report.Key != barredKey {
			ours = append(ours, report)
		}
	}
	return ours, nil
}

func newsOf(report timers.Report) ledger.News {
	news := ledger.News{PaymentID: report.PaymentID, Details: report.Details, Partial: report.Partial, At: report.ReportedAt}
	switch {
	case report.Reversed:
		news.Stance = ledger.Bounced
	case report.Applied && report.Revived:
		news.Stance = ledger.Revived
	case report.Applied:
		news.Stance = ledger.Applied
	default:
		news.Stance = ledger.NotApplied
	}
	return news
}

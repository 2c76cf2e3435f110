package ledger

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Every path locks the timer first and its payments second, so two of them cannot deadlock over one order.

// Pay judges a payment for a shop that is asking, in the shop's own transaction.
func Pay(ctx context.Context, store timers.Store, key string, news News) (timers.Outcome, error) {
	if !news.Partial {
		accepted, err := store.AcceptFirstPayment(ctx, key, news.PaymentID, news.Details)
		if err != nil {
			return "", err
		}
		if accepted {
			return timers.Accepted, nil
		}
	}
	// A user with SUPER can write on a former primary. The real one would never hear of the payment, and would close the order.
	if err := dbconn.CheckWritable(ctx, store.Conn); err != nil {
		return "", err
	}
	order, err := Open(ctx, store, key, news.PaymentID)
	if err != nil {
		return "", err
	}
	outcome := order.Judge(news)
	return outcome, Save(ctx, store, order)
}

// Open waits for an order and locks it with one payment, which may be new. It locks no gap, at any isolation level.
func Open(ctx context.Context, store timers.Store, key, paymentID string) (*Order, error) {
	order, err := lockTimer(ctx, store, key)
	if err != nil {
		return nil, err
	}
	payments, err := store.OpenPayment(ctx, key, paymentID, order.now)
	order.include(payments...)
	return order, err
}

// Lock waits for an order and locks it with one payment that should be on record.
func Lock(ctx context.Context, store timers.Store, key, paymentID string) (*Order, error) {
	order, err := lockTimer(ctx, store, key)
	if err != nil {
		return nil, err
	}
	payments, err := store.LockPayment(ctx, key, paymentID)
	order.include(payments...)
	return order, err
}

// IncludeOthers adds the order's other payments, which Reject and Reverse need to know of before they take one away.
func (o *Order) IncludeOthers(ctx context.Context, store timers.Store) error {
	if !o.has(timers.Payment.Taken) {
		return nil
	}
	// A plain read would give the shop's snapshot, which may be old. Losing a payment is rare enough to be worth a gap lock.
	others, err := store.LockPayments(ctx, o.key)
	o.include(others...)
	return err
}

func lockTimer(ctx context.Context, store timers.Store, key string) (*Order, error) {
	timer, err := store.Lock(ctx, key)
	if errors.Is(err, timers.ErrNoTimer) {
		now, err := store.Now(ctx)
		return newOrder(key, nil, now), err
	}
	if err != nil {
		return nil, err
	}
	return newOrder(key, timer, timer.ReadAt), nil
}

// Orders are orders in the order of their keys.
type Orders []*Order

// Find returns the order with this key, or nil.
func (orders Orders) Find(key string) *Order {
	i, found := slices.BinarySearchFunc(orders, key, func(o *Order, key string) int { return strings.Compare(o.key, key) })
	if !found {
		return nil
	}
	return orders[i]
}

// Claim locks orders with all their payments, for a consumer's transaction at READ COMMITTED.
// An order whose timer is busy is left out.
func Claim(ctx context.Context, store timers.Store, keys []string) (Orders, error) {
	locked, busy, err := lockFreeTimers(ctx, store, keys)
	if err != nil {
		return nil, err
	}
	now, err := store.Now(ctx)
	if err != nil {
		return nil, err
	}
	var orders Orders
	var claimed []string
	for _, key := range slices.Sorted(slices.Values(keys)) {
		if !busy[key] {
			orders = append(orders, newOrder(key, locked[key], now))
			claimed = append(claimed, key)
		}
	}
	payments, err := store.LockPayments(ctx, claimed...)
	for _, payment := range payments {
		orders.Find(payment.Key).include(payment)
	}
	return orders, err
}

func lockFreeTimers(ctx context.Context, store timers.Store, keys []string) (locked map[string]*timers.Timer, busy map[string]bool, err error) {
	found, err := store.LockFree(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	locked = make(map[string]*timers.Timer, len(found))
	for _, timer := range found {
		locked[timer.Key] = timer
	}
	// SKIP LOCKED makes a busy timer look like a missing one, and a plain read tells them apart.
	notLocked := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return locked[key] != nil })
	found, err = store.Read(ctx, notLocked...)
	busy = make(map[string]bool, len(found))
	for _, timer := range found {
		busy[timer.Key] = true
	}
	return locked, busy, err
}

// RefundClosed makes refunds of the payments that were waiting for these orders to close. The closer
// calls it in the transaction that has closed their timers, with the keys that [timers.Store.AwaitingClose] gave.
func RefundClosed(ctx context.Context, store timers.Store, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	orders, err := Claim(ctx, store, keys)
	if err != nil {
		return err
	}
	for _, order := range orders {
		order.Closed()
	}
	return Save(ctx, store, orders...)
}

// LeaveToPerson records payments, by their Key and ID, that the gateway has for orders which the shop has closed itself.
// They do not become refunds, because the shop may have refunded them with its own cancel. One that is on record stays as it is.
func LeaveToPerson(ctx context.Context, store timers.Store, found []timers.Payment) error {
	for _, payment := range found {
		order, err := Open(ctx, store, payment.Key, payment.ID)
		if err != nil {
			return err
		}
		if p := order.find(payment.ID); isNew(p) {
			flag(p, timers.NotApplied)
		}
		if err := Save(ctx, store, order); err != nil {
			return err
		}
	}
	return nil
}

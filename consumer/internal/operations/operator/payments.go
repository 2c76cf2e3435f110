package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Details are what a shop says of a payment, for its refund.
type Details struct {
	Amount   string `json:"amount,omitempty" example:"12.50" doc:"An exact decimal, as a string: up to 18 digits before the point and 12 after it."`
	Currency string `json:"currency,omitempty" example:"CNY" doc:"Up to 16 bytes."`
	Channel  string `json:"channel,omitempty" example:"wechat" doc:"Where a refund has to be sent: up to 64 bytes."`
	Partial  bool   `json:"partial,omitempty" doc:"The order is not paid in full with this payment, so its timer keeps running."`
}

func (d Details) options() []producer.PaymentOption {
	options := []producer.PaymentOption{producer.Amount(d.Amount), producer.Currency(d.Currency), producer.Channel(d.Channel)}
	if d.Partial {
		options = append(options, producer.Partial())
	}
	return options
}

// Payment is a payment that the shop has reported.
type Payment struct {
	Key       string `json:"key"`
	PaymentID string `json:"payment_id"`
	Details
	Outcome    timers.Outcome `json:"outcome" enum:"accepted,refund,untracked,reversed,undecided"`
	Reason     string         `json:"reason,omitempty" enum:"closed,cancelled,paid_twice,rejected" doc:"Why it is to be refunded."`
	Mismatch   string         `json:"mismatch,omitempty" enum:"no_order,not_applied,paid_after_close,money_is_gone,reversed_after_refund" doc:"Why a person must look."`
	ReceivedAt time.Time      `json:"received_at"`
	RefundDue  bool           `json:"refund_due" doc:"The money has yet to go back."`
	SettledAt  time.Time      `json:"settled_at,omitzero" required:"false" doc:"When its refund was recorded as paid back."`
}

func describePayment(stored timers.Payment) Payment {
	payment := Payment{
		Key:        stored.Key,
		PaymentID:  stored.ID,
		Amount:     stored.Amount,
		Currency:   stored.Currency,
		Channel:    stored.Channel,
		Partial:    stored.Partial,
		Outcome:    stored.Outcome,
		Mismatch:   string(stored.Mismatch),
		ReceivedAt: stored.ReceivedAt,
		RefundDue:  stored.RefundDue(),
	}
	if !stored.Taken() {
		payment.Reason = stored.Reason
	}
	if stored.RefundSettled() {
		payment.SettledAt = stored.SettledAt
	}
	return payment
}

func describePayments(stored []timers.Payment) []Payment {
	payments := make([]Payment, len(stored))
	for i, payment := range stored {
		payments[i] = describePayment(payment)
	}
	return payments
}

// checkTakesPayments refuses a payment that was sent to the wrong scope. It would stop that timer, or become a refund.
func (o *Operator) checkTakesPayments() error {
	if o.Action == "" {
		return nil
	}
	return fmt.Errorf("%w: the timeout of the scope %q is not about payment; give the scope in which the order waits to be paid", timers.ErrInvalid, o.Scope())
}

// Pay is the producer's Pay in a transaction of its own.
func (o *Operator) Pay(ctx context.Context, key, paymentID string, details Details) (timers.Outcome, error) {
	if err := o.checkTakesPayments(); err != nil {
		return "", err
	}
	return o.transact(ctx, func(tx *gorm.DB) (timers.Outcome, error) {
		return o.producer.Pay(ctx, tx, key, paymentID, details.options()...)
	})
}

// PayOrders is the producer's PayOrders in a transaction of its own.
func (o *Operator) PayOrders(ctx context.Context, paymentID string, shares []producer.Share, details Details) (producer.Split, error) {
	if err := o.checkTakesPayments(); err != nil {
		return producer.Split{}, err
	}
	return o.transact(ctx, func(tx *gorm.DB) (producer.Split, error) {
		return o.producer.PayOrders(ctx, tx, paymentID, shares, details.options()...)
	})
}

// Reject is the producer's Reject in a transaction of its own.
func (o *Operator) Reject(ctx context.Context, key, paymentID string, details Details) (Payment, error) {
	if err := o.checkTakesPayments(); err != nil {
		return Payment{}, err
	}
	return o.changePayment(ctx, key, paymentID, func(tx *gorm.DB) error {
		return o.producer.Reject(ctx, tx, key, paymentID, details.options()...)
	})
}

// RejectRecorded is Reject for a person, whose mistyped id must not become a refund.
func (o *Operator) RejectRecorded(ctx context.Context, key, paymentID string) (Payment, error) {
	stored, err := o.store.Payments(ctx, key)
	if err != nil {
		return Payment{}, err
	}
	if !slices.ContainsFunc(stored, func(p timers.Payment) bool { return p.ID == paymentID }) {
		return Payment{}, fmt.Errorf("reject a payment of %q: %w", key, timers.ErrNoPayment)
	}
	return o.Reject(ctx, key, paymentID, Details{})
}

// Keep is the producer's Keep in a transaction of its own.
func (o *Operator) Keep(ctx context.Context, key, paymentID string) (Payment, error) {
	return o.changePayment(ctx, key, paymentID, func(tx *gorm.DB) error { return o.producer.Keep(ctx, tx, key, paymentID) })
}

// Reverse is the producer's Reverse in a transaction of its own.
func (o *Operator) Reverse(ctx context.Context, key, paymentID string) (Payment, error) {
	return o.changePayment(ctx, key, paymentID, func(tx *gorm.DB) error { return o.producer.Reverse(ctx, tx, key, paymentID) })
}

// changePayment makes a change in a transaction of its own, and returns the payment as that leaves it.
func (o *Operator) changePayment(ctx context.Context, key, id string, change func(*gorm.DB) error) (Payment, error) {
	defer o.status.expire()
	return o.transact(ctx, func(tx *gorm.DB) (Payment, error) {
		if err := change(tx); err != nil {
			return Payment{}, err
		}
		stored, err := o.storeIn(tx).LockPayment(ctx, key, id)
		if err != nil {
			return Payment{}, err
		}
		return describePayment(stored[0]), nil
	})
}

// FoundPayments are the payments that a search has found.
type FoundPayments struct {
	Payments []Payment `json:"payments" doc:"At most 1000."`
}

// FindPayments returns the payments, of any outcome, that have this order key or this payment id.
func (o *Operator) FindPayments(ctx context.Context, keyOrPaymentID string) (FoundPayments, error) {
	stored, err := o.store.FindPayments(ctx, keyOrPaymentID, MaxPage)
	return FoundPayments{Payments: describePayments(stored)}, err
}

package producer

import (
	"cmp"
	"context"

	"github.com/ordertimeout/ordertimeout/shared/ledger"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// Outcome is what became of a payment. It is a value and not an error because
// the shop must commit on every one of them: a rollback would lose a refund.
type Outcome = timers.Outcome

const (
	// Accepted means that this payment won the order. Mark the order paid where
	// it is still unpaid, and call Reject if that changes no row.
	Accepted = timers.Accepted
	// Duplicate means that this same payment was accepted before.
	Duplicate = timers.Duplicate
	// Refund means that the order was closed or cancelled, or that another
	// payment won. The refund is recorded, once, when tx commits. After a
	// Cancel it falls due when the order has been closed.
	Refund = timers.Refund
	// Untracked means that there is no timer, or that it ended because the shop
	// changed the order itself. Go by the shop's own conditional UPDATE.
	Untracked = timers.Untracked
	// Reversed means that this payment has bounced since it was first reported. Leave the order alone.
	Reversed = timers.Reversed
)

// Why a call on a payment is refused.
var (
	// ErrNoPayment means that Keep or Reverse was given a payment that is not recorded for the order.
	ErrNoPayment = timers.ErrNoPayment
	// ErrRefundSettled means that Keep or Reverse came after the money had gone back.
	ErrRefundSettled = timers.ErrRefundSettled
	// ErrReversed means that Keep was given a payment that has bounced.
	ErrReversed = timers.ErrReversed
)

// PaymentOption says more about a payment. What it says is carried to the refund list and its events.
type PaymentOption func(*ledger.News)

// Amount is the payment's exact amount, such as "12.50", in any unit that the shop likes.
// It may have 18 digits before the point and 12 after it.
func Amount(amount string) PaymentOption {
	return func(news *ledger.News) { news.Amount = amount }
}

// Currency is the amount's currency, such as "CNY", in up to 16 bytes.
func Currency(currency string) PaymentOption {
	return func(news *ledger.News) { news.Currency = currency }
}

// Channel is where a refund has to be sent, such as "wechat", in up to 64 bytes.
func Channel(channel string) PaymentOption {
	return func(news *ledger.News) { news.Channel = channel }
}

// Partial says that the order is not paid in full with this payment. The timer
// keeps running, and if the order closes, each part is a refund that is due.
func Partial() PaymentOption {
	return func(news *ledger.News) { news.Partial = true }
}

func newsOf(paymentID string, options []PaymentOption) (ledger.News, error) {
	news := ledger.News{PaymentID: paymentID, Stance: ledger.Asking}
	for _, option := range options {
		option(&news)
	}
	news.Details = news.Trimmed()
	return news, cmp.Or(timers.CheckPaymentID(paymentID), news.Check())
}

// Pay decides between a payment and the close. Call it before touching the
// order's row. A payment after the deadline but before the close wins.
//
// paymentID must be the same on every path by which the shop hears of the
// payment, or its second id looks like a second payment. Use Stripe's
// PaymentIntent id (pi_…), Alipay's trade_no or WeChat Pay's transaction_id.
//
// The outcome is stored, so a repeated callback gets the same one, with
// Duplicate for Accepted. If tx rolls back, the payment was never seen.
func (p *Client[T]) Pay(ctx context.Context, tx T, key, paymentID string, options ...PaymentOption) (Outcome, error) {
	var outcome Outcome
	err := p.call("pay", tx, key, func(store timers.Store) error {
		news, err := newsOf(paymentID, options)
		if err != nil {
			return err
		}
		outcome, err = ledger.Pay(ctx, store, key, news)
		return err
	})
	if err != nil {
		return "", err
	}
	return outcome, nil
}

// Reject records that the shop cannot take this payment after all, so that its
// refund is due. If the payment had won the order, the timer runs again with
// its old deadline; leave the order unpaid. Repeating it changes nothing.
//
// The options are for a payment that was never given to Pay.
func (p *Client[T]) Reject(ctx context.Context, tx T, key, paymentID string, options ...PaymentOption) error {
	return p.callOnPrimary(ctx, "reject", tx, key, func(store timers.Store) error {
		news, err := newsOf(paymentID, options)
		if err != nil {
			return err
		}
		order, err := ledger.Open(ctx, store, key, paymentID)
		if err != nil {
			return err
		}
		if err := order.IncludeOthers(ctx, store); err != nil {
			return err
		}
		order.Reject(news)
		return ledger.Save(ctx, store, order)
	})
}

// Keep accepts a payment that was to be refunded, because the shop would rather sell.
// In the same transaction the shop marks the order paid and, if it had been closed,
// reserves its stock again. Repeating it changes nothing.
//
// In the transaction of Pay, no refund is ever announced. Later, those who were told
// of the refund get order.refund_withdrawn. It returns [ErrRefundSettled] once the money has gone back.
func (p *Client[T]) Keep(ctx context.Context, tx T, key, paymentID string) error {
	return p.changePayment(ctx, "keep a payment of", tx, key, paymentID, func(_ timers.Store, order *ledger.Order) error {
		return order.Keep(paymentID)
	})
}

// Reverse records that a payment has bounced, as a direct debit can. Nothing is owed
// for it, and the timer runs again with its old deadline. In the same transaction the shop
// makes the order unpaid, and calls Reschedule if the buyer is to have more time.
// Repeating it changes nothing.
func (p *Client[T]) Reverse(ctx context.Context, tx T, key, paymentID string) error {
	return p.changePayment(ctx, "reverse a payment of", tx, key, paymentID, func(store timers.Store, order *ledger.Order) error {
		if err := order.IncludeOthers(ctx, store); err != nil {
			return err
		}
		return order.Reverse(paymentID)
	})
}

// changePayment locks an order with one of its recorded payments, and saves what change makes of it.
func (p *Client[T]) changePayment(ctx context.Context, name string, tx T, key, paymentID string, change func(timers.Store, *ledger.Order) error) error {
	return p.callOnPrimary(ctx, name, tx, key, func(store timers.Store) error {
		if err := timers.CheckPaymentID(paymentID); err != nil {
			return err
		}
		order, err := ledger.Lock(ctx, store, key, paymentID)
		if err != nil {
			return err
		}
		if err := change(store, order); err != nil {
			return err
		}
		return ledger.Save(ctx, store, order)
	})
}

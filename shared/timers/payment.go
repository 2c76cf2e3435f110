package timers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"
)

// Outcome is what became of a payment.
type Outcome string

// The outcomes.
const (
	Accepted  Outcome = "accepted"  // the shop keeps the money
	Duplicate Outcome = "duplicate" // Accepted, seen again; this is never stored
	Refund    Outcome = "refund"    // the money is owed back, or has gone back
	Untracked Outcome = "untracked" // no timer was running, so the shop decided
	Reversed  Outcome = "reversed"  // the payment bounced
	Undecided Outcome = "undecided" // the close, the shop's row or a person has yet to decide
)

// Why a payment is to be refunded.
const (
	ReasonClosed    = "closed"
	ReasonCancelled = "cancelled"
	ReasonPaidTwice = "paid_twice"
	ReasonRejected  = "rejected"
)

// EarlierSale is the reason of a payment that the shop took before it reopened the order. It no longer pays for the order.
const EarlierSale = "earlier_sale"

// The kinds of history entry that only payments have.
const (
	PaymentKept     HistoryKind = "payment_kept"
	PaymentReversed HistoryKind = "payment_reversed"
)

// Why a call on a payment is refused.
var (
	ErrNoRefund      = errors.New("no refund is recorded for this payment")
	ErrNoPayment     = errors.New("this payment is not recorded for this order")
	ErrRefundSettled = errors.New("the payment's refund has been settled")
	ErrReversed      = errors.New("the payment has been reversed")
)

// Limits on a payment's details.
const (
	MaxCurrencyBytes = 16
	MaxChannelBytes  = 64
)

// Details are what a shop needs in order to pay a refund. Each may be empty.
type Details struct {
	// Amount is an exact decimal, as the shop wrote it.
	Amount   string
	Currency string
	Channel  string
}

var amountPattern = regexp.MustCompile(`^[0-9]{1,18}(\.[0-9]{1,12})?$`)

// Check refuses details that are outside their limits.
func (d Details) Check() error {
	if d.Amount != "" && !amountPattern.MatchString(d.Amount) {
		return fmt.Errorf("%w: the amount %.40q must be a decimal such as 12.50, with at most 18 digits before the point and 12 after it", ErrInvalid, d.Amount)
	}
	return cmp.Or(checkOptionalText("currency", d.Currency, MaxCurrencyBytes), checkOptionalText("channel", d.Channel, MaxChannelBytes))
}

func checkOptionalText(what, text string, limit int) error {
	if text == "" {
		return nil
	}
	return checkText(what, text, limit)
}

// Payment is one row of ordertimeout_payments.
type Payment struct {
	Key string
	ID  string
	Details
	// Partial means that the order was not paid in full with this payment.
	Partial bool
	Outcome Outcome
	// Reason says why the payment is a refund, or why it will be one if its order closes, or is [EarlierSale].
	Reason string
	// Mismatch is empty unless a person must look.
	Mismatch PaymentMismatch
	// Unchecked means that a consumer has yet to read the order's row for this payment.
	Unchecked  bool
	ReceivedAt time.Time
	// JudgedAt is when the payment got its present outcome.
	JudgedAt time.Time
	// SettledAt is zero exactly while a refund is due.
	SettledAt time.Time
}

// Taken reports whether the shop has the money and owes nothing.
func (p Payment) Taken() bool { return p.Outcome == Accepted || p.Outcome == Untracked }

// Counts reports whether the payment is taken, and goes toward the order as it is now on sale.
func (p Payment) Counts() bool { return p.Taken() && p.Reason != EarlierSale }

// RefundDue reports whether the money has yet to go back.
func (p Payment) RefundDue() bool { return p.Outcome == Refund && p.SettledAt.IsZero() }

// RefundSettled reports whether the money has gone back.
func (p Payment) RefundSettled() bool { return p.Outcome == Refund && !p.SettledAt.IsZero() }

// awaits is the column by which consumers find the few payments that they have work on.
func (p Payment) awaits() string {
	switch {
	case p.Mismatch != "":
		return "person"
	case p.Unchecked:
		return "check"
	case p.Partial && p.Counts():
		return "close"
	default:
		return ""
	}
}

// entries is the history that the row itself tells.
func (p Payment) entries() []Entry {
	entries := []Entry{{Key: p.Key, At: p.ReceivedAt, What: PaymentReceived, Detail: p.ID}}
	if p.Outcome == Refund && p.Reason != ReasonRejected {
		entries = append(entries, Entry{Key: p.Key, At: p.JudgedAt, What: RefundWasDue, Detail: p.ID})
	}
	if p.RefundSettled() {
		entries = append(entries, Entry{Key: p.Key, At: p.SettledAt, What: RefundWasSettled, Detail: p.ID})
	}
	return entries
}

// PaymentMismatch says why no rule is safe for a payment.
type PaymentMismatch string

// The ways in which a payment can need a person.
const (
	NoOrder             PaymentMismatch = "no_order"
	NotApplied          PaymentMismatch = "not_applied"
	PaidAfterClose      PaymentMismatch = "paid_after_close"
	MoneyIsGone         PaymentMismatch = "money_is_gone"
	ReversedAfterRefund PaymentMismatch = "reversed_after_refund"
)

var mismatchExplanations = map[PaymentMismatch]string{
	NoOrder:             "the payment's key names no order",
	NotApplied:          "the shop did not apply the payment, and the order's row does not show that it is owed back",
	PaidAfterClose:      "the shop marked the order paid after it was closed, or after this payment was rejected; its stock may not be reserved",
	MoneyIsGone:         "the shop marked the order paid with money that has been refunded or reversed; undo that and reject the payment, which refunds nothing again",
	ReversedAfterRefund: "the payment bounced after it had been refunded; recover the money and reject the payment, which refunds nothing again",
}

// Explain says what is wrong.
func (m PaymentMismatch) Explain() string { return mismatchExplanations[m] }

// Kind is how it is listed among the other mismatches.
func (m PaymentMismatch) Kind() MismatchKind {
	if m == NoOrder {
		return PaymentWithoutOrder
	}
	return PaymentUnclear
}

package timers

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// Limits on what a caller may give.
const (
	MaxKeyBytes       = 128
	MaxPaymentIDBytes = 255
	MinDelay          = 100 * time.Millisecond
	MaxDelay          = 366 * 24 * time.Hour
	maxCauseBytes     = 1000
)

// ErrInvalid marks an argument that is outside its limits.
var ErrInvalid = errors.New("invalid argument")

var noAlarm time.Time

// Timer is one row of ordertimeout_timers. All times are the database's, in UTC.
type Timer struct {
	Key       string
	State     State
	Cancelled bool
	Deadline  time.Time
	// Discovered says that the deadline came from the recipe and not from the
	// shop's own call, so the shop's row may give another one by now.
	Discovered bool
	// Unconfirmed says that the timer was long overdue when it was made, which
	// suggests a wrong clock. Its order is not closed until a person agrees.
	Unconfirmed bool
	// EndedAs is empty unless State is Ended.
	EndedAs EndedAs
	// RemindBefore is zero if there is no reminder or it has been sent.
	RemindBefore time.Duration
	// LookAt is the next look, or zero while no alarm is set. On a parked or
	// finished timer it is the time at which it became so.
	LookAt     time.Time
	Failures   int
	Asks       int
	Cause      string
	FinishedBy string
	// TraceParent is the W3C trace context of the checkout, if it had one.
	TraceParent string
	CreatedAt   time.Time
	// ReadAt is the time at which the row was read.
	ReadAt time.Time
}

// Overdue reports whether the order should be closed, if it is still unpaid.
func (t *Timer) Overdue() bool { return t.Cancelled || !t.Deadline.After(t.ReadAt) }

// Payable reports whether a page should still offer to take a payment.
func (t *Timer) Payable() bool { return t.State == Waiting && !t.Overdue() }

// Watched reports whether the timer has ended, but is to run again if its order is unpaid again.
func (t *Timer) Watched() bool { return t.EndedAs == Watched }

// FollowDeadline gives a discovered timer the deadline that the shop's row has
// now. The timer stays discovered, and is left without an alarm if it is waiting.
func (t *Timer) FollowDeadline(deadline time.Time) {
	t.Deadline = RoundUp(deadline)
	if t.State == Closing && !t.Overdue() {
		// The gateway was being asked, but the buyer has time to pay again.
		t.State = Waiting
		t.clearTrouble()
	}
	if !t.Overdue() {
		t.Unconfirmed = false
	}
	if t.State == Waiting {
		t.LookAt = noAlarm
	}
}

// RoundUp brings a deadline to the precision of the table without ever making it earlier.
func RoundUp(deadline time.Time) time.Time {
	return deadline.UTC().Add(time.Millisecond - 1).Truncate(time.Millisecond)
}

// FittingReminder returns before, or zero for no reminder if the order has no
// more than that to pay. Such a reminder would come as the order is placed.
func FittingReminder(before, timeToPay time.Duration) time.Duration {
	if before >= timeToPay {
		return 0
	}
	return before
}

// FirstLook is when a timer that has no alarm yet needs one.
func (t *Timer) FirstLook() time.Time {
	if t.Cancelled {
		return t.ReadAt.Truncate(time.Millisecond)
	}
	return t.Deadline.Add(-t.RemindBefore)
}

// UntilLook is the time left before the closer has anything to do.
func (t *Timer) UntilLook() time.Duration {
	if t.LookAt.IsZero() {
		return t.FirstLook().Sub(t.ReadAt)
	}
	return t.LookAt.Sub(t.ReadAt)
}

// LookIn sets the next look, at the column's precision.
func (t *Timer) LookIn(d time.Duration) { t.LookAt = t.ReadAt.Add(d).Truncate(time.Millisecond) }

// Alarm asks for a look at a key after a time.
type Alarm struct {
	Key string
	In  time.Duration
}

// IsHeldBecause reports whether the timer is held with this cause, as far as that is stored.
func (t *Timer) IsHeldBecause(cause string) bool {
	return t.State == Held && clip(t.Cause) == clip(cause)
}

// CheckKey refuses what cannot be an order key.
func CheckKey(key string) error { return checkText("order key", key, MaxKeyBytes) }

// CheckPaymentID refuses what cannot be a payment id.
func CheckPaymentID(id string) error { return checkText("payment id", id, MaxPaymentIDBytes) }

func checkText(what, text string, limit int) error {
	switch {
	case text == "":
		return fmt.Errorf("%w: the %s is empty", ErrInvalid, what)
	case len(text) > limit:
		return fmt.Errorf("%w: the %s has %d bytes; the limit is %d", ErrInvalid, what, len(text), limit)
	case !utf8.ValidString(text):
		return fmt.Errorf("%w: the %s %q is not UTF-8", ErrInvalid, what, text)
	}
	return nil
}

// CheckDelay refuses a time to pay that is outside the limits.
func CheckDelay(what string, delay time.Duration) error {
	if delay < MinDelay || delay > MaxDelay {
		return fmt.Errorf("%w: %s is %s; it must be from 100ms to a year", ErrInvalid, what, delay)
	}
	return nil
}

var scopePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{0,32}$`)

// CheckScope refuses a scope that could not be part of a queue's name.
func CheckScope(scope string) error {
	if !scopePattern.MatchString(scope) {
		return fmt.Errorf("%w: the scope %q must be at most 32 letters, digits, '-' and '_'", ErrInvalid, scope)
	}
	return nil
}

func clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxCauseBytes)], "")
}

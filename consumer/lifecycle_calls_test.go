package consumer_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"
	"pgregory.net/rapid"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// This file has the model's steps in which the shop or an operator calls us.

var errRolledBack = errors.New("rolled back")

// call runs a call, sometimes in a transaction that rolls back. It reports whether the call took effect.
func (m *model) call(t *rapid.T, want error, call func(tx *gorm.DB) error) bool {
	commit := rapid.IntRange(0, 9).Draw(t, "commit") > 0
	var got error
	_ = m.s.DB.Transaction(func(tx *gorm.DB) error {
		got = call(tx)
		// A refused call is committed too, to show that it changed nothing.
		if commit {
			return nil
		}
		return errRolledBack
	})
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	return commit && want == nil
}

// rarely skips most draws of a step that would end too many lives early.
func rarely(t *rapid.T) {
	if rapid.IntRange(0, 3).Draw(t, "rarely") < 3 {
		t.Skip()
	}
}

// refusal is the error of a call that needs an open timer.
func (m *model) refusal(tooLate bool) error {
	switch {
	case m.state == "":
		return producer.ErrNoTimer
	case !m.open():
		return producer.ErrFinished
	case tooLate:
		return producer.ErrClosing
	}
	return nil
}

// waitForShopsDeadline is the timer after the shop has given it a deadline itself.
func (m *model) waitForShopsDeadline(overdue bool) {
	m.state = consumer.Waiting
	m.overdue = overdue
	m.seenPaid = false
	m.cancelled = false
	m.discovered = false
	m.unconfirmed = false
}

func (m *model) Schedule(t *rapid.T) {
	var want error
	if m.state != "" {
		want = m.refusal(false)
	}
	done := m.call(t, want, func(tx *gorm.DB) error { return m.s.Producer.Schedule(t.Context(), tx, m.key) })
	if done && (m.state == "" || m.state == consumer.Waiting && m.discovered) {
		m.waitForShopsDeadline(false)
	}
}

func (m *model) Reschedule(t *rapid.T) {
	by := rapid.SampledFrom([]time.Duration{-time.Hour, -time.Minute, time.Hour}).Draw(t, "by")
	movable := m.state == consumer.Waiting || m.state == consumer.Parked && m.unconfirmed
	if m.call(t, m.refusal(!movable), func(tx *gorm.DB) error { return m.s.Producer.Reschedule(t.Context(), tx, m.key, time.Now().Add(by)) }) {
		m.waitForShopsDeadline(by < 0)
	}
}

func (m *model) Cancel(t *rapid.T) {
	want := m.refusal(false)
	if m.cancelled {
		want = nil
	}
	if m.call(t, want, func(tx *gorm.DB) error { return m.s.Producer.Cancel(t.Context(), tx, m.key) }) && !m.cancelled {
		m.state = consumer.Closing
		m.cancelled = true
		m.unconfirmed = false
	}
}

func (m *model) Forget(t *rapid.T) {
	rarely(t)
	want := m.refusal(m.cancelled)
	if m.state == consumer.Forgotten || m.watched() {
		want = nil
	}
	if m.call(t, want, func(tx *gorm.DB) error { return m.s.Producer.Forget(t.Context(), tx, m.key) }) {
		m.state = consumer.Forgotten
	}
}

func (m *model) Reopen(t *rapid.T) {
	var want error
	switch {
	case m.state == "":
		want = producer.ErrNoTimer
	case m.open():
		want = producer.ErrNotClosed
	case m.state == consumer.Ended:
		rarely(t)
	}
	done := m.call(t, want, func(tx *gorm.DB) error {
		if err := m.s.Producer.Reopen(t.Context(), tx, m.key); err != nil {
			return err
		}
		if m.status == sampleshop.Closed {
			return placeAgain(tx, m.key)
		}
		return tx.Exec("UPDATE orders SET status = 0, payment_id = NULL WHERE id = " + m.key).Error
	})
	if !done {
		return
	}
	for id := range m.payments {
		if m.pays(id) && m.state != consumer.Closed {
			m.beforeReopen = append(m.beforeReopen, id)
		}
	}
	m.waitForShopsDeadline(false)
	m.status = sampleshop.Unpaid
}

// pays reports whether a payment was taken for the order as it is now on sale.
func (m *model) pays(id string) bool {
	taken := m.payments[id] == producer.Accepted || m.payments[id] == producer.Untracked
	return taken && !slices.Contains(m.beforeReopen, id)
}

func (m *model) Retry(t *rapid.T) {
	if m.state != consumer.Parked {
		t.Skip()
	}
	done := m.call(t, nil, func(tx *gorm.DB) error {
		store := timers.Store{Conn: dbconn.Of(tx)}
		timer, err := store.Lock(t.Context(), m.key)
		m.s.Must(err)
		return errors.Join(timer.Apply(timers.Retry), store.Save(t.Context(), timer))
	})
	if done {
		m.state = consumer.Closing
		m.unconfirmed = false
	}
}

func paymentID(t *rapid.T) string {
	return rapid.SampledFrom([]string{"a", "A", "b", "c"}).Draw(t, "payment")
}

// judge returns what Pay answers, and what it stores.
func (m *model) judge(id string) (answer, stored producer.Outcome) {
	switch earlier := m.payments[id]; {
	case earlier == producer.Accepted:
		return producer.Duplicate, earlier
	case earlier != "" && earlier != timers.Undecided:
		return earlier, earlier
	case m.state == consumer.Closed || m.state == consumer.Paid:
		return producer.Refund, producer.Refund
	case m.cancelled:
		// Nothing is owed until the cancel has closed the order.
		return producer.Refund, timers.Undecided
	case m.open():
		return producer.Accepted, producer.Accepted
	default:
		return producer.Untracked, producer.Untracked
	}
}

func (m *model) Pay(t *rapid.T) {
	id := paymentID(t)
	want, stored := m.judge(id)
	if want == producer.Accepted {
		rarely(t)
	}
	done := m.call(t, nil, func(tx *gorm.DB) error {
		got, err := m.s.Producer.Pay(t.Context(), tx, m.key, id)
		if err == nil && got != want {
			return fmt.Errorf("the outcome is %s, not %s", got, want)
		}
		return err
	})
	if !done {
		return
	}
	m.payments[id] = stored
	if want == producer.Accepted {
		m.state = consumer.Paid
	}
}

func (m *model) Reject(t *rapid.T) {
	id := paymentID(t)
	wasAccepted := m.payments[id] == producer.Accepted && m.pays(id)
	if !wasAccepted {
		rarely(t)
	}
	if !m.call(t, nil, func(tx *gorm.DB) error { return m.s.Producer.Reject(t.Context(), tx, m.key, id) }) {
		return
	}
	m.payments[id] = producer.Refund
	for other := range m.payments {
		if m.pays(other) {
			return
		}
	}
	if wasAccepted && m.state == consumer.Paid {
		m.state = consumer.Waiting
	}
}

package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// ErrNoMismatch means that there is nothing to dismiss.
var ErrNoMismatch = errors.New("the order has no mismatch")

// Mismatch is a disagreement between the shop's row and our records that a person must settle.
type Mismatch struct {
	Key       string              `json:"key"`
	Kind      timers.MismatchKind `json:"kind"`
	PaymentID string              `json:"payment_id,omitempty"`
	Since     time.Time           `json:"since"`
	Detail    string              `json:"detail,omitempty" doc:"What was seen in the shop's row."`
	Text      string              `json:"text" doc:"What is wrong, in words for a person."`
	Remedy    string              `json:"remedy"`
}

// MismatchPage is some mismatches.
type MismatchPage struct {
	Mismatches []Mismatch `json:"mismatches"`
	Next       string     `json:"next,omitempty" doc:"Pass it as cursor for the next page. Absent on the last."`
}

// Mismatches lists the mismatches that nobody has dismissed, in the order of their keys.
func (o *Operator) Mismatches(ctx context.Context, paging Paging) (MismatchPage, error) {
	after, err := paging.start()
	if err != nil {
		return MismatchPage{}, err
	}
	start := timers.Mismatch{Key: string(after.Key), Kind: after.Kind, PaymentID: string(after.PaymentID)}
	stored, err := o.store.ListMismatches(ctx, start, paging.Limit+1)
	page := MismatchPage{Mismatches: o.locale(ctx).describeMismatches(stored[:min(len(stored), paging.Limit)])}
	if len(stored) > paging.Limit {
		last := stored[paging.Limit-1]
		page.Next = position{Key: []byte(last.Key), Kind: last.Kind, PaymentID: []byte(last.PaymentID)}.cursor()
	}
	return page, err
}

// Dismiss records that a person has dealt with an order's mismatches, and returns how many there were.
func (o *Operator) Dismiss(ctx context.Context, key string) (int, error) {
	if err := timers.CheckKey(key); err != nil {
		return 0, err
	}
	defer o.status.expire()
	dismissed, err := o.transact(ctx, func(tx *gorm.DB) (int, error) { return o.storeIn(tx).DismissMismatches(ctx, key) })
	if err == nil && dismissed == 0 {
		return 0, fmt.Errorf("dismiss %q: %w", key, ErrNoMismatch)
	}
	return dismissed, err
}

// describeMismatches leaves out those that are dismissed.
func (l locale) describeMismatches(stored []timers.Mismatch) []Mismatch {
	described := []Mismatch{}
	for _, m := range stored {
		if m.Dismissed {
			continue
		}
		text, remedy := l.mismatchWords(m.Kind)
		for _, seen := range []string{m.PaymentID, l.cause(m.Detail)} {
			if seen != "" {
				text = l.say(withAside, text, seen)
			}
		}
		described = append(described, Mismatch{Key: m.Key, Kind: m.Kind, PaymentID: m.PaymentID, Since: m.Since, Detail: m.Detail, Text: text, Remedy: remedy})
	}
	return described
}

func (l locale) mismatchWords(kind timers.MismatchKind) (title, remedy string) {
	translated := chineseMismatches[kind]
	return l.say(phrase{en: kind.Title(), zh: translated.title}), l.say(phrase{en: kind.Remedy(), zh: translated.remedy})
}

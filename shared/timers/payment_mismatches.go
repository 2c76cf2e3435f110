package timers

import (
	"context"

	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// A payment's own row says whether it needs a person, because a shop's transaction can write that
// row and no other. These queries let a consumer keep the list of mismatches in step with it.

// UnlistedMismatches returns up to limit payments that need a person and are not in the list of mismatches.
func (s Store) UnlistedMismatches(ctx context.Context, limit int) ([]Payment, error) {
	return s.selectPayments(ctx, "by_awaits", s.unlisted()+" AND awaits = 'person' LIMIT "+sqltext.Int(limit))
}

// UnlistedUntimedParts returns up to limit parts that follow after, are not in the list of mismatches, and
// that no running timer will refund. It reads every part that is kept, so it is for a slow loop.
func (s Store) UnlistedUntimedParts(ctx context.Context, after Payment, limit int) ([]Payment, error) {
	return s.selectPayments(ctx, "by_awaits", s.unlisted()+" AND "+untimedPart("ordertimeout_payments")+pageAfter(after, limit))
}

// untimedPart is the condition that a part's order is not known to be paid, and that its timer is watched, forgotten or missing.
func untimedPart(table string) string {
	sameOrder := " WHERE other.scope = " + table + ".scope AND other.order_key = " + table + ".order_key"
	return table + ".awaits = 'close'" +
		" AND NOT EXISTS (SELECT 1 FROM ordertimeout_timers other" + sameOrder +
		" AND other.state <> 'forgotten' AND NOT (other.state = 'ended' AND other.ended_as = 'watched'))" +
		" AND NOT EXISTS (SELECT 1 FROM ordertimeout_payments other" + sameOrder +
		" AND other.outcome IN ('accepted', 'untracked') AND NOT other.partial AND other.reason = '')"
}

func (s Store) unlisted() string {
	const samePayment = "m.scope = ordertimeout_payments.scope AND m.order_key = ordertimeout_payments.order_key AND m.payment_id = ordertimeout_payments.payment_id"
	return s.inScope() + " AND NOT EXISTS (SELECT 1 FROM ordertimeout_mismatches m WHERE " + samePayment + " AND " + aboutPayment() + ")"
}

// ResolvedMismatches returns up to limit listed mismatches whose payment no longer needs a person.
func (s Store) ResolvedMismatches(ctx context.Context, limit int) ([]Mismatch, error) {
	const samePayment = "p.scope = ordertimeout_mismatches.scope AND p.order_key = ordertimeout_mismatches.order_key AND p.payment_id = ordertimeout_mismatches.payment_id"
	return s.selectMismatches(ctx, s.inScope()+" AND "+aboutPayment()+" AND NOT EXISTS ("+
		"SELECT 1 FROM ordertimeout_payments p WHERE "+samePayment+" AND (p.awaits = 'person' OR "+untimedPart("p")+"))", " LIMIT "+sqltext.Int(limit))
}

func aboutPayment() string {
	return "kind IN " + sqltext.BytesList([]string{string(PaymentUnclear), string(PaymentWithoutOrder)})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

func (l *lab) measureReports(ctx context.Context) error {
	t := l.report.addTable("Payment reports", "The reports wait when a consumer starts, and it is timed from its start until it has judged the last. "+
		"Each order has a running timer and one applied payment, and every tenth callback came twice.", "Reports", "Judged a second")
	return l.withShop(ctx, base, func(s *shop) error {
		if err := s.reportPayments(ctx); err != nil {
			return err
		}
		reports, err := s.number(ctx, "SELECT COUNT(*) FROM ordertimeout_payment_reports")
		if err != nil {
			return err
		}
		started := time.Now()
		if err := s.startOurs(ctx, tuning{}); err != nil {
			return err
		}
		if err := s.awaitNone(ctx, "the reports to be judged", "SELECT COUNT(*) FROM ordertimeout_payment_reports"); err != nil {
			return err
		}
		rate := float64(reports) / time.Since(started).Seconds()
		err = errors.Join(s.finish(ctx),
			s.expect(ctx, s.orders, "SELECT COUNT(*) FROM ordertimeout_payments"),
			s.expect(ctx, s.orders, "SELECT COUNT(*) FROM ordertimeout_payments WHERE outcome = 'accepted'"),
			s.expect(ctx, s.orders, "SELECT COUNT(*) FROM ordertimeout_timers WHERE state = 'paid'"))
		if err == nil {
			t.add(count(reports), count(rate))
		}
		return err
	})
}

// reportPayments leaves what the payment callbacks of a shop in any language would.
func (s *shop) reportPayments(ctx context.Context) error {
	if err := errors.Join(s.prepareOurs(ctx), s.loadBacklog(ctx, s.lab.shapeOrders)); err != nil {
		return err
	}
	const report = "INSERT INTO ordertimeout_payment_reports (order_key, payment_id, applied, amount, currency) "
	return s.exec(ctx,
		"INSERT INTO ordertimeout_timers (order_key, deadline, look_at) SELECT id, UTC_TIMESTAMP() + INTERVAL 30 MINUTE, UTC_TIMESTAMP() + INTERVAL 30 MINUTE FROM orders",
		fmt.Sprintf("UPDATE orders SET status = %d, payment_id = CONCAT('pay-', id)", sampleshop.Paid),
		report+"SELECT id, payment_id, TRUE, '12.50', 'EUR' FROM orders",
		report+"SELECT id, payment_id, FALSE, '12.50', 'EUR' FROM orders WHERE id % 10 = 0")
}

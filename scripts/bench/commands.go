package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

const fewTimers = 1000

// calls are the commands and requests that are timed. KEY stands for an order whose timer is running,
// PREFIX for the start of 100 keys, and NEW for another key each time.
var calls = []string{
	"status", "status --exact", "list", "list --state paid", "list --prefix PREFIX", "show KEY", "refunds list", "mismatches", "payments find KEY", "check", "audit",
	"GET /v1/status", "GET /v1/orders?state=waiting", "GET /v1/orders/KEY", "GET /v1/activity", "GET /v1/upcoming", "GET /metrics",
	"PUT /v1/orders/NEW", `POST /v1/orders/NEW/pay {"payment_id":"NEW"}`, `POST /v1/close-due {"keys":["KEY"]}`,
}

func (l *lab) measureCommands(ctx context.Context) error {
	t := l.report.addTable("Commands and the API", "Milliseconds for a call, beside a running consumer. A tenth of the timers wait, and the rest are paid. "+
		"A command's time includes its start. Each call is made up to 5 times, or for 2 s, and this is the median.",
		"Call", count(fewTimers)+" timers", count(l.timers)+" timers")
	rows := make([][]string, len(calls))
	for i, call := range calls {
		rows[i] = []string{"`" + call + "`"}
	}
	for _, timers := range []int{fewTimers, l.timers} {
		err := l.withShop(ctx, base, func(s *shop) error {
			if err := s.runAmongTimers(ctx, timers); err != nil {
				return err
			}
			for i, call := range calls {
				took, err := s.timeCall(ctx, call)
				if err != nil {
					return fmt.Errorf("%s: %w", call, err)
				}
				rows[i] = append(rows[i], decimal(took))
			}
			return s.finish(ctx)
		})
		if err != nil {
			return err
		}
	}
	t.rows = rows
	return nil
}

// runAmongTimers loads n orders with their timers and payments, and returns once a consumer is ready.
func (s *shop) runAmongTimers(ctx context.Context, n int) error {
	if err := errors.Join(s.prepareOurs(ctx), s.loadHistory(ctx, n)); err != nil {
		return err
	}
	firstUnpaid := s.first + n - n/10
	err := s.exec(ctx,
		fmt.Sprintf("UPDATE orders SET status = %d WHERE id >= %d", sampleshop.Unpaid, firstUnpaid),
		fmt.Sprintf(`INSERT INTO ordertimeout_timers (order_key, state, unconfirmed, deadline, look_at) SELECT id, IF(status = %d, 'paid', 'waiting'), FALSE, due, due FROM (
			SELECT id, status, UTC_TIMESTAMP() + INTERVAL (id - %[2]d) * 100000 MICROSECOND + INTERVAL IF(id < %[2]d, -5, 30) MINUTE AS due FROM orders) o`, sampleshop.Paid, firstUnpaid),
		`INSERT INTO ordertimeout_payments (scope, order_key, payment_id, outcome, reason, received_at, settled_at)
			SELECT scope, order_key, CONCAT('pay-', order_key), 'accepted', '', look_at, look_at FROM ordertimeout_timers WHERE state = 'paid'`,
		"ANALYZE TABLE ordertimeout_timers, ordertimeout_payments")
	if err != nil {
		return err
	}
	if err := s.startOurs(ctx, tuning{}); err != nil {
		return err
	}
	return s.await(ctx, "the consumer to be ready", func() (int, error) {
		if s.call(ctx, http.MethodGet+" /readyz") != nil {
			return 1, nil
		}
		return 0, nil
	})
}

// timeCall returns the median milliseconds.
func (s *shop) timeCall(ctx context.Context, call string) (float64, error) {
	key := fmt.Sprint(s.first + s.orders - 1)
	call = strings.NewReplacer("KEY", key, "PREFIX", key[:len(key)-2]).Replace(call)
	var times series
	for began := time.Now(); len(times) < 5 && time.Since(began) < 2*time.Second; {
		started := time.Now()
		if err := s.call(ctx, strings.ReplaceAll(call, "NEW", fmt.Sprint("new", len(times)))); err != nil {
			return 0, err
		}
		times = append(times, milliseconds(time.Since(started)))
	}
	return times.median(), nil
}

func (s *shop) call(ctx context.Context, call string) error {
	if method, rest, isRequest := strings.Cut(call, " /"); isRequest {
		path, body, _ := strings.Cut(rest, " ")
		_, err := s.request(ctx, method, "http://"+s.closers[0].address+"/"+path, body)
		return err
	}
	if output, err := s.command(ctx, s.ourSettings(), s.lab.programs[ourFolder], strings.Fields(call)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

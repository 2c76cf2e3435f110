package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// slowPass is how long to wait for a pass that takes a small share of one connection, and shows no progress meanwhile.
const slowPass = 10 * time.Minute

func (l *lab) measureReconciler(ctx context.Context) error {
	t := l.report.addTable("Reconciler", "The shop took these orders out of \"unpaid\" by itself, so their timers ended 7 hours ago and are watched. "+
		"The order that a pass reaches last is unpaid again, and a new consumer is timed until it has closed it. A pass rests for most of its time.",
		"Ended timers", "Until the order is closed, s", "Timers a second")
	return l.withShop(ctx, base, func(s *shop) error {
		s.patience = slowPass
		if err := errors.Join(s.prepareOurs(ctx), s.loadHistory(ctx, l.orders)); err != nil {
			return err
		}
		// One pass goes by key and another from the newest timer to the oldest, so the last key is made the oldest.
		const elsewhere = 3 // a status that is neither unpaid nor paid
		err := s.exec(ctx, fmt.Sprintf("UPDATE orders SET status = %d", elsewhere),
			fmt.Sprintf(`INSERT INTO ordertimeout_timers (order_key, state, ended_as, unconfirmed, deadline, look_at) SELECT id, 'ended', 'watched', FALSE, ended, ended
				FROM (SELECT id, UTC_TIMESTAMP() - INTERVAL 7 HOUR - INTERVAL (id - %d) * 1000 MICROSECOND AS ended FROM orders) o`, s.first),
			"ANALYZE TABLE ordertimeout_timers")
		if err != nil {
			return err
		}
		if err := s.startOurs(ctx, tuning{}); err != nil {
			return err
		}
		last := s.first + s.orders - 1
		seconds, err := s.timeToClose(ctx, last, fmt.Sprintf("UPDATE orders SET status = %d WHERE id = %d", sampleshop.Unpaid, last))
		if err = errors.Join(err, s.finish(ctx), s.expect(ctx, 1, "SELECT COUNT(*) FROM order_log")); err == nil {
			t.add(count(s.orders), decimal(seconds), count(float64(s.orders)/seconds))
		}
		return err
	})
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// The orders of the tour, by what their buyers do.
const (
	paysInTime     = "1001"
	walksAway      = "1002"
	paysTooLate    = "1003"
	asksForTime    = "1004"
	cancels        = "1005"
	paysAtTheTill  = "1006"
	firstOrder     = 1001
	ordersInTour   = 6
	closesInTour   = 4
	extraTime      = 3 * time.Second
	longestTourLeg = 30 * time.Second
)

type tour struct {
	*shop
	began  time.Time
	events chan event
}

func (t *tour) say(key, what string) {
	fmt.Printf("%5.1fs  order %s  %s\n", time.Since(t.began).Seconds(), key, what)
}

func (s *shop) tour(ctx context.Context) error {
	if err := s.open(); err != nil {
		return err
	}
	defer s.close()
	ctx, cancel := context.WithTimeout(ctx, s.Timeout+longestTourLeg)
	defer cancel()
	t := &tour{shop: s, began: time.Now(), events: make(chan event, 100)}
	if err := s.listen(ctx, http.NewServeMux(), func(e event) { t.events <- e }); err != nil {
		return err
	}
	for _, leg := range []func(context.Context) error{t.place, t.decide, t.follow, t.checkBooks} {
		if err := leg(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *tour) place(ctx context.Context) error {
	for n := range int64(ordersInTour) {
		order := sampleshop.Order{Key: strconv.FormatInt(firstOrder+n, 10), Lines: []sampleshop.Line{{SKU: n%3 + 1, Quantity: n%2 + 1}}}
		holds := fmt.Sprintf("%d x %s", order.Lines[0].Quantity, products[n%3])
		if n < 3 {
			order.Coupon, holds = n+1, holds+" and a coupon"
		}
		// Without a reminder, the message makes one hop through the timeout's own queue.
		var options []producer.Option
		if order.Key != asksForTime {
			options = append(options, producer.RemindBefore(0))
		}
		if err := t.checkout(ctx, order, options...); err != nil {
			return err
		}
		t.say(order.Key, fmt.Sprintf("placed: holds %s for %s", holds, t.Timeout))
	}
	return nil
}

func (t *tour) pay(ctx context.Context, key, how string, want producer.Outcome) error {
	outcome, err := t.paymentCallback(ctx, key, "pay-"+key)
	if err != nil {
		return err
	}
	if t.say(key, how+": "+string(outcome)); outcome != want {
		return fmt.Errorf("the payment for order %s should have come to %s", key, want)
	}
	return nil
}

func (t *tour) decide(ctx context.Context) error {
	err := cmp.Or(
		t.pay(ctx, paysInTime, "paid in time", producer.Accepted),
		t.pay(ctx, paysInTime, "the gateway repeats its callback", producer.Duplicate),
		t.db.Transaction(func(tx *gorm.DB) error {
			t.say(paysAtTheTill, "marked paid by the shop, which does not tell ordertimeout")
			_, err := sampleshop.MarkPaid(tx, paysAtTheTill, "cash")
			return err
		}),
	)
	t.say(cancels, "the buyer cancels")
	return cmp.Or(err, t.cancel(ctx, cancels))
}

// follow shows each event as it comes, and plays the buyers who answer one.
func (t *tour) follow(ctx context.Context) (err error) {
	for closed, refunded := 0, false; err == nil && (closed < closesInTour || !refunded); {
		select {
		case <-ctx.Done():
			return errors.New("the tour did not end in time; are the consumers running?")
		case e := <-t.events:
			switch e.Type {
			case "order.reminder":
				t.say(e.Key, fmt.Sprintf("reminded to pay; the buyer asks for %s more", extraTime))
				err = t.extend(ctx, e.Key, t.began.Add(t.Timeout+extraTime))
			case "order.closed":
				closed++
				t.say(e.Key, fmt.Sprintf("CLOSED (%s) through the %s; all that it held is back", e.Reason, e.Trigger))
				if e.Key == paysTooLate {
					err = t.pay(ctx, e.Key, "paid too late", producer.Refund)
				}
			case "order.refund_due":
				refunded, err = true, t.refund(ctx, e.Key, e.PaymentID)
				t.say(e.Key, "refund of "+e.PaymentID+" is due; the shop sends it and marks it settled")
			}
		}
	}
	return err
}

func (t *tour) checkBooks(ctx context.Context) error {
	var closed []string
	if err := t.db.Raw("SELECT id FROM orders WHERE status = ? ORDER BY id", sampleshop.Closed).Scan(&closed).Error; err != nil {
		return err
	}
	if want := []string{walksAway, paysTooLate, asksForTime, cancels}; !slices.Equal(closed, want) {
		return fmt.Errorf("orders %v are closed, and it should be %v", closed, want)
	}
	due, err := t.timers.RefundsDue(ctx, producer.DueRefund{}, 10)
	if err := cmp.Or(err, sampleshop.CheckBooks(ctx, t.db)); err != nil || len(due) > 0 {
		return cmp.Or(err, fmt.Errorf("%d refunds are still due", len(due)))
	}
	fmt.Printf("\nThe books balance: %d orders closed, %d paid; stock, coupons and log rows are exact; no refund is due.\n", len(closed), ordersInTour-len(closed))
	return nil
}

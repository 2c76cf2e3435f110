package operator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/producer"
)

const (
	unarmed = "NULL"
	ago     = "UTC_TIMESTAMP(3) - INTERVAL "
	ahead   = "UTC_TIMESTAMP(3) + INTERVAL "
)

// seed stores n timers whose keys begin with prefix, and returns the keys in order.
func (d desk) seed(prefix string, n int, state, deadline, lookAt string) []string {
	d.T.Helper()
	keys := make([]string, n)
	rows := make([]string, n)
	for i := range n {
		keys[i] = fmt.Sprintf("%s%05d", prefix, i)
		rows[i] = fmt.Sprintf("('%s', '%s', %s, %s, FALSE)", keys[i], state, deadline, lookAt)
	}
	d.Exec("INSERT INTO ordertimeout_timers (order_key, state, deadline, look_at, unconfirmed) VALUES " + strings.Join(rows, ","))
	return keys
}

func (d desk) expectList(listing operator.Listing, want ...[]string) {
	d.T.Helper()
	var got []string
	for more := true; more; more = listing.Cursor != "" {
		page, err := d.List(d.T.Context(), listing)
		d.Must(err)
		for _, order := range page.Orders {
			got = append(got, order.Key)
		}
		listing.Cursor = page.Next
	}
	if !slices.Equal(got, slices.Concat(want...)) {
		d.T.Errorf("%+v: got %.20v, want %.20v", listing, got, want)
	}
}

func TestCountsAndListsTellLooksFromDeadlines(t *testing.T) {
	d := newDesk(t)
	fresh := d.seed("fresh", 3, "waiting", ahead+"1 HOUR", unarmed)
	unseen := d.seed("unseen", 1, "waiting", ago+"10 MINUTE", unarmed)
	reminders := d.seed("remind", 2, "waiting", ahead+"1 HOUR", ago+"20 MINUTE")
	parked := d.seed("parked", 2, "parked", ago+"1 DAY", ago+"15 MINUTE")
	late := d.seed("late", 3, "waiting", ago+"5 MINUTE", ago+"5 MINUTE")
	again := d.seed("again", 1, "closing", ago+"1 DAY", ago+"1 MINUTE")
	putOff := d.seed("put%off", 2, "waiting", ago+"1 DAY", ahead+"4 MINUTE")
	closed := d.seed("put_closed", 3, "closed", ago+"1 DAY", ago+"1 DAY")
	d.Exec("INSERT INTO ordertimeout_timers (scope, order_key, deadline) VALUES ('other', 'late', " + ago + "1 DAY)")

	s, err := d.Operator.Count(t.Context(), operator.CountLimit)
	d.Must(err)
	if s.Waiting != 11 || s.Overdue != 5 || s.PutOff != 2 || s.Parked != 2 || s.Closing != 1 || len(s.AtLeast) > 0 ||
		s.OldestOverdueKey != unseen[0] || s.OldestOverdueSeconds < 600 || s.OldestOverdueSeconds > 900 || s.OldestClosingSeconds < 86400 {
		t.Errorf("status: %+v", s)
	}
	if s, err = d.Operator.Count(t.Context(), 10); err != nil || s.Waiting != 10 || !slices.Equal(s.AtLeast, []string{"waiting", "overdue", "put_off"}) {
		t.Errorf("status up to 10: %+v, %v", s, err)
	}
	slices.Reverse(closed)
	for _, limit := range []int{1, 2, 50} {
		paging := operator.Paging{Limit: limit}
		d.expectList(operator.Listing{Paging: paging}, fresh, unseen, reminders, parked, late, again, putOff)
		d.expectList(operator.Listing{State: "overdue", Paging: paging}, unseen, late, again)
		d.expectList(operator.Listing{State: " Put-Off", Paging: paging}, putOff)
		d.expectList(operator.Listing{State: "closed", Paging: paging}, closed)
		d.expectList(operator.Listing{Prefix: "put%", Paging: paging}, putOff)
	}
}

func TestManyTimersAreGoneThroughInSteps(t *testing.T) {
	d := newDesk(t)
	d.seed("soon", 12_000, "waiting", ahead+"150 SECOND", ahead+"150 SECOND")
	putOff := d.seed("put", 2, "waiting", ago+"1 DAY", ahead+"290 SECOND")
	d.expectList(operator.Listing{State: "put_off", Limit: 50}, putOff)
	upcoming, err := d.Upcoming(t.Context())
	if err != nil || !upcoming.ByNextLook || slices.Max(upcoming.Due[:3]) != 12_000 {
		t.Errorf("upcoming: %+v, %v", upcoming, err)
	}
	d.seed("late", 11_000, "waiting", ago+"1 MINUTE", ago+"1 MINUTE")
	if s, err := d.Status(t.Context()); err != nil || s.Overdue != 11_000 || !slices.Equal(s.AtLeast, []string{"put_off"}) {
		t.Errorf("status: %+v, %v", s, err)
	}
	d.seed("parked", 2500, "parked", ago+"1 DAY", ago+"1 DAY")
	if n, err := d.RetryAll(t.Context()); n != 2500 || err != nil {
		t.Errorf("retried %d, %v; want 2500", n, err)
	}
}

func TestChartsComeFromTheTimers(t *testing.T) {
	d := newDesk(t)
	d.seed("reminded", 3, "waiting", ahead+"2450 SECOND", ahead+"1 MINUTE")
	d.seed("fresh", 2, "waiting", ahead+"650 SECOND", unarmed)
	d.seed("far", 1, "waiting", ahead+"2 HOUR", ahead+"1 MINUTE")
	want := make([]int, 60)
	want[10] = 2
	want[40] = 3
	if upcoming, err := d.Upcoming(t.Context()); err != nil || upcoming.ByNextLook || !slices.Equal(upcoming.Due, want) {
		t.Errorf("upcoming: %+v, %v", upcoming, err)
	}

	d.seed("closed", 4, "closed", ago+"62 SECOND", ago+"60 SECOND")
	d.Exec("UPDATE ordertimeout_timers SET deadline = look_at - INTERVAL 9 SECOND WHERE order_key = 'closed00000'")
	d.Exec("UPDATE ordertimeout_timers SET cancelled = TRUE, deadline = " + ahead + "1 HOUR WHERE order_key = 'closed00001'")
	d.seed("old", 1, "closed", ago+"1 HOUR", ago+"1 HOUR")
	activity, err := d.Activity(t.Context())
	steps := slices.DeleteFunc(activity.Steps, func(step operator.Closes) bool { return step.Closed == 0 })
	if err != nil || len(steps) != 1 || steps[0] != (operator.Closes{From: steps[0].From, Closed: 4, Sampled: 3, MedianLateMS: 2000, WorstLateMS: 9000}) {
		t.Errorf("activity: %+v, %v", steps, err)
	}
}

func TestRefundsArePagedAcrossOneOrdersPayments(t *testing.T) {
	d := newDesk(t)
	d.Checkout([]string{"1"})
	d.Shop.Pay("1", "first", producer.Accepted)
	for _, id := range []string{"a", "b", "c"} {
		d.Shop.Pay("1", id, producer.Refund)
	}
	first, err := d.Refunds(t.Context(), "", operator.Paging{Limit: 2})
	d.Must(err)
	last, err := d.Refunds(t.Context(), "", operator.Paging{Limit: 2, Cursor: first.Next})
	if err != nil || len(first.Refunds) != 2 || len(last.Refunds) != 1 || last.Refunds[0].PaymentID != "c" || last.Next != "" {
		t.Errorf("pages: %+v, %+v, %v", first, last, err)
	}
}

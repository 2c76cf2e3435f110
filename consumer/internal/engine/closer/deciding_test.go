package closer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/relay"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// memoryShop has the same status for every order, and fails any batch that has a broken order in it.
type memoryShop struct {
	status    shop.Status
	broken    []string
	deadlines map[string]time.Time
}

func (s memoryShop) Deadlines(context.Context, *gorm.DB, []string) (map[string]time.Time, error) {
	return s.deadlines, nil
}

func (s memoryShop) Lock(_ context.Context, _ *gorm.DB, keys []string) (map[string]shop.Status, error) {
	statuses := map[string]shop.Status{}
	for _, key := range keys {
		statuses[key] = s.status
	}
	return statuses, nil
}

func (s memoryShop) Close(_ context.Context, batch *shop.Batch) error {
	if slices.ContainsFunc(batch.Keys(), func(key string) bool { return slices.Contains(s.broken, key) }) {
		return errors.New("broken")
	}
	return nil
}

// finishedTimers remembers the last finishing move.
type finishedTimers struct {
	dueTimers
	move timers.Move
}

func (f *finishedTimers) Finish(_ context.Context, move timers.Move, _ []string, _, _ string) error {
	f.move = move
	return nil
}

type unusedGateway struct{ shop.Gateway }

// outcome is all that decide does for one order.
type outcome struct {
	closes   bool
	finished timers.Move
	next     nextAction
	state    timers.State
	nextLook time.Duration
	failures int
	event    outbox.Type
}

var readAt = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// decideOne decides about an order that is a minute overdue, unless arrange changes that.
func decideOne(t *testing.T, status shop.Status, arrange func(*Config, *task)) outcome {
	t.Helper()
	config := Config{
		Shop:        memoryShop{status: status},
		Events:      &relay.Writer{Receivers: []relay.Receiver{{Types: outbox.Types}}},
		Gateway:     GatewayConfig{Timeout: 5 * time.Second, Concurrency: 1, Patience: time.Hour},
		MaxAttempts: 3,
		RetryDelay:  time.Second,
		Log:         slog.New(slog.DiscardHandler),
	}
	order := &task{key: "1", request: new(Request)}
	order.timer = &timers.Timer{Key: "1", State: timers.Waiting, Deadline: readAt.Add(-time.Minute), LookAt: readAt, ReadAt: readAt}
	if arrange != nil {
		arrange(&config, order)
	}
	store := new(finishedTimers)
	a := &attempt{Closer: New(config), tx: transaction{timers: store, setLimits: func(limits) {}}}
	defer a.abort()
	closing, err := a.decide(t.Context(), []*task{order})
	if err := errors.Join(err, a.writeEndings(t.Context())); err != nil {
		t.Fatal(err)
	}
	got := outcome{closes: len(closing) == 1, finished: store.move, next: order.next, failures: order.timer.Failures}
	if len(a.changed) > 0 {
		got.state = order.timer.State
		got.nextLook = order.timer.UntilLook()
	}
	if len(a.events) > 0 {
		got.event = a.events[0].Type
	}
	return got
}

func withTrouble(kind troubleKind, earlierFailures int) func(*Config, *task) {
	return func(_ *Config, t *task) {
		t.trouble = &trouble{kind, errors.New("broken")}
		t.timer.Failures = earlierFailures
	}
}

func withAnswer(result shop.TradeResult, earlierAsks int) func(*Config, *task) {
	return func(c *Config, t *task) {
		c.Gateway.Gateway = unusedGateway{}
		t.timer.State = timers.Closing
		t.timer.Asks = earlierAsks
		t.answer = &answer{trade: shop.Trade{Result: result, PaymentID: "p1"}, lease: t.timer.LookAt}
	}
}

type unusedCancelCode struct{ shop.CancelCode }

// withCancelAnswer has the cancel code answer, or else its answer lost.
func withCancelAnswer(result shop.CancelResult) func(*Config, *task) {
	return func(c *Config, t *task) {
		c.Cancel = CancelConfig{Code: unusedCancelCode{}, Timeout: 10 * time.Second, Concurrency: 1}
		t.timer.State = timers.Closing
		if result != "" {
			t.answer = &answer{cancelled: result, lease: t.timer.LookAt}
		}
	}
}

// withRowDeadline has the row give a deadline this long after now, or none for zero.
func withRowDeadline(in time.Duration, discovered bool) func(*Config, *task) {
	return func(c *Config, t *task) {
		deadlines := map[string]time.Time{}
		if in != 0 {
			deadlines[t.key] = readAt.Add(in)
		}
		c.Shop = memoryShop{status: shop.Unpaid, deadlines: deadlines}
		t.timer.Discovered = discovered
	}
}

func bornOverdue(_ *Config, t *task) { t.timer.Unconfirmed = true }

func dueInAMinute(_ *Config, t *task) { t.timer.Deadline = readAt.Add(time.Minute) }

func reminderIsDue(c *Config, t *task) {
	dueInAMinute(c, t)
	t.timer.RemindBefore = time.Minute
}

func TestWhatIsDecidedAboutAnOrder(t *testing.T) {
	later := func(state timers.State, nextLook time.Duration) outcome {
		return outcome{next: lookAgain, state: state, nextLook: nextLook}
	}
	for name, c := range map[string]struct {
		status  shop.Status
		arrange func(*Config, *task)
		want    outcome
	}{
		"unpaid":                           {shop.Unpaid, nil, outcome{closes: true}},
		"changed by the shop":              {shop.Settled, nil, outcome{finished: timers.End}},
		"paid":                             {shop.Paid, nil, outcome{finished: timers.EndPaid}},
		"seen paid at its reminder":        {shop.Paid, reminderIsDue, outcome{finished: timers.EndPaid}},
		"born overdue":                     {shop.Unpaid, bornOverdue, outcome{state: timers.Parked, event: outbox.Parked}},
		"born overdue, and paid":           {shop.Paid, bornOverdue, outcome{finished: timers.EndPaid}},
		"its row gives more time":          {shop.Unpaid, withRowDeadline(time.Hour, true), later(timers.Waiting, time.Hour)},
		"its row says never":               {shop.Unpaid, withRowDeadline(0, true), outcome{finished: timers.End}},
		"its row's deadline is past too":   {shop.Unpaid, withRowDeadline(-time.Second, true), outcome{closes: true}},
		"Schedule wins over its row":       {shop.Unpaid, withRowDeadline(time.Hour, false), outcome{closes: true}},
		"the cancel code closed it":        {shop.Settled, withCancelAnswer(shop.CancelClosed), outcome{finished: timers.Close, event: outbox.Closed}},
		"the cancel code deleted it":       {shop.Gone, withCancelAnswer(shop.CancelClosed), outcome{finished: timers.Close, event: outbox.Closed}},
		"the cancel code only said so":     {shop.Unpaid, withCancelAnswer(shop.CancelClosed), outcome{next: lookAgain, state: timers.Closing, nextLook: time.Second, failures: 1}},
		"the cancel code says paid":        {shop.Unpaid, withCancelAnswer(shop.CancelPaid), outcome{finished: timers.EndPaid}},
		"the cancel code says later":       {shop.Unpaid, withCancelAnswer(shop.CancelLater), later(timers.Closing, 15*time.Second)},
		"the cancel code's answer is lost": {shop.Settled, withCancelAnswer(""), outcome{next: makeCall, state: timers.Closing, nextLook: 14 * time.Second}},
		"gone":                             {shop.Gone, nil, outcome{finished: timers.End}},
		"its row is busy":                  {shop.Busy, nil, outcome{next: retryBusy}},
		"on hold":                          {shop.OnHold, nil, later(timers.Waiting, 15*time.Second)},
		"its deadline has moved":           {shop.Unpaid, dueInAMinute, later(timers.Waiting, time.Minute)},
		"its reminder is due":              {shop.Unpaid, reminderIsDue, outcome{next: lookAgain, state: timers.Waiting, nextLook: time.Minute, event: outbox.Reminder}},
		"paid before its reminder":         {shop.Settled, reminderIsDue, later(timers.Waiting, time.Minute)},
		"blocked":                          {shop.Unpaid, withTrouble(blocked, 0), later(timers.Waiting, 7500*time.Millisecond)},
		"failed again":                     {shop.Unpaid, withTrouble(failed, 1), outcome{next: lookAgain, state: timers.Waiting, nextLook: 2 * time.Second, failures: 2}},
		"failed for the last time":         {shop.Unpaid, withTrouble(failed, 2), outcome{state: timers.Parked, failures: 3, event: outbox.Parked}},
		"its trade is closed":              {shop.Unpaid, withAnswer(shop.TradeClosed, 0), outcome{closes: true}},
		"its trade is pending":             {shop.Unpaid, withAnswer(shop.TradePending, 2), later(timers.Closing, 4*time.Second)},
		"its trade is long pending": {shop.Unpaid, func(c *Config, t *task) {
			withAnswer(shop.TradePending, 2)(c, t)
			t.timer.Deadline = readAt.Add(-100 * time.Minute)
		}, later(timers.Closing, 10*time.Minute)},
		"the gateway has its money": {shop.Unpaid, withAnswer(shop.TradePaid, 0), outcome{next: lookAgain, state: timers.Held, nextLook: 10 * time.Second, event: outbox.PaymentFound}},
		"changed since the gateway was asked": {shop.Unpaid, func(c *Config, t *task) {
			withAnswer(shop.TradeClosed, 0)(c, t)
			t.answer.lease = readAt.Add(-time.Second)
		}, outcome{next: makeCall, state: timers.Closing, nextLook: 9 * time.Second}},
		"no slot is free": {shop.Unpaid, func(c *Config, _ *task) { c.Gateway = GatewayConfig{Gateway: unusedGateway{}} }, outcome{next: queueForCall}},
	} {
		if got := decideOne(t, c.status, c.arrange); got != c.want {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
	}
}

func TestABackOffDoublesUpToItsLimit(t *testing.T) {
	for tries, want := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 6: 32 * time.Second, 7: time.Minute, 1000: time.Minute} {
		if got := backOff(time.Second, tries, time.Minute); got != want {
			t.Errorf("after %d tries: got %s, want %s", tries, got, want)
		}
	}
	if got := backOff(time.Hour, 1000, time.Minute); got != time.Hour {
		t.Errorf("a first wait above the limit became %s", got)
	}
}

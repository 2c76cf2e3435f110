package consumer_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func init() {
	// Go's own flags are parsed later, so -rapid.seed and -rapid.checks still override these.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "100", "rapid.steps": "50", "rapid.nofailfile": "true"} {
		_ = flag.Set(name, value)
	}
}

// model is one order as the docs describe it, written without the product's table of moves.
// Its exported methods are the steps of a life: the shop's calls are in
// lifecycle_calls_test.go, and what happens without them in lifecycle_rows_test.go.
type model struct {
	*modelShop
	key string

	// state is empty while there is no timer.
	state       consumer.State
	seenPaid    bool
	cancelled   bool
	overdue     bool
	discovered  bool
	unconfirmed bool

	status      int
	rowDeadline rowDeadline
	payments    map[string]producer.Outcome
	// beforeReopen has the ids of the payments that were taken for an earlier sale.
	beforeReopen []string
}

// modelShop is what all the lives share.
type modelShop struct {
	s      *shoptest.Shop
	recipe shop.Shop
	closer *consumer.Consumer
	// trade is the gateway's next answer. With no Result the gateway fails.
	trade shop.Trade
	// reached has the states and turns that some life came to.
	reached map[string]bool
}

func (m *model) open() bool {
	return slices.Contains([]consumer.State{consumer.Waiting, consumer.Closing, consumer.Held, consumer.Parked}, m.state)
}

func (m *model) watched() bool { return m.state == consumer.Ended && !m.seenPaid }

func (m *model) Check(t *rapid.T) {
	var state consumer.State
	var seenPaid bool
	found, err := m.s.Store().Read(t.Context(), m.key)
	m.s.Must(err)
	if len(found) > 0 {
		state = found[0].State
		seenPaid = found[0].EndedAs == timers.SeenPaid
	}
	stored, err := m.s.Store().Payments(t.Context(), m.key)
	m.s.Must(err)
	payments := map[string]producer.Outcome{}
	for _, payment := range stored {
		payments[payment.ID] = payment.Outcome
	}
	status := m.s.Count("SELECT status FROM orders WHERE id = " + m.key)
	if state != m.state || seenPaid != m.seenPaid || status != m.status || !maps.Equal(payments, m.payments) {
		t.Fatalf("the timer is %q (seen paid: %t), the status %d and the payments %v; the model is %+v", state, seenPaid, status, payments, *m)
	}
	m.reached[string(state)] = true
}

func TestRandomLivesMatchTheModel(t *testing.T) {
	s := shoptest.New(t)
	shared := &modelShop{s: s, recipe: bindWithDeadlineColumn(s), reached: map[string]bool{}}
	gateway := gatewayFunc(func(context.Context, string) (shop.Trade, error) {
		if shared.trade.Result == "" {
			return shop.Trade{}, errors.New("the gateway is down")
		}
		return shared.trade, nil
	})
	shared.closer = s.Consumer(consumer.Config{Shop: shared.recipe, Gateway: consumer.GatewayConfig{Gateway: gateway, Patience: time.Millisecond}})
	orders := 0
	rapid.Check(t, func(t *rapid.T) {
		orders++
		m := &model{modelShop: shared, key: strconv.Itoa(orders), payments: map[string]producer.Outcome{}}
		s.Place(m.key)
		m.begin(t)
		actions := rapid.StateMachineActions(m)
		actions["the closer looks again"] = m.CloserLooks
		actions["the closer looks once more"] = m.CloserLooks
		actions["the shop changes the status again"] = m.ShopChangesStatus
		t.Repeat(actions)
		s.Must(sampleshop.CheckBooks(t.Context(), s.DB))
	})
	equal(t, "refund events", s.Count("SELECT COUNT(*) FROM ordertimeout_events"), s.Count("SELECT COUNT(*) FROM ordertimeout_payments WHERE outcome = 'refund'"))
	for _, state := range slices.Concat(timers.Open, timers.Finished) {
		equal(t, "some life reached "+string(state), shared.reached[string(state)], true)
	}
	for _, turn := range []string{turnIdleCancel, turnRestart, turnPaidThenUnpaid, turnDeadlineMoved, turnWrongClock} {
		equal(t, "some life had "+turn, shared.reached[turn], true)
	}
}

func TestTheDocsDrawEveryMoveAndNoOther(t *testing.T) {
	page, err := os.ReadFile("../docs/lifecycle.md")
	if err != nil {
		t.Fatal(err)
	}
	var drawn, allowed []string
	for _, arrow := range regexp.MustCompile(`(?m)^ +(\w+) --> (\w+): (.+)$`).FindAllStringSubmatch(string(page), -1) {
		for move := range strings.SplitSeq(strings.ToLower(arrow[3]), ", ") {
			drawn = append(drawn, arrow[1]+" "+move+" "+arrow[2])
		}
	}
	for move, rule := range timers.Rules {
		for _, from := range rule.From {
			allowed = append(allowed, fmt.Sprint(from, " ", move, " ", rule.To))
		}
	}
	equal(t, "moves", fmt.Sprint(slices.Sorted(slices.Values(drawn))), fmt.Sprint(slices.Sorted(slices.Values(allowed))))
}

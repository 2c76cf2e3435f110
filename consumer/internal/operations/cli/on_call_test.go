package cli_test

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// onCall runs commands without a recipe.
type onCall struct {
	*shoptest.Shop
	settings []string
}

func (o onCall) expect(status int, words string, args ...string) string {
	o.T.Helper()
	output, got := o.CLI(append(o.settings, "RECIPE="), args...)
	if got != status || !strings.Contains(strings.Join(strings.Fields(output), " "), words) {
		o.T.Fatalf("%q: got status %d and\n%s\nwant %d and %q", args, got, output, status, words)
	}
	return output
}

func (o onCall) ask[T any](args ...string) (answer T) {
	o.T.Helper()
	o.Must(json.Unmarshal([]byte(o.expect(0, "", append(args, "--json")...)), &answer))
	return answer
}

func TestOnCallCommandsChangeOrders(t *testing.T) {
	t.Parallel()
	o := onCall{Shop: shoptest.New(t)}
	o.Place("1", "2", "4", "8")
	o.Exec("DELETE FROM coupons")
	o.expect(0, "paused", "pause")
	o.Start(consumer.Config{MaxAttempts: 1})
	for _, key := range []string{"1", "2", "4", "8"} {
		o.expect(0, "left to pay", "schedule", key, "--after", "1H 30m")
	}
	o.expect(0, "Deadline "+o.Timer("2").Deadline.Add(time.Hour).Format(time.DateTime), "reschedule", "2", "--deadline", o.Timer("2").Deadline.Add(time.Hour).Format("2006-01-02 15:04:05Z"))
	o.expect(0, "forgotten", "forget", "2")
	o.expect(0, "closing is paused", "reschedule", "1", "--deadline", time.Now().Add(-time.Hour).Format(time.RFC3339))
	o.expect(0, "State closing", "cancel", "4")
	o.expect(0, "State closing", "cancel", "8")
	o.expect(0, "Overdue 3 (list --state overdue) Oldest overdue 1, for 1h", "status")
	o.expect(0, "resumed", "resume")
	o.Await(timers.Parked, "4", "8")
	o.expect(0, "coupon", "list", "--state", "parked")
	o.Exec("INSERT INTO coupons VALUES (4, 1), (8, 1)")
	o.expect(0, "State closing", "retry", "4")
	o.expect(0, "retried: 1", "retry", "--all")
	o.Await(timers.Closed, "1", "4", "8")
	o.CheckBooks(3)

	o.Pay("1", "late", producer.Refund)
	o.expect(0, "1 late closed", "refunds")
	if status := o.ask[operator.Status]("status", "--exact"); status.RefundsDue != 1 || status.Paused {
		t.Errorf("status: %+v", status)
	}
	o.expect(0, "settled", "refunds", "settle", "1", "late")
	o.expect(0, "No refunds are due", "refunds", "list")
	o.expect(0, "Refund settled: late", "show", "1")
	first := o.ask[operator.OrderPage]("list", "--state", "closed", "--limit", "2")
	if rest := o.ask[operator.OrderPage]("list", "--state", "closed", "--cursor", first.Next); len(rest.Orders) != 1 {
		t.Errorf("the second page: %+v", rest)
	}

	o.expect(3, "never scheduled", "show", "9")
	o.expect(3, "no timer", "cancel", "9")
	o.expect(3, "no refund", "refunds", "settle", "1", "other")
	o.expect(4, "it is closed", "schedule", "1")
	o.expect(4, "not parked", "retry", "1")
	o.expect(2, "either a key or --all", "retry")
	o.expect(2, "--after", "reschedule", "1")
	o.expect(2, "with its zone", "reschedule", "1", "--deadline", "2030-01-01 10:00:00")
	o.expect(2, "from 100ms", "schedule", "9", "--after", "0s")
	o.expect(2, "not one of", "list", "--state", "lost")
	o.expect(1, "AMQP_URL", "messages")
}

func TestOnCallCommandsShowMismatchesWithTheirRemedies(t *testing.T) {
	t.Parallel()
	o := onCall{Shop: shoptest.New(t)}
	o.Exec("INSERT INTO ordertimeout_timers (order_key, state, deadline) VALUES ('1', 'closed', UTC_TIMESTAMP(3)), ('2', 'parked', UTC_TIMESTAMP(3) - INTERVAL 5 HOUR)")
	o.Exec("INSERT INTO ordertimeout_timers (scope, order_key, timeout_seconds) VALUES ('gifts', '3', 60)")
	_, err := o.Store().AddMismatches(t.Context(), timers.Mismatch{Key: "1", Kind: timers.ClosedButUnpaid})
	o.Must(err)
	remedy := timers.ClosedButUnpaid.Remedy()
	o.expect(0, "Mismatched 1 (mismatches)", "status")
	o.expect(0, "CRITICAL: Closed, then unpaid again: 1 "+remedy, "status")
	o.expect(0, `Timers in the scope "gifts", which no consumer serves: 1`, "status")
	o.expect(0, "Closed, then unpaid again "+remedy, "mismatches")
	o.expect(0, "Remedy "+remedy, "show", "1")
	o.expect(3, `a timer in the scope "gifts"`, "show", "3")

	o.expect(0, "left to pay", "reopen", "1", "--after", "10m")
	o.expect(4, "still running", "reopen", "1")
	o.expect(0, "dismissed: 1", "dismiss", "1")
	o.expect(3, "no mismatch", "dismiss", "1")
	o.expect(0, "retried: 0", "retry", "--all")
	o.expect(0, "retried: 1", "retry", "--born-overdue")
}

func TestOnCallCommandsKeepToTheirScopeAndEscapeKeys(t *testing.T) {
	t.Parallel()
	o := onCall{Shop: shoptest.New(t), settings: []string{"SCOPE=gifts"}}
	const key = "-a\x1b[2J\t\u202e\n"
	o.expect(0, `"-a\x1b[2J\t\u202e\n"`, "schedule", "--", key)
	o.Exec("UPDATE ordertimeout_timers SET state = 'parked', cause = 'bell \a'")
	for _, args := range [][]string{{"list"}, {"show", "--", key}} {
		if output := o.expect(0, `bell \a`, args...); strings.ContainsAny(output, "\x1b\a\u202e\t") {
			t.Errorf("%q printed control characters: %q", args, output)
		}
	}
	if got := o.ask[operator.OrderPage]("list").Orders[0].Key; got != key {
		t.Errorf("the key in JSON: %q", got)
	}
	onCall{Shop: o.Shop}.expect(0, "No orders", "list")
}

func TestStatusAnswersWithOrWithoutTheBroker(t *testing.T) {
	t.Parallel()
	o := onCall{Shop: shoptest.New(t)}
	o.AMQPURL, o.Prefix = testservers.RabbitMQ(t)
	o.expect(0, "Waiting 0", "status")
	if queues := testservers.Queues(t, o.Prefix); len(queues) > 0 {
		t.Errorf("status declared %v", queues)
	}
	o.UseProducer(producer.Config{AMQPURL: o.AMQPURL, Prefix: o.Prefix})
	testservers.Eventually(t, "the producer's queues", func() bool { return strings.Contains(o.expect(0, "", "status"), ".wait.1s") })
	o.expect(0, "waiting", "schedule", "1")
	// A message that was slow to leave goes down the ladder in place of the timeout's own queue.
	if output := o.expect(0, o.Prefix+".wait.30m", "status"); !regexp.MustCompile(`\.wait\.[13]0m +1 +0`).MatchString(output) {
		t.Errorf("no wait queue has the message:\n%s", output)
	}

	broker, err := url.Parse(o.AMQPURL)
	o.Must(err)
	proxy := testservers.Proxy(t, broker.Host)
	_, err = proxy.Stall()
	o.Must(err)
	o.settings = []string{"AMQP_URL=" + proxy.Reroute(o.AMQPURL)}
	password, _ := broker.User.Password()
	if output := o.expect(0, "the broker cannot be used", "status"); strings.Contains(output, password) {
		t.Error("status printed the password")
	}
	o.expect(0, "Waiting 1", "status")
}

func TestParkedMessagesSurviveReadingAndAreReplayed(t *testing.T) {
	t.Parallel()
	o := onCall{Shop: shoptest.New(t).UseBroker(time.Hour)}
	o.expect(0, "Parked messages: 0", "messages")
	o.Start(consumer.Config{})
	o.Checkout([]string{"1"})
	o.Exec("UPDATE ordertimeout_timers SET deadline = UTC_TIMESTAMP(3), look_at = UTC_TIMESTAMP(3)")
	broker, err := rabbit.ParseBroker(o.AMQPURL)
	o.Must(err)
	session, err := broker.Connect(t.Context(), "test")
	o.Must(err)
	defer session.Close()
	o.Must(session.Publish("", o.Prefix+".close", false, false, amqp.Publishing{Body: []byte("junk\x1b")}))
	o.Must(session.Publish("", o.Prefix+".parked", false, false, amqp.Publishing{Body: []byte(`{"keys":["1"]}`)}))
	awaitParked := func(n int) {
		testservers.Eventually(t, "the junk to be parked", func() bool {
			page := o.ask[operator.ParkedPage]("messages", "list")
			return len(page.Messages) == n && slices.ContainsFunc(page.Messages, func(m operator.ParkedMessage) bool {
				return m.Body == "junk\x1b" && strings.Contains(m.Cause, "not UTF-8 JSON")
			})
		})
	}
	// RabbitMQ 4 would by default drop a message after 20 deliveries.
	for range 22 {
		awaitParked(2)
	}
	testservers.Eventually(t, "the reader to hand the messages back", func() bool {
		queue, err := session.QueueDeclarePassive(o.Prefix+".parked", true, false, false, false, nil)
		return err == nil && queue.Messages == 2
	})
	if done := o.ask[operator.Replayed]("messages", "replay"); done != (operator.Replayed{Replayed: 2, Unreadable: 1}) {
		t.Errorf("replay: %+v", done)
	}
	o.Await(timers.Closed, "1")
	awaitParked(1)
}

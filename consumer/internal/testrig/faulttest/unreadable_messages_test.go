package faulttest

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestUnreadableMessagesAreParkedWholeAndClosingGoesOn(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	stop := s.Start(consumer.Config{})
	causes := map[string]string{
		"":                         "not UTF-8 JSON",
		strings.Repeat("x", 8<<20): "the limit is",
		`{"keys":` + strings.Repeat("[", 100_000):       "not UTF-8 JSON",
		`{"keys":[["1"]]}`:                              "not UTF-8 JSON",
		`{"keys":[1]}`:                                  "not UTF-8 JSON",
		`{"order_id":1}`:                                "0 keys",
		`{"keys":["1",""]}`:                             "is empty",
		`{"keys":["` + strings.Repeat("k", 129) + `"]}`: "129 bytes",
		`{"keys":["1\ud800"]}`:                          "surrogate",
		`{"keys":["1"],"keys":["2"]}`:                   "duplicate",
		"<order>1</order>":                              "not UTF-8 JSON",
		"\xac\xed\x00\x05sr":                            "not UTF-8",
	}
	opened := channel(t, s.AMQPURL)
	for body := range causes {
		foreign := amqp.Publishing{Body: []byte(body), Headers: amqp.Table{"x-trace": amqp.Table{"hops": []any{1, "a"}}}}
		s.Must(opened.PublishWithContext(t.Context(), s.Prefix+".expired", "", false, false, foreign))
	}
	s.Checkout([]string{"1"})
	s.Await(consumer.Closed, "1")

	testservers.Eventually(t, "every message to be parked", func() bool {
		message, found, err := opened.Get(s.Prefix+".parked", true)
		if s.Must(err); found {
			want, sent := causes[string(message.Body)]
			if cause, _ := message.Headers[rabbit.CauseHeader].(string); !sent || !strings.Contains(cause, want) {
				t.Fatalf("%.40q was parked because %q; want it once, because of %q", message.Body, cause, want)
			}
			delete(causes, string(message.Body))
		}
		return len(causes) == 0
	})
	s.Checkout([]string{"2"})
	s.Await(consumer.Closed, "2")
	stop()
	s.CheckBooks(2)
	if left, err := opened.QueueDeclarePassive(s.Prefix+".close", true, false, false, false, nil); err != nil || left.Messages > 0 {
		t.Fatalf("%d messages are left in the close queue; error %v", left.Messages, err)
	}
}

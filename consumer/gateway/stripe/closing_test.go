package stripe_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/gateway"
	"github.com/ordertimeout/ordertimeout/consumer/gateway/stripe"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/providertest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
)

type replies = []providertest.Reply

const (
	expireSession = "POST /v1/checkout/sessions/cs_1/expire"
	readSession   = "GET /v1/checkout/sessions/cs_1?expand[0]=payment_intent"
	readIntent    = "GET /v1/payment_intents/pi_1"
	cancelIntent  = "POST /v1/payment_intents/pi_1/cancel"
	findSession   = "GET /v1/checkout/sessions?payment_intent=pi_1"
)

var (
	closed  = shop.Trade{Result: shop.TradeClosed}
	pending = shop.Trade{Result: shop.TradePending}
	paid    = shop.Trade{Result: shop.TradePaid, PaymentID: "pi_1"}

	missing    = refusal(404, "resource_missing", "No such object")
	otherMode  = refusal(404, "resource_missing", "No such object; a similar object exists in live mode, but a test mode key was used to make this request.")
	wrongState = refusal(400, "payment_intent_unexpected_state", "It cannot be done in this state")
)

func refusal(status int, code, message string) providertest.Reply {
	return providertest.Reply{Status: status, Body: fmt.Sprintf(
		`{"error":{"type":"invalid_request_error","code":%q,"message":%q,"payment_intent":%s}}`, code, message, intent("processing").Body)}
}

func intent(status string) providertest.Reply {
	return providertest.Reply{Body: `{"id":"pi_1","object":"payment_intent","client_secret":"pi_1_secret_hunter2","status":"` + status + `"}`}
}

func session(status, payment, intentStatus string) providertest.Reply {
	itsIntent := "null"
	if intentStatus != "" {
		itsIntent = intent(intentStatus).Body
	}
	return providertest.Reply{Body: fmt.Sprintf(`{"id":"cs_1","status":%q,"payment_status":%q,"payment_intent":%s}`, status, payment, itsIntent)}
}

func connect(t testing.TB, key, url string) *stripe.Gateway {
	t.Helper()
	made, err := stripe.New(stripe.Config{Key: key, URL: url})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func standIn(t *testing.T, script ...providertest.Reply) (*providertest.Provider, *stripe.Gateway) {
	provider := providertest.Stripe(providertest.InOrder(script...))
	t.Cleanup(provider.Close)
	return provider, connect(t, providertest.StripeKey, provider.URL)
}

func run(t *testing.T, reference string, lines []string, cases []providertest.Case) {
	for _, test := range cases {
		t.Run(test.Name, func(t *testing.T) {
			provider, adapter := standIn(t, test.Replies...)
			got, err := adapter.CloseTradeFor(t.Context(), shop.TradeRequest{Key: "7", Reference: reference})
			test.Check(t, provider, lines, got, err)
			if strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("the error quotes a secret: %v", err)
			}
		})
	}
}

func TestEveryStateOfASession(t *testing.T) {
	expired := session("expired", "unpaid", "")
	open := session("open", "unpaid", "")
	cases := []providertest.Case{
		{Name: "open", Replies: replies{expired}, Want: closed},
		{Name: "expired already", Replies: replies{wrongState, expired}, Want: closed},
		{Name: "the answer is lost", Replies: replies{{HangUp: true}, expired}, Want: closed},
		{Name: "paid", Replies: replies{wrongState, session("complete", "paid", "succeeded")}, Want: paid},
		{Name: "nothing to pay", Replies: replies{wrongState, session("complete", "no_payment_required", "")}, Want: shop.Trade{Result: shop.TradePaid, PaymentID: "cs_1"}},
		{Name: "unpaid with no intent", Replies: replies{wrongState, session("complete", "unpaid", "")}, Want: pending},
		{Name: "no such session", Replies: replies{missing, missing}, Error: "resource_missing"},
		{Name: "a test key for a live session", Replies: replies{otherMode, otherMode}, Error: "live mode"},
		{Name: "a key that may only read", Replies: replies{refusal(403, "", "The key rk_live_**hunter2 lacks a permission"), open}, Error: "lacks a permission"},
		{Name: "an outage", Replies: replies{{Status: 500, Body: `{"error":{"type":"api_error"}}`}, open}, Error: "api_error"},
		{Name: "a proxy's page", Replies: replies{{Status: 404, Body: "<html>"}, {Status: 404, Body: `{"a":"hunter2"}`}}, Error: "not in the form"},
		{Name: "a new status", Replies: replies{wrongState, session("frozen", "unpaid", "")}, Error: "frozen"},
		{Name: "429 to the expiry", Replies: replies{providertest.TooMany}, RetryAfter: 7 * time.Second},
		{Name: "429 to the read", Replies: replies{wrongState, refusal(429, "lock_timeout", "")}, RetryAfter: time.Second},
	}
	for status, want := range map[string]shop.Trade{
		"processing": pending, "requires_action": pending, "requires_confirmation": pending,
		"requires_payment_method": closed, "canceled": closed, "requires_capture": paid, "succeeded": paid,
	} {
		cases = append(cases, providertest.Case{Name: "complete, " + status, Replies: replies{wrongState, session("complete", "unpaid", status)}, Want: want})
	}
	run(t, "cs_1", []string{expireSession, readSession}, cases)
}

func TestEveryStateOfAnIntent(t *testing.T) {
	waiting := intent("requires_payment_method")
	itsSession := providertest.Reply{Body: `{"data":[{"id":"cs_1"}]}`}
	run(t, "pi_1", []string{readIntent, cancelIntent, readIntent, findSession, expireSession, readSession}, []providertest.Case{
		{Name: "an authorised card is not voided", Replies: replies{intent("requires_capture")}, Want: paid},
		{Name: "succeeded", Replies: replies{intent("succeeded")}, Want: paid},
		{Name: "a debit is not cancelled", Replies: replies{intent("processing")}, Want: pending},
		{Name: "cancelled already", Replies: replies{intent("canceled")}, Want: closed},
		{Name: "no payment method", Replies: replies{waiting, intent("canceled")}, Want: closed},
		{Name: "not confirmed", Replies: replies{intent("requires_confirmation"), intent("canceled")}, Want: closed},
		{Name: "not authenticated", Replies: replies{intent("requires_action"), intent("canceled")}, Want: closed},
		{Name: "paid between the calls", Replies: replies{waiting, wrongState, intent("succeeded")}, Want: paid},
		{Name: "the answer is lost", Replies: replies{waiting, {HangUp: true}, intent("canceled")}, Want: closed},
		{Name: "it belongs to Checkout", Replies: replies{waiting, wrongState, waiting, itsSession, session("expired", "unpaid", "")}, Want: closed},
		{Name: "it cannot be cancelled", Replies: replies{waiting, wrongState, waiting, {Body: `{"data":[]}`}}, Error: "payment_intent_unexpected_state"},
		{Name: "no such intent", Replies: replies{missing}, Error: "resource_missing"},
		{Name: "a test key for a live intent", Replies: replies{otherMode}, Error: "live mode"},
		{Name: "a new status", Replies: replies{intent("frozen")}, Error: "frozen"},
		{Name: "429 to the read", Replies: replies{providertest.TooMany}, RetryAfter: 7 * time.Second},
		{Name: "429 to the cancel", Replies: replies{waiting, providertest.TooMany}, RetryAfter: 7 * time.Second},
	})
}

func TestAClientSecretStandsForItsIntent(t *testing.T) {
	run(t, "pi_1_secret_hunter2", []string{readIntent}, []providertest.Case{{Name: "paid", Replies: replies{intent("succeeded")}, Want: paid}})
}

func TestAReferenceThatIsNotStripesClosesNothing(t *testing.T) {
	provider, adapter := standIn(t)
	for _, key := range []string{"A1001", "ch_1", "pi_", "pi_1/capture"} {
		if _, err := adapter.CloseTrade(t.Context(), key); !errors.Is(err, gateway.ErrReference) || len(provider.Calls()) > 0 {
			t.Errorf("%q gave %v", key, err)
		}
	}
}

func TestAWrongKeyIsToldAndNotQuoted(t *testing.T) {
	provider, _ := standIn(t)
	_, publishable := stripe.New(stripe.Config{Key: "pk_test_hunter2", URL: provider.URL})
	for want, err := range map[string]error{"secret key": publishable, "Invalid API Key": connect(t, "sk_test_hunter2", provider.URL).CheckKeys(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "ter2") {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func FuzzOnlyAClearAnswerDecides(f *testing.F) {
	for _, reply := range (replies{intent("succeeded"), intent("requires_action"), session("complete", "unpaid", "canceled"), missing, {Body: "null"}, {Body: `{"status":"succeeded"}`}}) {
		f.Add(reply.Status == 404, reply.Body)
	}
	var next atomic.Pointer[providertest.Reply]
	provider := providertest.Stripe(func(providertest.Call) providertest.Reply { return *next.Load() })
	defer provider.Close()
	adapter := connect(f, providertest.StripeKey, provider.URL)
	f.Fuzz(func(t *testing.T, notFound bool, body string) {
		reply := &providertest.Reply{Body: body}
		// JSON can spell any letter with a backslash.
		closingWords := []string{`\`, "expired", "canceled", "requires_payment_method"}
		if notFound {
			reply.Status = 404
			closingWords = nil
		}
		next.Store(reply)
		saysClosed := slices.ContainsFunc(closingWords, func(word string) bool { return strings.Contains(body, word) })
		for _, id := range []string{"cs_1", "pi_1"} {
			trade, err := adapter.CloseTrade(t.Context(), id)
			if (err == nil) == (trade.Result == "") || (trade.Result == shop.TradePaid) != (trade.PaymentID != "") || (trade == closed && !saysClosed) {
				t.Errorf("%s gave %+v, %v", id, trade, err)
			}
		}
	})
}

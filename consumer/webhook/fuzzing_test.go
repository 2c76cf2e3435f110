package webhook_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/consumer/webhook"
)

type fuzzedAnswer struct {
	status           int
	retryAfter, body string
}

// says reports whether the answer is a success whose body is one JSON object with this result.
func (a fuzzedAnswer) says(result string) bool {
	body := strings.TrimPrefix(a.body, "\ufeff")
	// JSON can spell any letter with a backslash.
	hasWord := strings.Contains(body, `"`+result+`"`) || strings.Contains(body, `\`)
	return a.status/100 == 2 && hasWord && json.Valid([]byte(body)) && strings.HasPrefix(strings.TrimSpace(body), "{")
}

// The answers are those of GATEWAY_URL and of a recipe's close_url.
func FuzzOnlyAClearAnswerDecides(f *testing.F) {
	for _, body := range []string{
		`{"result":"closed"}`, "\ufeff" + `{"result":"paid","payment_id":"pi_1"}`, `{"result":"later"}`, `{"result":"pending"}`,
		`{"result":"closed"}{"result":"paid"}`, `{"result":"closed"`, `{"result":1}`, `["closed"]`, "closed", "null", "",
	} {
		f.Add(uint16(0), "", body)
	}
	f.Add(uint16(229), "1e99", `{"result":"closed"}`)
	f.Add(uint16(303), "Wed, 21 Oct 2015 07:28:45 GMT", `{"result":"closed"}`)

	var next atomic.Pointer[fuzzedAnswer]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer := next.Load()
		w.Header().Set("Retry-After", answer.retryAfter)
		w.WriteHeader(answer.status)
		_, _ = io.WriteString(w, answer.body)
	}))
	defer server.Close()
	client, err := webhook.New(server.URL+"?token=hunter2", secret)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, above200 uint16, retryAfter, body string) {
		answer := fuzzedAnswer{status: 200 + int(above200%400), retryAfter: retryAfter, body: body}
		next.Store(&answer)
		trade, tradeErr := client.CloseTrade(t.Context(), "A1001")
		if isKnown(trade.Result) && (tradeErr != nil || !answer.says(string(trade.Result))) {
			t.Errorf("the gateway's answer was read as %+v, %v", trade, tradeErr)
		}
		result, cancelErr := client.CancelOrder(t.Context(), shop.CancelRequest{Key: "A1001"})
		if (cancelErr == nil) == (result == "") || (result != "" && !answer.says(string(result))) {
			t.Errorf("the cancel code's answer was read as %q, %v", result, cancelErr)
		}
		for _, err := range []error{tradeErr, cancelErr} {
			wait, asked := errors.AsType[*shop.RetryAfterError](err)
			if asked && (wait.After < time.Second || wait.After > 10*time.Minute) {
				t.Errorf("the wait is %s", wait.After)
			}
			if err != nil && strings.Contains(err.Error(), "hunter2") && !strings.Contains(retryAfter+body, "hunter2") {
				t.Errorf("the error has the URL's token: %v", err)
			}
		}
	})
}

// isKnown reports whether the closer acts on the result. It counts any other as an error.
func isKnown(result shop.TradeResult) bool {
	return result == shop.TradeClosed || result == shop.TradePaid || result == shop.TradePending
}

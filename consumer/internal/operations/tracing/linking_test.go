package tracing_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/api"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/tracing"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	checkoutTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	checkoutSpan  = "00f067aa0ba902b7"
	sampled       = "00-" + checkoutTrace + "-" + checkoutSpan + "-01"
)

// collector takes OTLP over HTTP.
type collector struct {
	t     *testing.T
	mu    sync.Mutex
	spans map[string][]*traces.Span
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var data traces.TracesData
	body, err := io.ReadAll(r.Body)
	if err != nil || proto.Unmarshal(body, &data) != nil || r.URL.Path != "/v1/traces" {
		c.t.Errorf("%s is not an export: %v", r.URL.Path, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				c.spans[span.Name] = append(c.spans[span.Name], span)
			}
		}
	}
}

func TestACloseIsLinkedToItsCheckout(t *testing.T) {
	s := shoptest.New(t)
	got := &collector{t: t, spans: map[string][]*traces.Span{}}
	endpoint := httptest.NewServer(got)
	defer endpoint.Close()
	traced := s.Command(nil, "run")
	traced.Env = append(traced.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint.URL)
	traced.Stderr = t.Output()

	// A replica with tracing off still stores the caller's context.
	plain := s.Serve("API_TOKEN=a-token-for-tests")
	s.Must(s.Store().SetPaused(t.Context(), true))
	s.Place("1", "2", "3")
	for key, parent := range map[string]string{"1": sampled, "2": strings.TrimSuffix(sampled, "1") + "0", "3": "nonsense"} {
		request, err := http.NewRequest(http.MethodPut, plain.URL+"/v1/orders/"+key, strings.NewReader(`{"after":"100ms"}`))
		s.Must(err)
		request.Header = http.Header{"Authorization": {"Bearer a-token-for-tests"}, "Traceparent": {parent}}
		response, err := http.DefaultClient.Do(request)
		s.Must(err)
		s.Must(response.Body.Close())
	}
	plain.Stop()
	s.Must(s.Store().SetPaused(t.Context(), false))
	s.Must(traced.Start())
	defer func() { _ = traced.Process.Kill() }()
	s.Await(timers.Closed, "1", "2", "3")
	s.Must(traced.Process.Signal(syscall.SIGTERM))
	s.Must(traced.Wait())

	got.mu.Lock()
	defer got.mu.Unlock()
	closes := got.spans["close order"]
	if len(closes) != 1 || len(closes[0].Links) != 1 {
		t.Fatalf("want one linked span, for the sampled checkout; got %v", got.spans)
	}
	if link := closes[0].Links[0]; hex.EncodeToString(link.TraceId) != checkoutTrace || hex.EncodeToString(link.SpanId) != checkoutSpan {
		t.Errorf("the link is %v", link)
	}
	for _, batch := range got.spans["close batch"] {
		if bytes.Equal(batch.SpanId, closes[0].ParentSpanId) {
			return
		}
	}
	t.Errorf("the close has no batch above it: %v", got.spans)
}

func TestAnAPICallJoinsItsCallersTrace(t *testing.T) {
	s := shoptest.New(t)
	got := &collector{t: t, spans: map[string][]*traces.Span{}}
	endpoint := httptest.NewServer(got)
	defer endpoint.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.URL)
	tracer, err := tracing.FromEnvironment(s.Log())
	s.Must(err)
	request := httptest.NewRequest(http.MethodPut, "/v1/orders/1", nil)
	request.Header = http.Header{"Authorization": {"Bearer a-token-for-tests"}, "Traceparent": {sampled}}
	handler := api.Handler(api.Config{Token: "a-token-for-tests", Scopes: []api.Scope{{Operator: operator.New(s.DB, "", s.Producer)}}, Tracer: tracer, Log: s.Log()})
	handler.ServeHTTP(httptest.NewRecorder(), request)
	s.Must(tracer.Shutdown(t.Context()))

	got.mu.Lock()
	defer got.mu.Unlock()
	calls := got.spans["PUT /v1/orders/{key}"]
	if len(calls) != 1 || hex.EncodeToString(calls[0].ParentSpanId) != checkoutSpan {
		t.Fatalf("want one span under the caller's; got %v", got.spans)
	}
	stored := s.Timer("1").TraceParent
	want := "00-" + checkoutTrace + "-" + hex.EncodeToString(calls[0].SpanId) + "-01"
	if stored != want {
		t.Errorf("the timer has %s, want %s", stored, want)
	}
}

package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/api"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
)

const token = "a-token-for-tests"

// client calls the API of the real binary.
type client struct {
	*shoptest.Shop
	process *shoptest.Process
	header  http.Header
}

func serve(s *shoptest.Shop, settings ...string) client {
	s.T.Helper()
	return client{Shop: s, process: s.Serve(append([]string{"API_TOKEN=" + token}, settings...)...), header: http.Header{"Authorization": {"Bearer " + token}}}
}

// send takes a request as "METHOD path".
func (c client) send(request, body string) (status int, answer string) {
	c.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	made, err := http.NewRequestWithContext(c.T.Context(), method, c.process.URL+path, strings.NewReader(body))
	c.Must(err)
	made.Header = c.header
	response, err := http.DefaultTransport.RoundTrip(made)
	c.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.Must(err)
	return response.StatusCode, string(text)
}

func (c client) expect[T any](wantStatus int, request, body string) (answer T) {
	c.T.Helper()
	status, text := c.send(request, body)
	if err := json.Unmarshal([]byte(text), &answer); err != nil || status != wantStatus {
		c.T.Fatalf("%s: got %d %s (%v), want %d", request, status, text, err, wantStatus)
	}
	return answer
}

func (c client) get[T any](request, body string) T {
	c.T.Helper()
	return c.expect[T](http.StatusOK, request, body)
}

func (c client) refused(request, body string, status int, code, detail string) {
	c.T.Helper()
	if problem := c.expect[api.Problem](status, request, body); problem.Code != code || !strings.Contains(problem.Detail, detail) {
		c.T.Errorf("%s: got %+v, want %s with %q", request, problem, code, detail)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

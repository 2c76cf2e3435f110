package cli_test

import (
	"database/sql"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestABlockageIsNamedWhereverAPersonLooks(t *testing.T) {
	t.Parallel()
	const token = "a-token-to-read-the-cause"
	o := onCall{Shop: shoptest.New(t)}
	backup, err := sql.Open("mysql", o.DSN)
	o.Must(err)
	defer backup.Close()
	_, err = backup.ExecContext(t.Context(), "LOCK TABLES order_log READ")
	o.Must(err)
	keys := shoptest.Keys(1, 3)
	o.Checkout(keys, producer.After(timers.MinDelay))
	process := o.Launch("API_TOKEN=" + token)

	readyz := func() string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, process.URL+"/readyz", nil)
		o.Must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		o.Must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		o.Must(err)
		return string(body)
	}
	for place, read := range map[string]func() string{
		"/readyz": readyz,
		"status":  func() string { return o.expect(0, "", "status") },
		"show":    func() string { return o.ask[struct{ Why string }]("show", "1").Why },
	} {
		testservers.Eventually(t, place+" to name the locked table", func() bool { return strings.Contains(read(), "order_log") })
	}
	if _, body := process.Get("/readyz"); strings.Contains(body, "order_log") {
		t.Errorf("a request without the token was told: %s", body)
	}

	o.Must(backup.Close())
	o.Await(timers.Closed, keys...)
	process.Stop()
	o.expect(0, "No consumer is running", "status")
}

func TestStatusOfTheWrongScopeNamesThoseThatHaveAConsumer(t *testing.T) {
	t.Parallel()
	o := onCall{Shop: shoptest.New(t)}
	topUps := o.Store()
	topUps.Scope = "top_ups"
	o.Must(topUps.Heartbeat(t.Context(), timers.Consumer{ID: "1", Host: "app1"}))
	// The heartbeat must not grow old while the command starts.
	o.Exec("UPDATE ordertimeout_consumers SET seen_at = seen_at + INTERVAL 1 HOUR")
	o.expect(0, `These scopes have a consumer: "top_ups"`, "status")
}

//go:build timing

package operator_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
)

// TestTiming prints how long the operator's calls take. It fails only if a call does.
func TestTiming(t *testing.T) {
	for _, thousands := range []int{2, 2000} {
		t.Run(fmt.Sprint(thousands*1000), func(t *testing.T) {
			s := shoptest.New(t)
			s.Must(s.Store().SetPaused(t.Context(), true))
			fill(s, thousands)
			for _, line := range []string{"version", "status", "status --exact", "show 1001", "list", "list --state overdue", "list --state put_off", "list --state closed", "list --prefix 1", "schedule c#"} {
				measure(t, line, 5, func(round string) {
					if output, status := s.CLI([]string{"RECIPE="}, strings.Fields(strings.ReplaceAll(line, "#", round))...); status != 0 {
						t.Fatal(output)
					}
				})
			}
			process := s.Serve("API_TOKEN=a-token-for-tests")
			for _, line := range []string{
				"GET /v1/orders/1001", "PUT /v1/orders/h#", `POST /v1/orders/h#/pay {"payment_id":"p"}`, `POST /v1/close-due {"keys":["1000","1001"]}`,
				"GET /v1/orders", "GET /v1/orders?state=put_off", "GET /v1/status", "GET /metrics", "GET /v1/activity", "GET /v1/upcoming",
			} {
				measure(t, line, 51, func(round string) {
					words := append(strings.Fields(strings.ReplaceAll(line, "#", round)), "")
					request, err := http.NewRequest(words[0], process.URL+words[1], strings.NewReader(words[2]))
					s.Must(err)
					request.Header.Set("Authorization", "Bearer a-token-for-tests")
					response, err := http.DefaultClient.Do(request)
					s.Must(err)
					defer response.Body.Close()
					if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
						t.Fatal(string(body), err)
					}
				})
			}
		})
	}
}

// fill stores timers of which half fall due in the next hour, a quarter are
// overdue and a quarter have just closed. Their times are unrelated to their keys.
func fill(s *shoptest.Shop, thousands int) {
	s.Exec("CREATE TABLE thousand (n INT PRIMARY KEY)")
	s.Exec("INSERT INTO thousand VALUES (" + strings.Join(shoptest.Keys(0, 999), "),(") + ")")
	for first := 0; first < thousands; first += 100 {
		s.Exec(fmt.Sprintf(`INSERT INTO ordertimeout_timers (order_key, state, deadline, look_at, unconfirmed)
			SELECT id, IF(id %% 4 = 3, 'closed', 'waiting'), moment, moment, FALSE FROM (
				SELECT id, UTC_TIMESTAMP(3) + INTERVAL 1000 * IF(id %% 4 < 2, 120000 + CRC32(id) %% 3480000, -(CRC32(id) %% 480000)) MICROSECOND AS moment
				FROM (SELECT (a.n + %d) * 1000 + b.n AS id FROM thousand a, thousand b WHERE a.n < %d) ids) timers`, first, min(100, thousands-first)))
	}
}

func measure(t *testing.T, what string, rounds int, call func(round string)) {
	took := make([]time.Duration, rounds)
	for i := range took {
		began := time.Now()
		call(strconv.Itoa(i))
		took[i] = time.Since(began).Round(10 * time.Microsecond)
	}
	first := took[0]
	slices.Sort(took)
	t.Logf("%-50s first %-10s median %s", what, first, took[rounds/2])
}

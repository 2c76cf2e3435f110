package deploy

import (
	"regexp"
	"strings"
	"testing"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	run(t, "promtool", "check", "rules", "prometheus/alerts.yaml")
	run(t, "promtool", "test", "rules", "prometheus/alerts_test.yaml")

	cases := read(t, "prometheus/alerts_test.yaml")
	for _, alert := range matches(t, `alert: (\w+)`, read(t, "prometheus/alerts.yaml")) {
		if !strings.Contains(cases, `"`+alert+`"`) {
			t.Errorf("no rule test makes %s fire", alert)
		}
	}
}

func TestAlertsReadSeriesThatAFreshReplicaReports(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.migrate(t)
	port := h.serve(t, []string{
		"ORDERTIMEOUT_MYSQL_DSN_FILE=/mysql-dsn", "ORDERTIMEOUT_AMQP_URL_FILE=/amqp-url", "ORDERTIMEOUT_RECIPE=/recipe.toml",
	}, "run")
	metrics := awaitOK(t, port, "/metrics")
	for _, series := range matches(t, `(ordertimeout_\w+(?:\{.*?\})?)`, read(t, "prometheus/alerts.yaml")) {
		if !regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + `[ {]`).MatchString(metrics) {
			t.Errorf("/metrics has no %s", series)
		}
	}
}

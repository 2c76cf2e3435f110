// Package metrics turns the consumer's reports into Prometheus metrics.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ordertimeout/ordertimeout/consumer"
)

// Metrics is the binary's registry.
type Metrics struct {
	registry *prometheus.Registry
	closed   *prometheus.CounterVec
}

// New returns metrics that are all at zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{registry: registry}
	m.closed = promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "ordertimeout_closed_total", Help: "Orders closed, by the trigger that brought them.",
	}, []string{"trigger"})
	for _, trigger := range []string{"queue", "sweeper", "scan", "redis", "read"} {
		m.closed.WithLabelValues(trigger)
	}
	return m
}

// Observe counts what one transaction did.
func (m *Metrics) Observe(report consumer.Report) {
	for _, order := range report.Closed {
		m.closed.WithLabelValues(order.Trigger).Inc()
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

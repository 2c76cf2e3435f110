package testservers

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// TCPProxy stands between a client and a server, to cut or stall their connections.
// Stop cuts them all and refuses new ones; Start listens again on the same address, Listen.
// Toxics takes any of Toxiproxy's faults.
type TCPProxy struct {
	*toxiproxy.Proxy
}

// Proxy starts a proxy to upstream, a host:port, and stops it when the test ends.
func Proxy(t testing.TB, upstream string) *TCPProxy {
	t.Helper()
	proxy, err := NewProxy(upstream)
	must(t, err)
	t.Cleanup(proxy.Stop)
	return proxy
}

// NewProxy is [Proxy] outside a test. The caller stops it.
func NewProxy(upstream string) (*TCPProxy, error) {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, UniqueName(), "127.0.0.1:0", upstream)
	if err := proxy.Start(); err != nil {
		return nil, fmt.Errorf("start a proxy to %s: %w", upstream, err)
	}
	return &TCPProxy{proxy}, nil
}

// Reroute returns a URL or DSN of the upstream server, changed to go through the proxy.
func (p *TCPProxy) Reroute(address string) string {
	return strings.Replace(address, p.Upstream, p.Listen, 1)
}

// Stall makes the server seem to accept connections and never answer. resume ends that, and cuts the stalled connections.
func (p *TCPProxy) Stall() (resume func() error, err error) {
	const toxic = `{"name":"stall","type":"timeout","stream":"downstream","attributes":{"timeout":0}}`
	if _, err := p.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
		return nil, fmt.Errorf("stall the proxy: %w", err)
	}
	return func() error { return p.Toxics.RemoveToxic(context.Background(), "stall") }, nil
}

package testservers_test

import (
	"net/url"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestProxyCutsStallsAndComesBack(t *testing.T) {
	direct, _ := testservers.RabbitMQ(t)
	address, err := url.Parse(direct)
	must(t, err)
	proxy := testservers.Proxy(t, address.Host)
	dial := func() error {
		connection, err := amqp.Dial(proxy.Reroute(direct))
		if err != nil {
			return err
		}
		return connection.Close()
	}

	proxy.Stop()
	if dial() == nil {
		t.Fatal("connected through a stopped proxy")
	}
	must(t, proxy.Start())
	resume, err := proxy.Stall()
	must(t, err)
	if _, err := amqp.DialConfig(proxy.Reroute(direct), amqp.Config{Dial: amqp.DefaultDial(200 * time.Millisecond)}); err == nil {
		t.Fatal("connected through a stalled proxy")
	}
	must(t, resume())
	must(t, dial())
}

package rabbit_test

import (
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/shared/rabbit"
)

func TestAddressesWorkAsPeopleTypeThem(t *testing.T) {
	for _, urls := range []string{
		"amqp://shop:pass,word@127.0.0.1",
		"amqp://shop:p@ss@127.0.0.1/shop",
		"amqp://shop:a%2Fb@127.0.0.1:5672/ , AMQPS://shop:a%2Fb@127.0.0.1:5671/?cacertfile=/etc/ca.pem\r",
	} {
		if _, err := rabbit.ParseBroker(urls); err != nil {
			t.Errorf("%q: %v", urls, err)
		}
	}
}

func TestAFaultyAddressIsExplainedAndNotQuoted(t *testing.T) {
	for urls, want := range map[string]string{
		"shop:4711@127.0.0.1":                                "of the form",
		"amqp://shop:4711%zz@127.0.0.1":                      "percent-encoded",
		"amqp://shop:4711/x@127.0.0.1":                       "percent-encoded",
		"amqp://shop:4711#x@127.0.0.1":                       "percent-encoded",
		"amqp://127.0.0.1,amqp://shop:4711?x@127.0.0.1":      "address 2",
		"amqp://shop:4711@127.0.0.1,127.0.0.2":               "whole URL",
		"amqp://shop:4711@127.0.0.1/,":                       "whole URL",
		"amqp://shop:4711@127.0.0.1/?cacertfile=/etc/ca.pem": "amqps://",
	} {
		if _, err := rabbit.ParseBroker(urls); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "4711") {
			t.Errorf("%q: got %v, want %q and no password", urls, err, want)
		}
	}
}

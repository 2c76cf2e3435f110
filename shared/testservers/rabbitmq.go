package testservers

import (
	"context"
	"errors"
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// RabbitMQ returns the shared broker's URL and a unique name prefix.
// Queues and exchanges whose names start with it are deleted when the test ends.
func RabbitMQ(t testing.TB) (url, prefix string) {
	t.Helper()
	url, prefix, remove, err := NewRabbitMQPrefix(t.Context())
	must(t, err)
	cleanUp(t, remove)
	return url, prefix
}

// NewRabbitMQPrefix is [RabbitMQ] outside a test. remove deletes the prefix's queues and exchanges.
func NewRabbitMQPrefix(ctx context.Context) (url, prefix string, remove func() error, err error) {
	url, urlErr := lookup(AMQPVariable)
	api, apiErr := lookup(RabbitMQAPIVariable)
	if err := errors.Join(urlErr, apiErr); err != nil {
		return "", "", nil, err
	}
	if _, err := amqp.ParseURI(url); err != nil {
		// The parser's own error quotes the password.
		return "", "", nil, fmt.Errorf("%s is not an AMQP URL", AMQPVariable)
	}
	connection, err := amqp.Dial(url)
	if err != nil {
		return "", "", nil, fmt.Errorf("reach the broker in %s: %w", AMQPVariable, err)
	}
	prefix = UniqueName()
	remove = func() error { return Management(api).DeleteAll(context.WithoutCancel(ctx), prefix) }
	return url, prefix, remove, connection.Close()
}

// Queues lists the shared broker's queues whose names start with prefix. See [Management.Queues].
func Queues(t testing.TB, prefix string) []Queue {
	t.Helper()
	api, err := lookup(RabbitMQAPIVariable)
	must(t, err)
	queues, err := Management(api).Queues(context.WithoutCancel(t.Context()), prefix)
	must(t, err)
	return queues
}

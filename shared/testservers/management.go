package testservers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A queue that has not started within startPatience is broken, and is deleted as it is.
const (
	startPatience = 20 * time.Second
	startPause    = 100 * time.Millisecond
)

// Management is the address of a broker's management API: http://user:password@host:port.
type Management string

// Queue is a queue as the broker reports it. Consumers, Messages and Leader lag by a second or so:
// wait for them with [Eventually].
type Queue struct {
	Name      string         `json:"name"`
	Type      string         `json:"type"`
	Arguments QueueArguments `json:"arguments"`
	Consumers int            `json:"consumers"`
	Messages  int            `json:"messages"`
	// Leader is the node that leads a quorum queue, such as rabbitmq2@localhost.
	Leader string `json:"leader"`
}

// QueueArguments are the arguments that a queue was declared with. Those left out are zero.
type QueueArguments struct {
	QueueType            string `json:"x-queue-type"`
	MessageTTL           int64  `json:"x-message-ttl"` // milliseconds
	Expires              int64  `json:"x-expires"`     // milliseconds
	DeadLetterExchange   string `json:"x-dead-letter-exchange"`
	DeadLetterRoutingKey string `json:"x-dead-letter-routing-key"`
	DeadLetterStrategy   string `json:"x-dead-letter-strategy"`
	Overflow             string `json:"x-overflow"`
	DeliveryLimit        int64  `json:"x-delivery-limit"`
}

// Queues lists the queues whose names start with prefix, sorted by name.
func (m Management) Queues(ctx context.Context, prefix string) ([]Queue, error) {
	queues, err := m.list[Queue](ctx, "queues")
	queues = slices.DeleteFunc(queues, func(q Queue) bool { return !strings.HasPrefix(q.Name, prefix) })
	slices.SortFunc(queues, func(a, b Queue) int { return strings.Compare(a.Name, b.Name) })
	return queues, err
}

// DeleteAll deletes the queues and exchanges whose names start with prefix.
func (m Management) DeleteAll(ctx context.Context, prefix string) error {
	if prefix == "" {
		return errors.New("an empty prefix would delete everything on the broker")
	}
	var failures []error
	for _, kind := range []string{"queues", "exchanges"} {
		resources, err := m.list[resource](ctx, kind+"?disable_stats=true&columns=name,vhost")
		failures = append(failures, err)
		for _, r := range resources {
			if !strings.HasPrefix(r.Name, prefix) {
				continue
			}
			path := kind + "/" + url.PathEscape(r.Vhost) + "/" + url.PathEscape(r.Name)
			if kind == "queues" {
				m.awaitStart(ctx, path)
			}
			_, err := m.call(ctx, http.MethodDelete, path)
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// resource is a queue or an exchange.
type resource struct{ Name, Vhost string }

// awaitStart waits for a queue that is still being declared. If such a wait queue is deleted, RabbitMQ 3.10 stops
// all at-least-once dead-lettering until it is restarted. A purge succeeds only once the queue has a leader.
func (m Management) awaitStart(ctx context.Context, queuePath string) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for ctx.Err() == nil {
		if _, err := m.call(ctx, http.MethodDelete, queuePath+"/contents"); err == nil {
			return
		}
		time.Sleep(startPause)
	}
}

func (m Management) list[T any](ctx context.Context, path string) ([]T, error) {
	body, err := m.call(ctx, http.MethodGet, path)
	if err != nil {
		return nil, err
	}
	var items []T
	if err := json.Unmarshal(body, &items); err != nil {
		return nil, fmt.Errorf("RabbitMQ management API: read %s: %w", path, err)
	}
	return items, nil
}

func (m Management) call(ctx context.Context, method, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(string(m), "/")+"/api/"+path, nil)
	if err != nil {
		// The parser's own error quotes the password.
		return nil, errors.New("the RabbitMQ management API's address is not a URL")
	}
	// An idle connection's goroutines would look like a leak to the test.
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("RabbitMQ management API: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	alreadyGone := method == http.MethodDelete && response.StatusCode == http.StatusNotFound
	if response.StatusCode >= http.StatusMultipleChoices && !alreadyGone {
		return nil, fmt.Errorf("RabbitMQ management API: %s %s: %s: %s", method, path, response.Status, body)
	}
	return body, err
}

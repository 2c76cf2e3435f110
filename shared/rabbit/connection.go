// Package rabbit is ordertimeout's use of RabbitMQ: names, queues, messages,
// and connections that never block their caller for good.
package rabbit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// dialTimeout outlasts the 3 s for which RabbitMQ is silent before it drops a wrong password.
	dialTimeout = 4500 * time.Millisecond
	heartbeat   = 4 * time.Second
	// answerTimeout bounds a declaration or a confirm, and allows for an election in a cluster.
	answerTimeout = 8 * time.Second
)

// Broker is one or more addresses of a RabbitMQ cluster.
type Broker struct {
	urls []string
	next atomic.Uint32
}

// A comma separates addresses only before a scheme, as a password may hold one.
var nextAddress = regexp.MustCompile(`(?i),\s*(amqps?://)`)

// An @ past the host means that a password has a bare /, ? or #. Its first part would be dialled, and logged, as the port.
var strayAt = regexp.MustCompile(`://.*[/?#].*@`)

// ParseBroker reads AMQP URLs separated by commas. Its error never quotes them.
func ParseBroker(urls string) (*Broker, error) {
	broker := new(Broker)
	for i, url := range strings.Split(nextAddress.ReplaceAllString(urls, "\n$1"), "\n") {
		url = strings.TrimSpace(url)
		if err := checkAddress(url); err != nil {
			return nil, fmt.Errorf("address %d %w", i+1, err)
		}
		broker.urls = append(broker.urls, url)
	}
	return broker, nil
}

func checkAddress(url string) error {
	uri, err := amqp.ParseURI(url)
	switch {
	case err != nil || strayAt.MatchString(url):
		return errors.New("is not of the form amqp://user:password@host:5672/vhost, with special characters percent-encoded")
	case strings.Contains(uri.Host, ",") || strings.HasSuffix(url, ","):
		return errors.New("has a comma that no amqp:// or amqps:// follows; give each address as a whole URL")
	case uri.Scheme != "amqps" && uri.CACertFile+uri.CertFile != "":
		return errors.New("names a certificate but would not use TLS; begin it with amqps://")
	}
	return nil
}

// Session is a connection with one channel.
type Session struct {
	*amqp.Channel
	Connection *amqp.Connection
	socket     net.Conn
}

// Connect opens a session on the first address that answers. It begins with the
// last that did, unless that has since lost a connection: a node that has gone
// silent would cost another dialTimeout.
func (b *Broker) Connect(ctx context.Context, name string) (*Session, error) {
	var failures []error
	first := int(b.next.Load())
	for i := range b.urls {
		index := (first + i) % len(b.urls)
		session, err := connect(ctx, b.urls[index], name)
		if err == nil {
			b.next.Store(uint32(index))
			closed := session.Connection.NotifyClose(make(chan *amqp.Error, 1))
			go func() {
				if <-closed != nil {
					b.next.CompareAndSwap(uint32(index), uint32((index+1)%len(b.urls)))
				}
			}()
			return session, nil
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("connect to RabbitMQ: %w", errors.Join(failures...))
}

func connect(ctx context.Context, url, name string) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	session := new(Session)
	spare := func() bool { return true }
	config := amqp.Config{Heartbeat: heartbeat, Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName("ordertimeout " + name)
	config.Dial = func(network, address string) (_ net.Conn, err error) {
		if session.socket, err = new(net.Dialer).DialContext(ctx, network, address); err == nil {
			spare = context.AfterFunc(ctx, session.Drop)
		}
		return session.socket, err
	}
	var err error
	if session.Connection, err = amqp.DialConfig(url, config); err == nil {
		session.Channel, err = session.Connection.Channel()
	}
	if err != nil && ctx.Err() != nil || err == nil && !spare() {
		// The library reports a silent peer as wrong credentials.
		return nil, fmt.Errorf("no answer: %w", ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	return session, nil
}

// Drop cuts the socket, which is the only way to end a call that the broker does not answer.
func (s *Session) Drop() { _ = s.socket.Close() }

// Close says goodbye, so that the acks sent before it count, and does not wait long for the reply.
func (s *Session) Close() {
	_ = s.Within(context.Background(), time.Second, s.Connection.Close)
	s.Drop()
}

// Within runs calls, and drops the session if they outlast timeout or ctx.
func (s *Session) Within(ctx context.Context, timeout time.Duration, calls func() error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.Drop)()
	return calls()
}

// IsRefusal reports that the broker answered and will not have our
// credentials, virtual host or queue arguments. Trying again does not help.
func IsRefusal(err error) bool {
	var refusal *amqp.Error
	if !errors.As(err, &refusal) {
		return false
	}
	return refusal.Code == amqp.PreconditionFailed || refusal.Code == amqp.NotAllowed || refusal.Code == amqp.AccessRefused
}

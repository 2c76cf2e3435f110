package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/closer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/trigger"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

type (
	// Trigger is a way of keeping alarms. The package redistrigger makes one; it cannot be implemented elsewhere.
	Trigger = trigger.Sealed
	// Report is what one transaction of the closer did.
	Report = closer.Report
	// ClosedOrder is an order in a Report.
	ClosedOrder = closer.ClosedOrder
	// Event is something that the shop may want to act on.
	Event = outbox.Event
	// EventType is the kind of an Event.
	EventType = outbox.Type
)

// The kinds of event.
const (
	EventClosed          = outbox.Closed
	EventReminder        = outbox.Reminder
	EventRefundDue       = outbox.RefundDue
	EventPaymentFound    = outbox.PaymentFound
	EventParked          = outbox.Parked
	EventMismatch        = outbox.Mismatch
	EventRefundWithdrawn = outbox.RefundWithdrawn
)

// SweepOff, as Config.SweepInterval, turns the sweeper off. It is for tests of a trigger.
const SweepOff time.Duration = -1

// minRetention outlasts the three days for which gateways repeat a callback.
const minRetention = 4 * 24 * time.Hour

// Config sets up a Consumer. Only Shop is required; zero means the default.
// Give every replica of a scope the same.
type Config struct {
	// Shop closes the orders: a bound recipe, or the shop's own code.
	Shop shop.Shop
	// Scope is the order table that this consumer serves. The default is the recipe's.
	Scope string
	// TakeOverFrom, if set, limits the consumer to the orders that fall due from this moment on.
	// Earlier ones are left to the cron job or queue that it replaces, unless they are cancelled.
	TakeOverFrom time.Time
	// Group is for a process that serves several scopes. A single consumer needs none.
	Group *Group

	// AMQPURL makes RabbitMQ the trigger. Separate the addresses of a cluster with commas.
	AMQPURL string
	// Trigger is used in its place. With neither, the trigger is the look-ahead scan.
	Trigger Trigger
	// Prefix starts the names of queues and Redis keys. The default is "ordertimeout".
	Prefix string
	// SweepInterval is how often lost alarms are looked for. The default is 3 s.
	SweepInterval time.Duration

	// MaxAttempts is how often an order's close may fail before it is parked. The default is 6.
	MaxAttempts int
	// RetryDelay is the wait after a first failure or unclear answer from the
	// gateway. It doubles each time, up to a minute. The default is 1 s.
	RetryDelay time.Duration
	// Retention is how long finished timers are kept. The default is 30 days.
	Retention time.Duration

	Gateway GatewayConfig
	Cancel  CancelConfig
	Events  EventsConfig

	// OnReport is called after each commit that closed or failed an order. It must be quick.
	OnReport func(Report)
	// Logger is slog.Default() unless set.
	Logger *slog.Logger
}

// GatewayConfig has each order's trade closed at the payment gateway before the order is.
type GatewayConfig struct {
	// Gateway is nil for none. A recipe that is not about payment never calls it.
	Gateway shop.Gateway
	// Timeout bounds one call. The default is 5 s.
	Timeout time.Duration
	// Concurrency bounds the calls of this consumer. The default is 32.
	Concurrency int
	// Patience is how long an order may go without a clear answer before it is parked,
	// or stay pending before a person is told. The default is an hour.
	Patience time.Duration
}

// EventsConfig says where events go. Each is delivered at least once, in no
// particular order. If no replica of the scope has a receiver, none is written.
type EventsConfig struct {
	// Handler gets every event, up to 16 at a time and with 10 s for each. After
	// an error it gets that event again. A webhook.Client's Deliver is one.
	Handler func(context.Context, Event) error
	// Exchange lists the kinds to publish to the events exchange. It needs AMQPURL.
	Exchange []EventType
}

// withDefaults returns a checked copy.
func (c Config) withDefaults() (Config, error) {
	if c.Shop == nil {
		return c, &FieldError{Field: "Shop", Err: errors.New("it is nil; give a bound recipe or your own shop.Shop")}
	}
	if scoped, has := c.Shop.(interface{ Scope() string }); has && scoped.Scope() != "" {
		c.Scope = cmp.Or(c.Scope, scoped.Scope())
		if c.Scope != scoped.Scope() {
			return c, &FieldError{Field: "Scope", Err: fmt.Errorf("it is %q, but the recipe serves %q", c.Scope, scoped.Scope())}
		}
	}
	if recipe := sqlshop.Of(c.Shop); recipe != nil && recipe.Action() != "" {
		// Its orders are paid, so the gateway would hold every one of them.
		c.Gateway.Gateway = nil
	}
	c.AMQPURL = strings.TrimSpace(c.AMQPURL)
	c.SweepInterval = cmp.Or(c.SweepInterval, 3*time.Second)
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 6)
	c.RetryDelay = cmp.Or(c.RetryDelay, time.Second)
	c.Retention = cmp.Or(c.Retention, 30*24*time.Hour)
	c.Gateway.Timeout = cmp.Or(c.Gateway.Timeout, 5*time.Second)
	c.Gateway.Concurrency = cmp.Or(c.Gateway.Concurrency, 32)
	c.Gateway.Patience = cmp.Or(c.Gateway.Patience, time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.OnReport == nil {
		c.OnReport = func(Report) {}
	}
	if c.SweepInterval != SweepOff {
		if err := within("SweepInterval", c.SweepInterval, 10*time.Millisecond, 24*time.Hour); err != nil {
			return c, err
		}
	}
	return c, cmp.Or(
		timers.CheckScope(c.Scope),
		within("MaxAttempts", c.MaxAttempts, 1, 1000),
		within("RetryDelay", c.RetryDelay, time.Millisecond, time.Hour),
		within("Retention", c.Retention, minRetention, 100*timers.MaxDelay),
		within("Gateway.Timeout", c.Gateway.Timeout, time.Millisecond, 5*time.Minute),
		within("Gateway.Concurrency", c.Gateway.Concurrency, 1, 10_000),
		within("Gateway.Patience", c.Gateway.Patience, time.Millisecond, 30*24*time.Hour),
		c.checkExchange(),
	)
}

// FieldError is a field of a Config that is wrong.
type FieldError struct {
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

func within[T int | time.Duration](field string, value, least, most T) error {
	if value < least || value > most {
		return &FieldError{Field: field, Err: fmt.Errorf("it is %v and must be from %v to %v", value, least, most)}
	}
	return nil
}

func (c Config) checkExchange() error {
	for _, kind := range c.Events.Exchange {
		if !slices.Contains(outbox.Types, kind) {
			return &FieldError{Field: "Events.Exchange", Err: fmt.Errorf("%q is not one of %v", kind, outbox.Types)}
		}
		if c.AMQPURL == "" {
			return &FieldError{Field: "Events.Exchange", Err: errors.New("it needs the URL of a broker")}
		}
	}
	return nil
}

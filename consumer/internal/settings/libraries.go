package settings

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/secret"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/consumer/redistrigger"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/consumer/webhook"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// LoadRecipe reads the recipe.
func (s *Settings) LoadRecipe() (*recipe.Recipe, error) {
	if s.Recipe == "" {
		return nil, &Error{Variable: "RECIPE", Err: errors.New("it is not set; give the path of the TOML file that says how this shop closes an order")}
	}
	file, err := s.RecipeFile()
	if err != nil {
		return nil, err
	}
	loaded, err := recipe.Load(file)
	if err != nil {
		return nil, &Error{Variable: "RECIPE", Err: err}
	}
	return loaded, nil
}

// ServedScope is the recipe's scope, or SCOPE where there is no recipe or it names none.
func (s *Settings) ServedScope() (string, error) {
	if err := timers.CheckScope(string(s.Scope)); err != nil {
		return "", &Error{Variable: "SCOPE", Err: err}
	}
	if s.Recipe == "" {
		return string(s.Scope), nil
	}
	loaded, err := s.LoadRecipe()
	if err != nil {
		return "", err
	}
	scope := cmp.Or(strings.TrimSpace(loaded.Order.Scope), string(s.Scope))
	if (s.Scope != "" || s.scopeChosen) && scope != string(s.Scope) {
		return "", &Error{Variable: "SCOPE", Err: fmt.Errorf("it is %q, but the recipe serves %q", s.Scope, scope)}
	}
	return scope, nil
}

// NewProducer returns the producer for the timers that the binary schedules.
func (s *Settings) NewProducer(db *gorm.DB, scope string, log *slog.Logger) (*producer.Producer, error) {
	defaults, err := s.TimerDefaults()
	if err != nil {
		return nil, err
	}
	config := producer.Config{Timeout: defaults.Timeout, RemindBefore: defaults.RemindBefore, Scope: scope, Prefix: string(s.Prefix), Logger: log}
	if _, err := rabbit.NewNames(config.Prefix, scope); err != nil {
		return nil, &Error{Variable: "PREFIX", Err: err}
	}
	// A producer with a broker would declare wait queues for its scope. In a folder the consumers set the alarms, in the shared ones.
	if s.RedisURL == "" && s.AmqpURL != "" && !s.InFolder() {
		config.AMQPURL = string(s.AmqpURL)
		if _, err := rabbit.ParseBroker(config.AMQPURL); err != nil {
			return nil, &Error{Variable: "AMQP_URL", Err: err}
		}
	}
	return producer.New(db, config)
}

// variables names the setting behind each field of consumer.Config.
var variables = map[string]string{
	"AMQPURL": "AMQP_URL", "Trigger": "REDIS_URL", "Prefix": "PREFIX", "Scope": "SCOPE", "SweepInterval": "SWEEP_INTERVAL", "MaxAttempts": "MAX_ATTEMPTS",
	"RetryDelay": "RETRY_DELAY", "Retention": "RETENTION", "Events.Exchange": "AMQP_EVENTS", "Gateway.Timeout": "GATEWAY_TIMEOUT",
	"Gateway.Concurrency": "GATEWAY_CONCURRENCY", "Gateway.Patience": "GATEWAY_PATIENCE",
	"Cancel.Secret": "WEBHOOK_SECRET", "Cancel.Timeout": "CLOSE_URL_TIMEOUT", "Cancel.Concurrency": "CLOSE_URL_CONCURRENCY", "Shop": "RECIPE",
}

// NewConsumer returns the consumer that the settings describe. report may be nil.
func (s *Settings) NewConsumer(db *gorm.DB, closing shop.Shop, report func(consumer.Report), log *slog.Logger) (*consumer.Consumer, error) {
	return s.NewConsumerIn(nil, db, closing, report, log)
}

// NewConsumerIn is NewConsumer for one of several scopes.
func (s *Settings) NewConsumerIn(group *consumer.Group, db *gorm.DB, closing shop.Shop, report func(consumer.Report), log *slog.Logger) (*consumer.Consumer, error) {
	config := consumer.Config{
		Shop: closing, Scope: string(s.Scope), AMQPURL: string(s.AmqpURL), Prefix: string(s.Prefix), SweepInterval: s.SweepInterval.Value,
		MaxAttempts: int(s.MaxAttempts), RetryDelay: s.RetryDelay.Value, Retention: s.Retention.Value, OnReport: report, Logger: log,
		Gateway: consumer.GatewayConfig{Timeout: s.GatewayTimeout.Value, Concurrency: int(s.GatewayConcurrency), Patience: s.GatewayPatience.Value},
		Cancel:  consumer.CancelConfig{Secret: string(s.WebhookSecret), Timeout: s.CloseURLTimeout.Value, Concurrency: int(s.CloseURLConcurrency)},
		Events:  consumer.EventsConfig{Exchange: s.exchangeEvents()},

		TakeOverFrom: s.TakeOverFrom.Value,
		Group:        group,
	}
	if s.SweepInterval.Given && s.SweepInterval.Value == 0 {
		config.SweepInterval = consumer.SweepOff
	}
	if err := cmp.Or(s.checkSecrets(), s.addRedis(&config), s.addWebhooks(&config)); err != nil {
		return nil, err
	}
	made, err := consumer.New(db, config)
	return made, Named(err)
}

// Named returns an error about a field of consumer.Config as one about its variable, and any other as it is.
func Named(err error) error {
	if field, is := errors.AsType[*consumer.FieldError](err); is {
		return &Error{Variable: variables[field.Field], Err: field.Err}
	}
	return err
}

// checkSecrets refuses a token or a signing key that is easy to guess.
func (s *Settings) checkSecrets() error {
	if err := secret.CheckToken(string(s.APIToken)); err != nil && s.APIToken != "" {
		return &Error{Variable: "API_TOKEN", Err: err}
	}
	if err := secret.CheckWebhookSecret(string(s.WebhookSecret)); err != nil && s.WebhookSecret != "" {
		return &Error{Variable: "WEBHOOK_SECRET", Err: err}
	}
	return nil
}

func (s *Settings) exchangeEvents() []consumer.EventType {
	var kinds []consumer.EventType
	for name := range strings.FieldsFuncSeq(strings.ToLower(string(s.AmqpEvents)), func(r rune) bool { return r == ',' || r == ' ' }) {
		if name == "all" {
			return outbox.Types
		}
		kinds = append(kinds, consumer.EventType("order."+strings.TrimPrefix(name, "order.")))
	}
	return kinds
}

func (s *Settings) addRedis(config *consumer.Config) (err error) {
	switch {
	case s.RedisURL == "":
		return nil
	case s.AmqpURL != "" && s.AmqpEvents == "":
		return &Error{Variable: "REDIS_URL", Err: errors.New(prefix + "_AMQP_URL is set too; leave only the one that is to be the trigger")}
	}
	if config.Trigger, err = redistrigger.New(redistrigger.Config{URL: string(s.RedisURL), KeyExpiry: bool(s.RedisKeyExpiry)}); err != nil {
		return &Error{Variable: "REDIS_URL", Err: err}
	}
	return nil
}

func (s *Settings) newWebhook(variable string, url Text) (*webhook.Client, error) {
	made, err := webhook.New(string(url), string(s.WebhookSecret))
	switch {
	case errors.Is(err, webhook.ErrSecret):
		return nil, &Error{Variable: "WEBHOOK_SECRET", Err: err}
	case err != nil:
		return nil, &Error{Variable: variable, Err: err}
	}
	return made, nil
}

// NewGateway returns the gateway that the settings describe, or nil if there is none.
func (s *Settings) NewGateway() (shop.Gateway, error) {
	if s.GatewayURL == "" {
		return s.joinGateways(nil)
	}
	hook, err := s.newWebhook("GATEWAY_URL", s.GatewayURL)
	if err != nil {
		return nil, err
	}
	return s.joinGateways(hook)
}

func (s *Settings) addWebhooks(config *consumer.Config) (err error) {
	if config.Gateway.Gateway, err = s.NewGateway(); err != nil {
		return err
	}
	if s.WebhookURL != "" {
		receiver, err := s.newWebhook("WEBHOOK_URL", s.WebhookURL)
		if err != nil {
			return err
		}
		if s.WebhookSecret == "" {
			return &Error{Variable: "WEBHOOK_SECRET", Err: fmt.Errorf("events are always signed, and %w", webhook.ErrSecret)}
		}
		config.Events.Handler = receiver.Deliver
	}
	return nil
}

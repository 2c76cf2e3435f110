package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
)

func (s *shop) prepareUsual(context.Context) error {
	return s.lab.withChannel(func(channel *amqp.Channel) error { return declareClassic(channel, s.closeQueue(), amqp.Table{}) })
}

func (s *shop) enqueueUsual(ctx context.Context) (string, error) {
	return "", s.publishBacklog(ctx, "%s")
}

func (s *shop) startUsual(ctx context.Context, t tuning) error {
	consumers := 1 + s.shape.extraConsumers
	for range consumers {
		each := tuning{Workers: max(1, t.Workers/consumers)}
		if err := s.spawnRole(ctx, role{Name: "usual", Tuning: each, Shape: s.shape.name, GatewayURL: s.gatewayURL()}); err != nil {
			return err
		}
	}
	return nil
}

// usualScheduler publishes to a classic queue whose TTL dead-letters into the close queue, and waits for the confirm.
func (s *shop) usualScheduler(ctx context.Context, timeout time.Duration) (scheduler, error) {
	channel, err := s.lab.broker.Channel()
	if err != nil {
		return nil, err
	}
	s.cleanup.add(channel.Close)
	wait := s.name + ".wait"
	expiry := amqp.Table{amqp.QueueMessageTTLArg: timeout.Milliseconds(), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": s.closeQueue()}
	return func(_ *gorm.DB, key string, _ time.Duration) error {
		return publishConfirmed(ctx, channel, wait, 1, func(int) string { return key })
	}, errors.Join(declareClassic(channel, wait, expiry), channel.Confirm(false))
}

// consumeOneByOne is the usual design's consumer: a message, a transaction and an ack for each order.
func consumeOneByOne(ctx context.Context, r role) error {
	const prefetchAWorker = 8
	work := shapeNamed(r.Shape)
	prefix := os.Getenv("ORDERTIMEOUT_PREFIX")
	db, err := usual.Open(os.Getenv("ORDERTIMEOUT_MYSQL_DSN"))
	if err != nil {
		return err
	}
	connection, err := amqp.Dial(os.Getenv("ORDERTIMEOUT_AMQP_URL"))
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	if err := channel.Qos(prefetchAWorker*r.Tuning.Workers, 0, false); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	deliveries, err := channel.ConsumeWithContext(ctx, prefix+".close", "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for range r.Tuning.Workers {
		group.Go(func() error {
			for delivery := range deliveries {
				key := string(delivery.Body)
				if r.GatewayURL != "" {
					if err := closeTrade(r.GatewayURL, key); err != nil {
						return err
					}
				}
				closed, err := work.closeAsUsual(ctx, db, key)
				if closed && work.events {
					// No outbox and no confirm: the cheapest way, though a crash here loses the event.
					event := persistent(fmt.Sprintf(`{"type":"order.closed","key":%q}`, delivery.Body))
					err = channel.PublishWithContext(ctx, prefix+".events", "order.closed", false, false, event)
				}
				if err == nil {
					err = delivery.Ack(false)
				}
				if err != nil {
					return err
				}
			}
			return errors.New("the broker ended the subscription")
		})
	}
	return group.Wait()
}

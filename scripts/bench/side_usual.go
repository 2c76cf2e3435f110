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
	r := role{Name: "usual", Tuning: tuning{Workers: max(1, t.Workers/consumers)}, Shape: s.shape.name, GatewayURL: s.gatewayURL()}
	if s.shape.closeURL {
		r.CloseURL = s.serve(s.cancelOrder)
	}
	for range consumers {
		if err := s.spawnRole(ctx, r); err != nil {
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

// closeOrder is the usual design's work for one message. Only the sample shop's transaction reports whether it closed the order.
func (r role) closeOrder(ctx context.Context, db *gorm.DB, t trait, key string) (closed bool, err error) {
	if r.GatewayURL != "" {
		if err := postKey(r.GatewayURL, key); err != nil {
			return false, err
		}
	}
	switch {
	case r.CloseURL != "":
		return false, postKey(r.CloseURL, key)
	case t.close != nil:
		return false, usual.Retry(func() error {
			return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return t.close(tx, key) })
		})
	}
	return usual.Close(ctx, db, key, t.statement)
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
				closed, err := r.closeOrder(ctx, db, work.traitOrNone(), string(delivery.Body))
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

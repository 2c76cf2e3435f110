package main

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func (s *shop) closeQueue() string { return s.name + ".close" }

// events names both the exchange of events and the queue that collects them.
func (s *shop) events() string { return s.name + ".events" }

func (l *lab) withChannel(use func(*amqp.Channel) error) error {
	channel, err := l.broker.Channel()
	if err != nil {
		return err
	}
	return errors.Join(use(channel), channel.Close())
}

// depth counts the messages in a queue that no consumer has taken.
func (l *lab) depth(queue string) (messages int, err error) {
	err = l.withChannel(func(channel *amqp.Channel) error {
		found, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		messages = found.Messages
		return err
	})
	return messages, err
}

func declareClassic(channel *amqp.Channel, queue string, arguments amqp.Table) error {
	arguments[amqp.QueueTypeArg] = amqp.QueueTypeClassic
	_, err := channel.QueueDeclare(queue, true, false, false, false, arguments)
	return err
}

func persistent(body string) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
}

// publishConfirmed publishes the bodies for 0 to n-1 and waits until the broker has confirmed them all.
func publishConfirmed(ctx context.Context, channel *amqp.Channel, queue string, n int, body func(i int) string) (err error) {
	confirms := make([]*amqp.DeferredConfirmation, n)
	for i := range confirms {
		if confirms[i], err = channel.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false, persistent(body(i))); err != nil {
			return err
		}
	}
	for _, confirm := range confirms {
		if acked, err := confirm.WaitContext(ctx); !acked {
			return errors.Join(fmt.Errorf("a message for %s was not confirmed", queue), err)
		}
	}
	return nil
}

// publishBacklog puts a message for each order into the close queue, as if all had expired.
func (s *shop) publishBacklog(ctx context.Context, format string) error {
	return s.lab.withChannel(func(channel *amqp.Channel) error {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		return publishConfirmed(ctx, channel, s.closeQueue(), s.orders, func(i int) string { return fmt.Sprintf(format, s.backlogKey(i)) })
	})
}

// collectEvents binds a durable queue to the events, so that each one costs the broker what it would in a real shop.
func (s *shop) collectEvents() error {
	return s.lab.withChannel(func(channel *amqp.Channel) error {
		return errors.Join(
			channel.ExchangeDeclare(s.events(), amqp.ExchangeTopic, true, false, false, false, nil),
			declareClassic(channel, s.events(), amqp.Table{}),
			channel.QueueBind(s.events(), "#", s.events(), false, nil))
	})
}

func (s *shop) deleteQueues() error {
	return testservers.Management(s.lab.servers.RabbitMQAPI).DeleteAll(context.Background(), s.name)
}

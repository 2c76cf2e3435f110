package trigger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/closer"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// missWaits are the waits between looks at a key that has no timer. After the last, its
// checkout is taken to have rolled back. If it does commit later, the sweeper closes the order.
var missWaits = []time.Duration{time.Second, time.Second, time.Second, 5 * time.Second, 5 * time.Second, 30 * time.Second}

// intake hands the messages of one connection to the closer.
type intake struct {
	*Queue
	env  Env
	acks *acker
	// submitted counts the keys that the closer has.
	submitted  sync.WaitGroup
	unreadable chan unreadable
}

type unreadable struct {
	amqp.Delivery
	cause error
}

func newIntake(q *Queue, env Env, session *rabbit.Session) *intake {
	return &intake{Queue: q, env: env, acks: startAcker(session), unreadable: make(chan unreadable, prefetch)}
}

func (in *intake) receive(ctx context.Context, deliveries <-chan amqp.Delivery) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case delivery, open := <-deliveries:
			if !open {
				return errors.New("RabbitMQ stopped delivering")
			}
			if in.neighbours.take(delivery) {
				in.acks.ack(delivery.DeliveryTag)
				continue
			}
			message, err := rabbit.Decode(delivery.Body)
			if err != nil {
				in.unreadable <- unreadable{delivery, err}
				continue
			}
			if err := in.submit(ctx, delivery.DeliveryTag, message); err != nil {
				return err
			}
		}
	}
}

// submit acks the message once each of its keys is dealt with or has a new alarm that the broker has confirmed.
func (in *intake) submit(ctx context.Context, tag uint64, message rabbit.Message) error {
	var open atomic.Int32
	open.Store(int32(len(message.Keys)))
	settle := func() {
		if open.Add(-1) == 0 {
			in.acks.ack(tag)
		}
	}
	done := func(key string, result closer.Result) {
		defer in.submitted.Done()
		next := rabbit.Request{Key: key, In: result.Again, Confirmed: settle}
		if result.Missing && int(message.Misses) < len(missWaits) {
			next.In = missWaits[message.Misses] + 2*rabbit.Lead
			next.Misses = message.Misses + 1
		}
		switch {
		case result.HandedBack:
			// The message stays unacked, to be delivered again.
		case next.In == 0:
			settle()
		case !in.publisher.Offer(next):
			// The publisher is full, so the order is left to the sweeper.
			settle()
		}
	}
	alarms := make([]timers.Alarm, len(message.Keys))
	for i, key := range message.Keys {
		alarms[i].Key = key
	}
	in.submitted.Add(len(alarms))
	err := in.env.Closer.Submit(ctx, &closer.Request{Trigger: in.Name(), Done: done, AwaitCommit: message.Misses == 0}, alarms)
	if err != nil {
		in.submitted.Add(-len(alarms))
	}
	return err
}

// parkUnreadable moves messages that are not ours to the parked queue, whole and with the cause.
func (in *intake) parkUnreadable(ctx context.Context) {
	declare := func(ctx context.Context, s *rabbit.Session) error { return in.names.Declare(ctx, s) }
	sender := &rabbit.Sender{Broker: in.broker, Name: "parking", Declare: declare}
	defer sender.Close()
	health := background.NewHealth("parking messages", in.env.Log)
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-in.unreadable:
			// The old headers stay behind: 3.x would honour a republished x-death.
			parked := []rabbit.Outgoing{{
				RoutingKey:  in.names.Parked(),
				MessageId:   rand.Text(),
				ContentType: message.ContentType,
				Timestamp:   time.Now(),
				Body:        message.Body,
				Headers:     amqp.Table{rabbit.CauseHeader: fmt.Sprintf("%.500s", message.cause)},
			}}
			for ctx.Err() == nil {
				err := sender.Send(ctx, parked)[0]
				health.Report(err)
				if err == nil {
					in.env.Log.Warn("parked a message that cannot be read", "queue", in.names.Parked(), "error", message.cause)
					in.acks.ack(message.DeliveryTag)
					break
				}
				sender.Close()
				background.Sleep(ctx, background.RetryPause)
			}
		}
	}
}

package relay

import (
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
)

// exchange publishes events on one connection, which the queues take turns to use.
type exchange struct {
	name   string
	sender *rabbit.Sender
	turn   *semaphore.Weighted
}

// ToExchange is a receiver that publishes to the events exchange. An event that
// no queue is bound for is not delivered: it is kept until one is.
func ToExchange(broker *rabbit.Broker, names rabbit.Names, types []outbox.Type) Receiver {
	e := &exchange{
		name:   names.Events(),
		sender: &rabbit.Sender{Broker: broker, Name: "events", Declare: names.DeclareEvents},
		turn:   semaphore.NewWeighted(1),
	}
	return Receiver{Name: "exchange", Types: types, Deliver: e.deliver, Close: e.sender.Close}
}

func (e *exchange) deliver(ctx context.Context, events []outbox.Event, _ outbox.Stage) []error {
	messages := make([]rabbit.Outgoing, len(events))
	for i, event := range events {
		body, err := json.Marshal(event)
		if err != nil {
			return slices.Repeat([]error{err}, len(events))
		}
		messages[i] = rabbit.Outgoing{
			Exchange:    e.name,
			RoutingKey:  string(event.Type),
			ContentType: "application/json",
			MessageId:   event.ID,
			Type:        string(event.Type),
			Timestamp:   event.Timestamp,
			Body:        body,
		}
	}
	if e.turn.Acquire(ctx, 1) != nil {
		return slices.Repeat([]error{errNotTried}, len(events))
	}
	defer e.turn.Release(1)
	return e.sender.Send(ctx, messages)
}

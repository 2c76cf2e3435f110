// Package relay writes the consumer's events and delivers them, at least once.
package relay

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync/atomic"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

// Receiver is a place to which events go. Each has its own copies, so one that is down holds up no other.
type Receiver struct {
	Name  string
	Types []outbox.Type
	// Deliver returns an error, or nil, for each event. It starts on no more of them once ctx has ended.
	// It is called for several queues at once.
	Deliver func(ctx context.Context, events []outbox.Event, stage outbox.Stage) []error
	// Close, if set, is called after the last delivery.
	Close func()
}

// Writer addresses events to the receivers that want them.
type Writer struct {
	Scope     string
	Shop      shop.Shop
	Receivers []Receiver
	Log       *slog.Logger

	// all has the receivers of every replica. It is nil until they are known.
	all atomic.Pointer[audience]
}

// Write stores events, with what the shop says of their orders, in tx.
func (w *Writer) Write(ctx context.Context, tx *gorm.DB, events []outbox.Event) error {
	if len(events) == 0 {
		return nil
	}
	orders, err := w.describe(ctx, tx, events)
	if dbconn.IsOutage(err) || dbconn.IsContention(err) {
		return err
	} else if err != nil {
		w.Log.Warn("events go out without their orders' columns", "error", err)
	}
	var rows []outbox.Row
	receiversOf := w.audience()
	for _, event := range events {
		if order := orders[event.Key]; json.Valid(order) {
			event.Order = order
		}
		event.Action = w.action()
		for _, receiver := range receiversOf[event.Type] {
			rows = append(rows, outbox.Row{Receiver: receiver, Event: event})
		}
	}
	return outbox.Store{Conn: dbconn.Of(tx), Scope: w.Scope}.Add(ctx, rows...)
}

// action is what a recipe that is not about payment does to its orders.
func (w *Writer) action() string {
	if named, hasAction := w.Shop.(interface{ Action() string }); hasAction {
		return named.Action()
	}
	return ""
}

func (w *Writer) describe(ctx context.Context, tx *gorm.DB, events []outbox.Event) (orders map[string]json.RawMessage, err error) {
	describer, describes := w.Shop.(shop.Describer)
	if !describes {
		return nil, nil
	}
	keys := make([]string, len(events))
	for i, event := range events {
		keys[i] = event.Key
	}
	err = background.Guard(w.Log, func() (err error) {
		orders, err = describer.Describe(ctx, tx, keys)
		return err
	})
	return orders, err
}

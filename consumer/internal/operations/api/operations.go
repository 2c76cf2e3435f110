package api

import (
	"context"
	"net/http"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

// Pause is whether closing is paused.
type Pause struct {
	Paused bool `json:"paused"`
}

// Retried is how many parked orders were sent back to the closer.
type Retried struct {
	Retried int `json:"retried"`
}

// Depths lists the queues that exist.
type Depths struct {
	Queues []operator.Depth `json:"queues"`
}

type limitInput struct {
	Limit int `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func noInput[Out any](call func(context.Context) (Out, error)) func(context.Context, *struct{}) (Out, error) {
	return func(ctx context.Context, _ *struct{}) (Out, error) { return call(ctx) }
}

func (r routes) addOperations() {
	r.add(http.MethodGet, "/v1/status", "status", "Count what is waiting, overdue and stuck", noInput(r.covered.Status))
	r.add(http.MethodGet, "/v1/scopes", "scopes", "List the scopes that are served", noInput(r.listScopes))
	r.add(http.MethodGet, "/v1/activity", "activity", "Chart the last ten minutes' closes, on all replicas", noInput(r.Operator.Activity))
	r.add(http.MethodGet, "/v1/upcoming", "upcoming", "Chart what falls due in the next hour", noInput(r.Operator.Upcoming))
	r.add(http.MethodPost, "/v1/pause", "pause", "Stop closing on all replicas", r.setPaused(true))
	r.add(http.MethodPost, "/v1/resume", "resume", "Close orders again", r.setPaused(false))
	r.add(http.MethodPost, "/v1/retry-parked", "retry-parked", "Retry every parked order but those born overdue", retrying(r.Operator.RetryAll))
	r.add(http.MethodPost, "/v1/retry-born-overdue", "retry-born-overdue", "Close every order that is parked because its timer was born overdue",
		retrying(r.Operator.RetryBornOverdue))
}

func retrying(call func(context.Context) (int, error)) func(context.Context, *struct{}) (Retried, error) {
	return func(ctx context.Context, _ *struct{}) (Retried, error) {
		retried, err := call(ctx)
		return Retried{Retried: retried}, err
	}
}

func (r routes) setPaused(paused bool) func(context.Context, *struct{}) (Pause, error) {
	return func(ctx context.Context, _ *struct{}) (Pause, error) {
		return Pause{Paused: paused}, r.covered.SetPaused(ctx, paused)
	}
}

func (r routes) addQueues() {
	r.add(http.MethodGet, "/v1/queues", "queues", "Read the depths of the queues", func(ctx context.Context, _ *struct{}) (Depths, error) {
		depths, err := r.Queues.Depths(ctx)
		return Depths{Queues: depths}, err
	})
	r.add(http.MethodGet, "/v1/messages", "messages", "Read parked messages and leave them parked",
		func(ctx context.Context, in *limitInput) (operator.ParkedPage, error) {
			return r.Queues.Parked(ctx, in.Limit)
		})
	r.add(http.MethodPost, "/v1/messages/replay", "replay", "Move parked messages to the close queue",
		func(ctx context.Context, in *limitInput) (operator.Replayed, error) {
			return r.Queues.Replay(ctx, in.Limit)
		})
}

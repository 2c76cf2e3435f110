package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/outbox"
)

// endpoint is an HTTP server that can be made to hang.
type endpoint struct {
	*httptest.Server
	hanging atomic.Bool
	hung    atomic.Int64
}

func newEndpoint(answer func(http.ResponseWriter, []byte)) *endpoint {
	e := new(endpoint)
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil && !e.hanging.Load() {
			answer(w, body)
			return
		}
		// A call that hangs is never answered, even after the fault: its caller has to give up.
		e.hung.Add(1)
		<-r.Context().Done()
	}))
	return e
}

func (e *endpoint) hang(ctx context.Context, hold time.Duration) error {
	before := e.hung.Load()
	e.hanging.Store(true)
	sleep(ctx, hold)
	if e.hanging.Store(false); e.hung.Load() == before {
		return errMissed
	}
	return nil
}

func closeTrade(w http.ResponseWriter, _ []byte) { fmt.Fprint(w, `{"result":"closed"}`) }

// inbox is what the event receiver got.
type inbox struct {
	mu     sync.Mutex
	events []outbox.Event
}

func (in *inbox) receive(w http.ResponseWriter, body []byte) {
	var event outbox.Event
	if err := json.Unmarshal(body, &event); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.events = append(in.events, event)
}

func (in *inbox) all() []outbox.Event {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.events)
}

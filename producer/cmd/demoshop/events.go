package main

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

type event struct {
	ID, Type, Key, Reason, Trigger string
	PaymentID                      string `json:"payment_id"`
}

// listen serves mux until ctx ends, with a webhook at /events that passes each event to hear, once.
func (s *shop) listen(ctx context.Context, mux *http.ServeMux, hear func(event)) error {
	verifier, err := standardwebhooks.NewWebhook(s.Secret)
	if err != nil {
		return err
	}
	var heard sync.Map
	mux.HandleFunc("POST /events", func(w http.ResponseWriter, r *http.Request) {
		var e event
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil || verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &e) != nil {
			http.Error(w, "this is not a signed event", http.StatusBadRequest)
			return
		}
		// Delivery is at least once, and the id tells a repeat.
		if _, again := heard.LoadOrStore(e.ID, true); !again {
			hear(e)
		}
	})
	listener, err := net.Listen("tcp", s.Addr)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.NewCrossOriginProtection().Handler(mux), ReadTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return nil
}

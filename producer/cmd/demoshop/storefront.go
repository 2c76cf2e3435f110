package main

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

//go:embed storefront.html
var storefront []byte

// serve runs the storefront, whose buttons play the buyer and the payment gateway.
func (s *shop) serve(ctx context.Context) error {
	if err := s.open(); err != nil {
		return err
	}
	defer s.close()
	var lastOrder atomic.Int64
	lastOrder.Store(firstOrder - 1)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(storefront) })
	mux.HandleFunc("GET /state", s.showState)
	action := func(path string, do func(r *http.Request, key string) (string, error)) {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			told, err := do(r, r.PathValue("key"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
				return
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			fmt.Fprint(w, told)
		})
	}
	action("/buy/{sku}", func(r *http.Request, _ string) (string, error) {
		sku, err := strconv.Atoi(r.PathValue("sku"))
		if err != nil || sku < 1 || sku > len(products) {
			return "", fmt.Errorf("there is no product %q", r.PathValue("sku"))
		}
		order := sampleshop.Order{Key: strconv.FormatInt(lastOrder.Add(1), 10), Lines: []sampleshop.Line{{SKU: int64(sku), Quantity: 1}}}
		return "Order " + order.Key + " is held for you.", s.checkout(r.Context(), order)
	})
	action("/pay/{key}", func(r *http.Request, key string) (string, error) {
		outcome, err := s.paymentCallback(r.Context(), key, "pay-"+rand.Text()[:8])
		return "The payment for order " + key + " came to: " + string(outcome), err
	})
	action("/extend/{key}", func(r *http.Request, key string) (string, error) {
		return "Order " + key + " has its full time again.", s.extend(r.Context(), key, time.Now().Add(s.Timeout))
	})
	action("/cancel/{key}", func(r *http.Request, key string) (string, error) {
		return "Order " + key + " is cancelled.", s.cancel(r.Context(), key)
	})
	if err := s.listen(ctx, mux, func(e event) { fmt.Println("event:", e.Type, e.Key, e.Reason) }); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (s *shop) showState(w http.ResponseWriter, r *http.Request) {
	state := struct {
		Dashboard string
		Products  []string
		Stock     []int
		Orders    []struct {
			Key                 string
			SKU, Status, Millis int
		}
	}{Dashboard: s.Dashboard, Products: products}
	db := s.db.WithContext(r.Context())
	err := cmp.Or(
		db.Raw("SELECT available FROM skus ORDER BY id").Scan(&state.Stock).Error,
		db.Raw("SELECT o.id AS `key`, i.sku_id AS sku, o.status, TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(3), t.deadline) DIV 1000 AS millis "+
			"FROM orders o JOIN order_items i ON i.order_id = o.id "+
			"JOIN ordertimeout_timers t ON t.scope = '' AND t.order_key = CAST(o.id AS BINARY) ORDER BY o.id DESC LIMIT 20").Scan(&state.Orders).Error,
	)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(state)
}

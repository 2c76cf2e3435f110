package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/recipe"
	"github.com/ordertimeout/ordertimeout/consumer/redistrigger"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/consumer/webhook"
)

// buggyShop panics on some orders while its bug is on, after it has written everything.
type buggyShop struct {
	*recipe.Shop
	bug    atomic.Bool
	panics atomic.Int64
}

func (s *buggyShop) Close(ctx context.Context, batch *shop.Batch) error {
	err := s.Shop.Close(ctx, batch)
	if s.bug.Load() && slices.ContainsFunc(batch.Keys(), func(key string) bool { return strings.HasSuffix(key, "7") }) {
		s.panics.Add(1)
		panic("a bug in the shop's code")
	}
	return err
}

func runCloser(ctx context.Context, db *gorm.DB) error {
	loaded, err := recipe.Load(setting("RECIPE"))
	if err != nil {
		return err
	}
	buggy := new(buggyShop)
	if buggy.Shop, err = loaded.Bind(ctx, db); err != nil {
		return err
	}
	gateway, gatewayErr := webhook.New(setting("GATEWAY_URL"), setting("WEBHOOK_SECRET"))
	events, eventsErr := webhook.New(setting("WEBHOOK_URL"), setting("WEBHOOK_SECRET"))
	if err := errors.Join(gatewayErr, eventsErr); err != nil {
		return err
	}
	config := consumer.Config{
		Shop: buggy, AMQPURL: setting("AMQP_URL"),
		Gateway: consumer.GatewayConfig{Gateway: gateway}, Events: consumer.EventsConfig{Handler: events.Deliver},
	}
	if url := setting("REDIS_URL"); url != "" {
		if config.Trigger, err = redistrigger.New(redistrigger.Config{URL: url, KeyExpiry: setting("REDIS_KEY_EXPIRY") != ""}); err != nil {
			return err
		}
	}
	closer, err := consumer.New(db, config)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	// The answer is the number of panics since the last call.
	mux.HandleFunc("/bug/{state}", func(w http.ResponseWriter, r *http.Request) {
		buggy.bug.Store(r.PathValue("state") == "on")
		fmt.Fprint(w, buggy.panics.Swap(0))
	})
	if err := serve(mux, closer.Ready); err != nil {
		return err
	}
	return closer.Run(ctx)
}

package cli

import (
	"cmp"
	"context"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/metrics"
	"github.com/ordertimeout/ordertimeout/consumer/internal/server"
	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/producer"
)

const (
	defaultHTTPAddr = "127.0.0.1:8470"
	flushTimeout    = 3 * time.Second
)

// service is a consumer with its HTTP side.
type service struct {
	*app
	consumer *consumer.Consumer
	producer *producer.Producer
	metrics  *metrics.Metrics
	listener net.Listener
}

func (a *app) newService(db *gorm.DB, scope string, closing shop.Shop) (_ *service, err error) {
	s := &service{app: a, metrics: metrics.New()}
	if s.consumer, err = a.NewConsumer(db, closing, s.metrics.Observe, a.log); err != nil {
		return nil, err
	}
	if s.producer, err = a.NewProducer(db, scope, a.log); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", cmp.Or(string(a.HTTPAddr), defaultHTTPAddr)); err != nil {
		return nil, &settings.Error{Variable: "HTTP_ADDR", Err: err}
	}
	return s, nil
}

func (s *service) run(ctx context.Context) error {
	s.log.Info("listening", "address", s.listener.Addr().String())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.consumer.Run(ctx) })
	group.Go(func() error {
		err := server.Serve(ctx, s.listener, server.Config{Ready: s.consumer.Ready, Metrics: s.metrics.Handler(), Log: s.log})
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := s.producer.Shutdown(flushing); err != nil {
			s.log.Warn("stopped before all was published", "error", err)
		}
		return err
	})
	return group.Wait()
}

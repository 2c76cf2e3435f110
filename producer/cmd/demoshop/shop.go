package main

import (
	"context"
	"log"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

// products are SKUs 1 and up.
var products = []string{"Teapot", "Kettle", "Mug"}

// shop is all that a shop adds to its own code.
type shop struct {
	settings
	db     *gorm.DB
	timers *producer.Producer
}

func (s *shop) open() (err error) {
	if err := s.connect(s.Database); err != nil {
		return err
	}
	s.timers, err = producer.New(s.db, producer.Config{AMQPURL: s.AmqpURL, Prefix: s.Prefix, Timeout: s.Timeout, RemindBefore: s.RemindBefore})
	return err
}

func (s *shop) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := s.timers.Shutdown(ctx); err != nil {
		log.Print(err)
	}
}

func (s *shop) checkout(ctx context.Context, order sampleshop.Order, options ...producer.Option) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := sampleshop.Place(tx, order); err != nil {
			return err
		}
		return s.timers.Schedule(ctx, tx, order.Key, options...)
	})
}

// paymentCallback is what the payment gateway calls, perhaps many times.
func (s *shop) paymentCallback(ctx context.Context, key, paymentID string) (outcome producer.Outcome, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		outcome, err = s.timers.Pay(ctx, tx, key, paymentID)
		if err != nil || outcome == producer.Duplicate || outcome == producer.Refund {
			return err
		}
		marked, err := sampleshop.MarkPaid(tx, key, paymentID)
		if err != nil || marked {
			return err
		}
		// The shop may have taken this very payment earlier, by another path.
		var taken int64
		if err := tx.Table("orders").Where("id = ? AND payment_id = ?", key, paymentID).Count(&taken).Error; err != nil || taken > 0 {
			return err
		}
		outcome = producer.Refund
		return s.timers.Reject(ctx, tx, key, paymentID)
	})
	return outcome, err
}

func (s *shop) extend(ctx context.Context, key string, deadline time.Time) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.timers.Reschedule(ctx, tx, key, deadline) })
}

func (s *shop) cancel(ctx context.Context, key string) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.timers.Cancel(ctx, tx, key) })
}

// refund would first have the gateway send the money back.
func (s *shop) refund(ctx context.Context, key, paymentID string) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.timers.SettleRefund(ctx, tx, key, paymentID) })
}

package faulttest

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestAFullPublishBufferDropsAlarmsAndSaysSo(t *testing.T) {
	t.Parallel()
	direct, prefix := testservers.RabbitMQ(t)
	broker, err := rabbit.ParseBroker(direct)
	must(t, err)
	names, err := rabbit.NewNames(prefix, "")
	must(t, err)
	var log strings.Builder
	publisher := rabbit.NewPublisher(broker, names, 0, slog.New(slog.NewTextHandler(&log, nil)))
	confirmed := 0
	for i := range rabbit.BufferedAlarms + 7 {
		alarm := rabbit.Request{Key: strconv.Itoa(i), In: time.Hour, Confirmed: func() { confirmed++ }}
		if taken := publisher.Offer(alarm); taken != (i < rabbit.BufferedAlarms) {
			t.Fatalf("alarm %d: taken is %t", i, taken)
		}
	}
	publisher.Flush()
	publisher.Run(t.Context())
	if confirmed != rabbit.BufferedAlarms || !strings.Contains(log.String(), "dropped=7") {
		t.Fatalf("%d alarms were confirmed, and the log says: %s", confirmed, &log)
	}
}

func TestCheckoutOutlastsThePublishBufferAndTheSweeperCloses(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(brief)
	gone := testservers.Proxy(t, parseURL(t, s.AMQPURL).Host)
	gone.Stop()
	s.UseProducer(producer.Config{AMQPURL: gone.Reroute(s.AMQPURL), Timeout: brief})
	// The publisher holds up to 10,000 more than its buffer. Inserts that go nowhere fill both quickly.
	for range rabbit.BufferedAlarms + rabbit.MaxMessageKeys {
		s.Must(s.Producer.Schedule(t.Context(), &gorm.DB{Statement: &gorm.Statement{ConnPool: nowhere{}}}, "0"))
	}
	s.Checkout([]string{"1"})
	now, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if err := s.Producer.Shutdown(now); err == nil || strings.Contains(err.Error(), "110001") {
		t.Fatalf("got %v; want the last alarm dropped and the others unsent", err)
	}
	s.Start(consumer.Config{SweepInterval: brief})
	s.Await(consumer.Closed, "1")
	s.CheckBooks(1)
}

// nowhere is a transaction whose statements succeed without running.
type nowhere struct{ *sql.Tx }

func (nowhere) ExecContext(context.Context, string, ...any) (sql.Result, error) {
	return driver.RowsAffected(1), nil
}

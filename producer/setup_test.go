package producer_test

import (
	"errors"
	"log/slog"
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/migrations"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestMain(m *testing.M) { testservers.FailOnLeaks(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// setUp returns a migrated database and a producer for it.
func setUp(t *testing.T, config producer.Config) (*gorm.DB, *producer.Producer) {
	t.Helper()
	db, _ := testservers.MySQL(t)
	pool, err := db.DB()
	must(t, err)
	_, err = migrations.Apply(t.Context(), pool)
	must(t, err)
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	p, err := producer.New(db, config)
	must(t, err)
	t.Cleanup(func() { _ = p.Shutdown(t.Context()) })
	return db, p
}

func schedule(t *testing.T, db *gorm.DB, p *producer.Producer, key string, options ...producer.Option) error {
	return db.Transaction(func(tx *gorm.DB) error { return p.Schedule(t.Context(), tx, key, options...) })
}

func pay(t *testing.T, db *gorm.DB, p *producer.Producer, key, paymentID string, want producer.Outcome) {
	t.Helper()
	must(t, db.Transaction(func(tx *gorm.DB) error {
		got, err := p.Pay(t.Context(), tx, key, paymentID)
		if got != want {
			t.Errorf("payment %q for %q: got %q, want %q", paymentID, key, got, want)
		}
		return err
	}))
}

func timerOf(t *testing.T, db *gorm.DB, key string) *timers.Timer {
	t.Helper()
	found, err := timers.Store{Conn: dbconn.Of(db)}.Read(t.Context(), key)
	if err != nil || len(found) != 1 {
		t.Fatalf("read timer %q: %d found, error %v", key, len(found), err)
	}
	return found[0]
}

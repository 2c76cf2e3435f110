package consumer_test

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// unreadableShop closes orders, but cannot say what became of them until it is mended.
type unreadableShop struct {
	shop.Shop
	fault  error
	calls  atomic.Int32
	mended atomic.Bool
}

func (u *unreadableShop) Statuses(context.Context, *gorm.DB, []string) (map[string]shop.Status, error) {
	u.calls.Add(1)
	if !u.mended.Load() {
		return nil, u.fault
	}
	return nil, nil
}

func TestAConsumerIsNotReadyWhileItCannotReconcile(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	unreadable := &unreadableShop{Shop: s.Bind(sampleshop.Recipe), fault: fmt.Errorf("no such column: %w", shop.ErrOutage)}
	s.Checkout([]string{"1"}, producer.After(brief))
	s.Exec("UPDATE orders SET status = 3")
	running := s.Consumer(consumer.Config{Shop: unreadable})
	s.Run(running)
	testservers.Eventually(t, "readiness to name the fault", func() bool {
		err := running.Ready(t.Context())
		return err != nil && strings.Contains(err.Error(), "no such column")
	})
	unreadable.mended.Store(true)
	testservers.Eventually(t, "readiness to come back", func() bool { return running.Ready(t.Context()) == nil })
}

func TestAConnectionThatTheReconcilerLostDoesNotCountForReadiness(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	unreadable := &unreadableShop{Shop: s.Bind(sampleshop.Recipe), fault: driver.ErrBadConn}
	s.Checkout([]string{"1"}, producer.After(brief))
	s.Exec("UPDATE orders SET status = 3")
	running := s.Consumer(consumer.Config{Shop: unreadable})
	s.Run(running)
	testservers.Eventually(t, "several failures", func() bool { return unreadable.calls.Load() > 3 })
	s.Must(running.Ready(t.Context()))
}

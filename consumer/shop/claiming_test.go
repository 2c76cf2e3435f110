package shop_test

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

func TestAClaimTriesForABusyRowOnlyWithinItsGrace(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	skus, err := shop.OpenTable(t.Context(), s.DB, "skus", "id")
	s.Must(err)
	checkout := s.DB.Begin()
	commit := sync.OnceFunc(func() { checkout.Commit() })
	defer commit()
	s.Must(checkout.Exec("UPDATE skus SET available = available WHERE id = 1").Error)
	claim := func(grace time.Duration) (batch *shop.Batch) {
		s.Must(dbconn.Transaction(t.Context(), s.DB, func(tx *gorm.DB) error {
			batch = shop.NewBatch(tx, []string{"busy", "free"})
			batch.Grace = grace
			_, err := batch.Claim(t.Context(), skus, []shop.Need{{Key: "busy", Row: "1"}, {Key: "free", Row: "2"}})
			return err
		}))
		return batch
	}

	hasty := claim(5 * time.Millisecond)
	if cause := hasty.Left()["busy"]; !errors.As(cause, new(shop.BusyError)) || !hasty.Has("free") {
		t.Errorf("while the row is busy, the orders that left are %v", hasty.Left())
	}
	time.AfterFunc(50*time.Millisecond, commit)
	if patient := claim(time.Minute); !slices.Equal(patient.Keys(), []string{"busy", "free"}) {
		t.Errorf("after the checkout's commit, the orders that left are %v", patient.Left())
	}
}

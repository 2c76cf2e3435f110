package consumer_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestABatchClosesNoNeighbourOfItsKeys(t *testing.T) {
	t.Parallel()
	for format, keyType := range map[string]sampleshop.KeyType{
		"9007199254741%03d": sampleshop.IntegerKeys, // past 2^53, where floats would confuse neighbours
		"SO-%06d-w":         sampleshop.StringKeys,
		"000%06d":           sampleshop.StringKeys,
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			db, dsn := testservers.MySQL(t)
			s := shoptest.On(t, db, dsn, keyType)
			var due, neighbours []string
			for n := range 100 {
				due = append(due, fmt.Sprintf(format, 2*n+1))
				neighbours = append(neighbours, fmt.Sprintf(format, 2*n+2))
			}
			s.Checkout(due)
			s.Checkout(neighbours, producer.After(time.Hour))
			s.Exec("UPDATE ordertimeout_timers SET deadline = UTC_TIMESTAMP(3) WHERE deadline < UTC_TIMESTAMP() + INTERVAL 45 MINUTE")
			_, err := s.Consumer(consumer.Config{}).CloseDue(t.Context(), due...)
			s.Must(err)
			s.Await(consumer.Closed, due...)
			s.CheckBooks(len(due))
		})
	}
}

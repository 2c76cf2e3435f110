package testservers_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// A short test ends while its producer is still declaring queues. Its clean-up must not break the broker for the others.
func TestDeletingQueuesThatAreBeingDeclaredLeavesTheBrokerWhole(t *testing.T) {
	servers := testservers.Private(t, testservers.KindRabbitMQ)
	broker, err := rabbit.ParseBroker(servers.AMQPURL)
	must(t, err)
	declare := func(prefix string, within time.Duration) error {
		names, err := rabbit.NewNames(prefix, "")
		if err != nil {
			return err
		}
		session, err := broker.Connect(t.Context(), prefix)
		if err != nil {
			return err
		}
		defer session.Drop()
		ctx, cancel := context.WithTimeout(t.Context(), within)
		defer cancel()
		return names.Declare(ctx, session, rabbit.Ladder...)
	}

	var running sync.WaitGroup
	for worker := range 6 {
		running.Go(func() {
			for round := range 15 {
				prefix := fmt.Sprintf("short.%d.%d.x", worker, round)
				_ = declare(prefix, time.Duration(round+1)*20*time.Millisecond)
				if err := servers.API.DeleteAll(t.Context(), prefix); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	must(t, declare("next", time.Minute))
}

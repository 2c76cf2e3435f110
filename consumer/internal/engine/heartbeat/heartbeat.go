// Package heartbeat tells the database that a consumer is running, which order table it serves, and what blocks it.
// The heartbeats also choose the replica that does the work which only one need do.
package heartbeat

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/relay"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// tick is how soon a new blockage is written.
	tick = 500 * time.Millisecond
	// leaveTimeout bounds the last statement of a consumer that stops.
	leaveTimeout = time.Second
)

// Heartbeat is that of one consumer.
type Heartbeat struct {
	Store timers.Store
	// Table is zero for a shop that is Go code.
	Table timers.OrderTable
	// Blockage says why the consumer cannot close orders, if that is so.
	Blockage func() error
	// Events learns from the heartbeats which receivers the other replicas have.
	Events *relay.Writer
	Log    *slog.Logger

	self      timers.Consumer
	writtenAt time.Time
	hasTable  bool
	// The receivers were read at receiversReadAt, when the consumer that had started last was newestID.
	receiversReadAt time.Time
	newestID        string
	// follows says that another replica leads.
	follows atomic.Bool
}

// Leads reports whether this consumer is the running one that started last. A restart or a
// corrected recipe therefore takes the lead at once. A consumer that cannot tell keeps its role.
func (h *Heartbeat) Leads() bool { return !h.follows.Load() }

// Start makes the first beat. It returns only [timers.ErrScopeTaken]; Run tries again after any other error.
func (h *Heartbeat) Start(ctx context.Context) error {
	// The name is only for display.
	host, _ := os.Hostname()
	h.self = timers.Consumer{ID: rand.Text(), Host: host, Receivers: h.Events.OwnReceivers()}
	if err := h.beat(ctx, ""); errors.Is(err, timers.ErrScopeTaken) {
		return err
	}
	return nil
}

// Run beats until ctx ends, or until the scope turns out to belong to another order table.
func (h *Heartbeat) Run(ctx context.Context) error {
	defer h.leave(ctx)
	health := background.NewHealth("heartbeat", h.Log)
	for {
		background.Sleep(ctx, tick)
		blockage := ""
		if err := h.Blockage(); err != nil {
			blockage = err.Error()
		}
		if ctx.Err() != nil {
			return nil
		}
		if blockage == h.self.Blockage && time.Since(h.writtenAt) < timers.HeartbeatInterval {
			continue
		}
		err := h.beat(ctx, blockage)
		if errors.Is(err, timers.ErrScopeTaken) {
			return err
		}
		if ctx.Err() == nil {
			health.Report(err)
		}
	}
}

func (h *Heartbeat) beat(ctx context.Context, blockage string) error {
	if h.Table.Name != "" && !h.hasTable {
		if err := h.Store.AssignOrderTable(ctx, h.Table); err != nil {
			return err
		}
		h.hasTable = true
	}
	h.self.Blockage = blockage
	h.writtenAt = time.Now()
	if err := h.Store.Heartbeat(ctx, h.self); err != nil {
		return err
	}
	running, err := h.Store.Consumers(ctx)
	if err != nil || len(running) == 0 {
		return err
	}
	h.follows.Store(running[0].ID != h.self.ID)
	return h.readReceivers(ctx, running[0].ID)
}

// readReceivers reads them when a consumer has started, and once a minute to forget those that are gone.
func (h *Heartbeat) readReceivers(ctx context.Context, newestID string) error {
	if newestID == h.newestID && time.Since(h.receiversReadAt) < time.Minute {
		return nil
	}
	receivers, err := h.Store.Receivers(ctx)
	if err != nil {
		return err
	}
	h.newestID = newestID
	h.receiversReadAt = time.Now()
	return h.Events.AlsoWriteFor(receivers)
}

func (h *Heartbeat) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	// If this fails, the heartbeat runs out by itself.
	_ = h.Store.RemoveConsumer(ctx, h.self.ID)
}

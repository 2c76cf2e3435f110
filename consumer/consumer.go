package consumer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/closer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/heartbeat"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/ordertable"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/reconcile"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/relay"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/reports"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/sqlshop"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/tradeproof"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/trigger"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/migrations"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// drainTimeout is the time that the orders in hand get when Run's context ends.
	drainTimeout = 10 * time.Second
	// leastConnections leaves room for a batch beside the look-ahead scan and a migration's lock.
	leastConnections = 3
	// yieldBacklog is the number of waiting orders from which events and the reconciler give way to them.
	yieldBacklog = 1000
)

// Consumer closes the overdue orders of one scope.
type Consumer struct {
	config  Config
	group   *Group
	env     trigger.Env
	trigger trigger.Trigger
	events  *relay.Writer
	relay   *relay.Relay
	// reconciling counts for readiness, because only the reconciler closes an order that has become unpaid again.
	reconciling *background.Health
	started     atomic.Bool
	running     atomic.Bool
}

// Migrate creates or upgrades the ordertimeout_* tables, and touches no others.
// Any number of programs may call it at once.
func Migrate(ctx context.Context, db *gorm.DB) error {
	pool, err := poolOf(db)
	if err != nil {
		return err
	}
	if err := dbconn.CheckPool(ctx, pool); err != nil {
		return err
	}
	_, err = migrations.Apply(ctx, pool)
	return err
}

func poolOf(db *gorm.DB) (*sql.DB, error) {
	if db == nil {
		return nil, errors.New("db is nil")
	}
	if _, inTransaction := db.Statement.ConnPool.(gorm.TxCommitter); inTransaction {
		return nil, errors.New("db is a transaction; give the database itself")
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	if most := pool.Stats().MaxOpenConnections; most > 0 && most < leastConnections {
		return nil, fmt.Errorf("db allows %d connections; at least %d are needed", most, leastConnections)
	}
	return pool, nil
}

// New returns a Consumer for the database that holds the shop's orders. It starts nothing.
func New(db *gorm.DB, config Config) (*Consumer, error) {
	pool, err := poolOf(db)
	if err != nil {
		return nil, err
	}
	if config, err = config.withDefaults(); err != nil {
		return nil, err
	}
	names, err := rabbit.NewNames(config.Prefix, config.Scope)
	if err != nil {
		return nil, &FieldError{Field: "Prefix", Err: err}
	}
	cancel, err := config.Cancel.forCloser(config.Shop)
	if err != nil {
		return nil, err
	}
	c := &Consumer{config: config, group: cmp.Or(config.Group, new(Group))}
	c.reconciling = background.NewHealth("reconciling", config.Logger)
	c.events = &relay.Writer{Scope: config.Scope, Shop: config.Shop, Log: config.Logger}
	if err := c.chooseTriggerAndReceivers(names); err != nil {
		return nil, err
	}
	if finder, canFind := config.Gateway.Gateway.(tradeproof.Finder); canFind {
		config.Gateway.Gateway = tradeproof.Prover{DB: db, Scope: config.Scope, Shop: config.Shop, Finder: finder, Log: config.Logger}.Guard()
	}
	c.relay = &relay.Relay{Writer: c.events, DB: db, Yield: c.hasBacklog, Poll: &c.group.poll}
	c.env = trigger.Env{DB: db, Pool: pool, Scope: config.Scope, Prefix: names.Scoped(), Poll: &c.group.poll, Log: config.Logger}
	c.env.Closer = closer.New(closer.Config{
		Database:     closer.MySQL(db, config.Scope),
		Shop:         config.Shop,
		Scope:        config.Scope,
		Events:       c.events,
		Gateway:      closer.GatewayConfig(config.Gateway),
		Cancel:       cancel,
		TakeOverFrom: config.TakeOverFrom,
		MaxAttempts:  config.MaxAttempts,
		RetryDelay:   config.RetryDelay,
		Report:       config.OnReport,
		Log:          config.Logger,
	})
	return c, nil
}

func (c *Consumer) chooseTriggerAndReceivers(names rabbit.Names) error {
	config := c.config
	c.trigger = new(trigger.Scan)
	if config.Events.Handler != nil {
		c.events.Receivers = append(c.events.Receivers, relay.ToHandler(config.Events.Handler, config.Logger))
	}
	if config.AMQPURL != "" {
		broker, err := rabbit.ParseBroker(config.AMQPURL)
		if err != nil {
			return &FieldError{Field: "AMQPURL", Err: err}
		}
		if config.Group != nil {
			broker = c.group.brokers.share(config.AMQPURL, broker)
			names = names.OnSharedLadder()
		}
		if config.Trigger == nil {
			c.trigger = trigger.NewQueue(broker, names, config.Logger)
		}
		if len(config.Events.Exchange) > 0 {
			c.events.Receivers = append(c.events.Receivers, relay.ToExchange(broker, names, config.Events.Exchange))
		}
	}
	if config.Trigger != nil {
		c.trigger = trigger.Unseal(config.Trigger)
	}
	return nil
}

func (c *Consumer) hasBacklog() bool { return c.env.Closer.Backlog() > yieldBacklog }

// Run closes orders until ctx ends. Then it takes no more, finishes those in
// hand within 10 s, hands back the rest and returns nil. Lost connections come
// back by themselves; an error means that the settings cannot work. Call it once.
func (c *Consumer) Run(ctx context.Context) error {
	if c.started.Swap(true) {
		return errors.New("the consumer has already been run; make a new one")
	}
	if err := c.checkDatabase(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	pulse := c.newHeartbeat()
	if err := pulse.Start(ctx); err != nil {
		return &FieldError{Field: "Scope", Err: err}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var tasks sync.WaitGroup
	var scopeErr error
	tasks.Go(func() {
		defer stop()
		scopeErr = pulse.Run(ctx)
	})
	c.startBackground(ctx, &tasks, pulse.Leads)
	c.running.Store(ctx.Err() == nil)
	c.warnOfHiddenTriggers()
	c.config.Logger.Info("closing unpaid orders", "trigger", c.trigger.Name(), "scope", c.config.Scope)
	triggerErr := c.trigger.Run(ctx, c.env)
	stop()
	tasks.Wait()
	c.running.Store(false)

	switch {
	case scopeErr != nil:
		return &FieldError{Field: "Scope", Err: scopeErr}
	case triggerErr == nil:
		return nil
	case c.config.Trigger != nil:
		return &FieldError{Field: "Trigger", Err: triggerErr}
	default:
		return &FieldError{Field: "AMQPURL", Err: triggerErr}
	}
}

// checkDatabase waits out a passing fault, and refuses a server or tables that cannot work.
func (c *Consumer) checkDatabase(ctx context.Context) error {
	return dbconn.AwaitServer(ctx, c.config.Logger, func() error {
		if err := dbconn.CheckPool(ctx, c.env.Pool); err != nil {
			return err
		}
		return migrations.Check(ctx, c.env.Pool)
	})
}

func (c *Consumer) newHeartbeat() *heartbeat.Heartbeat {
	pulse := &heartbeat.Heartbeat{
		Store:    timers.Store{Conn: c.env.Pool, Scope: c.config.Scope},
		Blockage: c.blockage,
		Events:   c.events,
		Log:      c.config.Logger,
	}
	if recipe := sqlshop.Of(c.config.Shop); recipe != nil {
		pulse.Table = ordertable.Identity(recipe.Orders())
	}
	return pulse
}

// startBackground starts all that runs beside the trigger. Each task ends with ctx.
func (c *Consumer) startBackground(ctx context.Context, tasks *sync.WaitGroup, leads func() bool) {
	tasks.Go(func() { c.env.Poll.Run(ctx, c.env.Pool) })
	tasks.Go(func() { trigger.ArmNew(ctx, c.env, c.trigger) })
	tasks.Go(func() { trigger.TakeOver(ctx, c.env, c.trigger) })
	tasks.Go(func() { c.relay.Run(ctx) })
	tasks.Go(func() { c.prune(ctx) })
	tasks.Go(func() {
		reports.Judge{DB: c.env.DB, Scope: c.config.Scope, Shop: c.config.Shop, Poll: c.env.Poll, Log: c.config.Logger}.Run(ctx)
	})
	if c.config.SweepInterval != SweepOff {
		tasks.Go(func() { trigger.Sweep(ctx, c.env, c.trigger, c.config.SweepInterval) })
	}
	tasks.Go(func() {
		reconcile.Run(ctx, reconcile.Config{
			DB:           c.env.DB,
			Scope:        c.config.Scope,
			Shop:         c.config.Shop,
			Events:       c.events,
			TakeOverFrom: c.config.TakeOverFrom,
			Leads:        leads,
			Yield:        c.hasBacklog,
			Health:       c.reconciling,
			Log:          c.config.Logger,
		})
	})
	tasks.Go(func() {
		<-ctx.Done()
		c.running.Store(false)
		c.env.Closer.Drain(drainTimeout)
	})
}

// Ready returns nil if orders are being closed on time, or else what is in the way.
func (c *Consumer) Ready(ctx context.Context) error {
	if !c.running.Load() {
		return errors.New("the consumer is not running")
	}
	err := dbconn.CheckWritable(ctx, c.env.Pool)
	if errors.Is(err, dbconn.ErrReadOnly) {
		return err
	}
	if err != nil {
		return fmt.Errorf("MySQL: %w", err)
	}
	// The reconciler may rest for a minute after a slow failure, so its word on a passing fault is out of date.
	err = c.reconciling.Err()
	if dbconn.IsOutage(err) || dbconn.IsContention(err) {
		err = nil
	}
	return cmp.Or(c.blockage(), err)
}

func (c *Consumer) blockage() error { return cmp.Or(c.trigger.Err(), c.env.Closer.Err()) }

func (c *Consumer) warnOfHiddenTriggers() {
	recipe := sqlshop.Of(c.config.Shop)
	if recipe == nil {
		return
	}
	if note, hidden := recipe.HiddenTriggers(); hidden {
		c.config.Logger.Warn(note.Text, "remedy", note.Remedy)
	}
}

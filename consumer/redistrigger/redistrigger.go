// Package redistrigger keeps a consumer's alarms in a Redis sorted set, on one
// server, under Sentinel or in a Cluster. Give the result of [New] to
// consumer.Config.Trigger. The package is apart so that other programs do not link Redis.
//
// Redis only says when to look. If it loses alarms, as in a failover, the sweeper closes those orders.
// Each database has keys of its own, so several may share a server and a prefix.
package redistrigger

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/closer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/redisconn"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/trigger"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// poll is how soon an alarm is seen that another replica has set for now.
	poll = 100 * time.Millisecond
	// lookAhead claims alarms early; the closer waits out the rest in memory.
	lookAhead = 2 * poll
	// lease is how long the keys of a consumer that has died stay claimed.
	lease      = 5 * time.Second
	claimLimit = 1000
)

// Config sets up the trigger.
type Config struct {
	// URL is redis://, rediss:// or unix://. Redis 6.2 or later is needed.
	//
	//	redis://:password@host:6379/0                                       one server
	//	redis://:password@host1:26379/0?addr=host2:26379&master_name=shop   Sentinel
	//	redis://:password@host1:6379?addr=host2:6379                        Cluster
	URL string
	// KeyExpiry also listens for expired keys, which can only wake the trigger
	// sooner. The server needs notify-keyspace-events Ex for that.
	KeyExpiry bool
}

// change is an alarm to set, a claim to give up, or both.
type change struct {
	key     string
	at      time.Time
	release bool
}

type redisTrigger struct {
	address   *redisconn.Address
	keyExpiry bool
	changes   chan change
	wake      chan struct{}
	health    atomic.Pointer[background.Health]
	// withCloser counts the keys that the closer has yet to finish.
	withCloser sync.WaitGroup
}

// New returns a trigger for consumer.Config. It connects when the consumer runs.
func New(config Config) (consumer.Trigger, error) {
	address, err := redisconn.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	return trigger.Seal(&redisTrigger{
		address:   address,
		keyExpiry: config.KeyExpiry,
		changes:   make(chan change, rabbit.BufferedAlarms),
		wake:      make(chan struct{}, 1),
	}), nil
}

func (*redisTrigger) Name() string   { return "redis" }
func (t *redisTrigger) Pending() int { return len(t.changes) }
func (t *redisTrigger) Err() error   { return t.health.Load().Err() }

func (t *redisTrigger) Arm(alarm timers.Alarm) {
	t.offer(change{key: alarm.Key, at: time.Now().Add(alarm.In)})
}

// offer drops a change if the buffer is full, which leaves it to the lease or the sweeper.
func (t *redisTrigger) offer(c change) {
	select {
	case t.changes <- c:
	default:
	}
}

func (t *redisTrigger) wakeUp() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *redisTrigger) Run(ctx context.Context, env trigger.Env) error {
	health := background.NewHealth("redis", env.Log)
	client, err := t.connect(ctx, health)
	if client == nil {
		return err
	}
	defer client.Close()
	database := t.awaitDatabase(ctx, env.DB, health)
	if database == "" {
		return nil
	}
	alarms := newAlarmSet(client, env.Prefix, database, t.keyExpiry)
	// The writer outlives ctx, so that it can give back the claims of the keys that the closer still has.
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	helpers.Go(func() { t.write(writing, alarms, background.NewHealth("setting alarms in Redis", env.Log)) })
	helpers.Go(func() { t.followDatabase(ctx, env, alarms) })
	if t.keyExpiry {
		helpers.Go(func() { alarms.onExpiry(ctx, t.wakeUp) })
	}
	background.Repeat(ctx, health, 0, func(ctx context.Context) (bool, error) {
		full, err := t.claim(ctx, alarms, env.Closer)
		t.health.Store(health)
		if err == nil && !full {
			t.rest(ctx)
		}
		return true, err
	})
	t.withCloser.Wait()
	stopWriting()
	helpers.Wait()
	return nil
}

// connect waits for a server that is down. It returns no client and no error if ctx ends first.
func (t *redisTrigger) connect(ctx context.Context, health *background.Health) (redis.UniversalClient, error) {
	for {
		client, err := t.address.Connect(ctx)
		if err == nil || errors.Is(err, redisconn.ErrRefused) {
			return client, err
		}
		if ctx.Err() != nil {
			return nil, nil
		}
		health.Report(fmt.Errorf("connect to Redis: %w", err))
		t.health.Store(health)
		background.Sleep(ctx, background.RetryPause)
	}
}

func (t *redisTrigger) rest(ctx context.Context) {
	select {
	case <-t.wake:
	case <-time.After(poll):
	case <-ctx.Done():
	}
}

func (t *redisTrigger) claim(ctx context.Context, alarms *alarmSet, to *closer.Closer) (full bool, err error) {
	// Claiming more than the closer can start on would only let leases run out.
	for to.Backlog() > closer.Capacity/2 && ctx.Err() == nil {
		background.Sleep(ctx, poll/10)
	}
	due, err := alarms.claim(ctx)
	if err != nil {
		return false, err
	}
	t.withCloser.Add(len(due))
	if to.Submit(ctx, &closer.Request{Trigger: t.Name(), Done: t.done}, due) != nil {
		for _, alarm := range due {
			t.done(alarm.Key, closer.Result{HandedBack: true})
		}
	}
	return len(due) == claimLimit, nil
}

func (t *redisTrigger) done(key string, result closer.Result) {
	defer t.withCloser.Done()
	next := change{key: key, release: true}
	if result.Again > 0 || result.HandedBack {
		next.at = time.Now().Add(result.Again)
	}
	t.offer(next)
}

// write sends changes as they come, and what is left of them when ctx ends.
func (t *redisTrigger) write(ctx context.Context, alarms *alarmSet, health *background.Health) {
	var batch []change
	for {
		if len(batch) == 0 && len(t.changes) == 0 {
			select {
			case <-ctx.Done():
				// A last change may have come at the same moment.
				if len(t.changes) == 0 {
					return
				}
			case first := <-t.changes:
				batch = append(batch, first)
			}
		}
		for len(batch) < claimLimit && len(t.changes) > 0 {
			batch = append(batch, <-t.changes)
		}
		soon, err := alarms.apply(context.WithoutCancel(ctx), batch)
		health.Report(err)
		switch {
		case err == nil:
			batch = batch[:0]
			if soon {
				t.wakeUp()
			}
		case ctx.Err() != nil:
			return
		default:
			background.Sleep(ctx, background.RetryPause)
		}
	}
}

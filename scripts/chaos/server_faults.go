package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/ordertimeout/ordertimeout/scripts/chaos/wire"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
)

var names, _ = rabbit.NewNames("", "") // the default is valid

var databaseFaults = []fault{
	{"MySQL down for long", database, 0, func(ctx context.Context, l *lab, _ time.Duration) error { return killMySQL(ctx, l, l.outage) }},
	{"MySQL killed", database, 2, killMySQL},
	{"MySQL read-only", database, 2, readOnly},
	{"MySQL frozen", database, 1, freeze("mysql")},
}

var queueFaults = []fault{
	{"close queue deleted", broker, 2, deleteFromBroker(names.Close())},
	{"wait queue deleted", broker, 2, deleteFromBroker(names.Wait(wire.Timeout))},
	{"exchange deleted", broker, 1, deleteFromBroker(names.Expired())},
	{"binding deleted", broker, 2, unbind},
}

var redisFaults = []fault{
	{"Redis killed", broker, 1, func(ctx context.Context, l *lab, hold time.Duration) error {
		return errors.Join(l.takeDown(ctx, l.servers.Kill, "redis", hold), l.configureRedis(ctx))
	}},
	{"Redis flushed", broker, 1, func(ctx context.Context, l *lab, _ time.Duration) error {
		return l.withRedis(func(client *redis.Client) error { return client.FlushAll(ctx).Err() })
	}},
	{"Redis frozen", broker, 1, freeze("redis")},
}

var brokerFaults = map[string][]fault{
	"queue": slices.Concat(queueFaults, []fault{
		{"broker killed", broker, 2, func(ctx context.Context, l *lab, _ time.Duration) error {
			return l.takeDown(ctx, l.servers.Kill, "rabbitmq", 0)
		}},
		{"broker wiped", broker, 2, func(ctx context.Context, l *lab, _ time.Duration) error {
			return l.takeDown(ctx, l.servers.Wipe, "rabbitmq", 0)
		}},
		{"broker under a memory alarm", broker, 2, memoryAlarm},
		{"broker accepts and never answers", broker, 2, freeze("rabbitmq")},
	}),
	"cluster":      {{"cluster loses the node that leads the close queue", broker, 1, killLeader}},
	"redis":        redisFaults,
	"redis-expiry": redisFaults,
}

func (l *lab) takeDown(ctx context.Context, end func(context.Context, string) error, server string, hold time.Duration) error {
	if err := end(ctx, server); err != nil {
		return err
	}
	sleep(ctx, hold)
	return l.servers.Start(ctx, server)
}

func killMySQL(ctx context.Context, l *lab, hold time.Duration) error {
	if err := l.servers.Kill(ctx, "mysql"); err != nil {
		return err
	}
	l.idleFor(ctx, hold)
	return l.servers.Start(ctx, "mysql")
}

func readOnly(ctx context.Context, l *lab, hold time.Duration) error {
	if err := l.db.Exec("SET GLOBAL read_only = ON").Error; err != nil {
		return err
	}
	l.idleFor(ctx, hold)
	return l.db.Exec("SET GLOBAL read_only = OFF").Error
}

// freeze stops a server's processes. The kernel goes on accepting its connections, and nothing answers them.
func freeze(server string) strike {
	return func(ctx context.Context, l *lab, hold time.Duration) error {
		text, err := os.ReadFile(filepath.Join(l.servers.Dir, server, "pid"))
		if err != nil {
			return err
		}
		group, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return err
		}
		if err := syscall.Kill(-group, syscall.SIGSTOP); err != nil {
			return err
		}
		// Long enough for heartbeats and timeouts to notice, some of the time.
		sleep(ctx, 3*hold)
		return syscall.Kill(-group, syscall.SIGCONT)
	}
}

func memoryAlarm(ctx context.Context, l *lab, hold time.Duration) error {
	if _, err := l.servers.Ctl(ctx, "rabbitmq", "set_vm_memory_high_watermark", "0.00001"); err != nil {
		return err
	}
	sleep(ctx, hold)
	_, err := l.servers.Ctl(ctx, "rabbitmq", "set_vm_memory_high_watermark", "0.4")
	return err
}

func deleteFromBroker(name string) strike {
	return func(ctx context.Context, l *lab, _ time.Duration) error { return l.servers.API.DeleteAll(ctx, name) }
}

func unbind(_ context.Context, l *lab, _ time.Duration) error {
	connection, err := amqp.Dial(l.servers.AMQPURL)
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	return channel.QueueUnbind(names.Close(), "", names.Expired(), nil)
}

// killLeader ends the fault by bringing the node back only after closing has resumed without it.
func killLeader(ctx context.Context, l *lab, _ time.Duration) error {
	var leader string
	err := await(ctx, "the close queue to have a leader", func() bool {
		if queues, _ := l.servers.API.Queues(ctx, names.Close()); len(queues) == 1 {
			leader, _, _ = strings.Cut(queues[0].Leader, "@")
		}
		return strings.HasPrefix(leader, "rabbitmq")
	})
	if err != nil {
		return err
	}
	if err := l.servers.Kill(ctx, leader); err != nil {
		return err
	}
	killed := time.Now()
	if err := await(ctx, "the queue to close orders on two nodes", func() bool { return l.closedSince(killed.Add(time.Second)) }); err != nil {
		return err
	}
	l.vitals.noteFailover(time.Since(killed))
	return l.servers.Start(ctx, leader)
}

func (l *lab) withRedis(work func(*redis.Client) error) error {
	options, err := redis.ParseURL(l.servers.RedisURL)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close()
	return work(client)
}

func (l *lab) configureRedis(ctx context.Context) error {
	if l.trigger != "redis-expiry" {
		return nil
	}
	return l.withRedis(func(client *redis.Client) error { return client.ConfigSet(ctx, "notify-keyspace-events", "Ex").Err() })
}

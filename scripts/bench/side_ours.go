package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/go-sql-driver/mysql"
	amqp "github.com/rabbitmq/amqp091-go"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	ourFolder = "consumer/cmd/ordertimeout"
	// shortTimeout stands in for the 30 minutes of a real shop.
	shortTimeout = time.Second
)

func (s *shop) prepareOurs(ctx context.Context) error {
	binary, err := s.lab.program(ctx, ourFolder)
	if err != nil {
		return err
	}
	recipe, err := s.recipe()
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.recipePath(), []byte(recipe), 0o600); err != nil {
		return err
	}
	if output, err := s.command(ctx, s.ourSettings(), binary, "migrate").CombinedOutput(); err != nil {
		return fmt.Errorf("ordertimeout migrate: %w\n%s", err, output)
	}
	if s.shape.fewRights {
		return s.useFewRights(ctx)
	}
	return nil
}

// useFewRights has the closers connect as a new user, who may only read and write rows.
func (s *shop) useFewRights(ctx context.Context) error {
	config, err := mysql.ParseDSN(s.dsn)
	if err != nil {
		return err
	}
	config.User = testservers.UniqueName()
	config.Passwd = rand.Text()
	s.dsn = config.FormatDSN()
	s.cleanup.add(func() error { return s.db.Exec("DROP USER IF EXISTS " + config.User).Error })
	return errors.Join(
		s.exec(ctx, "CREATE USER "+config.User+" IDENTIFIED BY '"+config.Passwd+"'"),
		s.exec(ctx, "GRANT SELECT, INSERT, UPDATE, DELETE ON "+config.DBName+".* TO "+config.User),
	)
}

func (s *shop) recipePath() string { return filepath.Join(s.lab.dir, s.name+".toml") }

func (s *shop) ourSettings() []string {
	settings := []string{"ORDERTIMEOUT_RECIPE=" + s.recipePath(), "ORDERTIMEOUT_API_TOKEN=" + s.lab.secret}
	switch s.shape.trigger {
	case rabbitMQ:
		settings = append(settings, "ORDERTIMEOUT_AMQP_URL="+s.lab.servers.AMQP)
	case redisSet:
		settings = append(settings, "ORDERTIMEOUT_REDIS_URL="+s.lab.servers.Redis)
	case redisExpiry:
		settings = append(settings, "ORDERTIMEOUT_REDIS_URL="+s.lab.servers.Redis, "ORDERTIMEOUT_REDIS_KEY_EXPIRY=true")
	case scan:
	}
	if s.shape.closeURL {
		settings = append(settings, "ORDERTIMEOUT_WEBHOOK_SECRET=whsec_"+base64.StdEncoding.EncodeToString([]byte(s.lab.secret)))
	}
	if s.shape.discover {
		settings = append(settings, "ORDERTIMEOUT_DISCOVER=true")
	}
	if s.shape.events {
		settings = append(settings, "ORDERTIMEOUT_AMQP_EVENTS=all")
	}
	return settings
}

// startOurs starts the consumers, or resumes one that has been arming the backlog.
func (s *shop) startOurs(ctx context.Context, _ tuning) error {
	if len(s.closers) > 0 {
		return timers.Store{Conn: dbconn.Of(s.db)}.SetPaused(ctx, false)
	}
	if s.shape.goInterface {
		return s.spawnRole(ctx, role{Name: "go"})
	}
	for range 1 + s.shape.extraConsumers {
		address, err := freeAddress(ctx)
		if err != nil {
			return err
		}
		settings := append(s.ourSettings(), "ORDERTIMEOUT_HTTP_ADDR="+address, "ORDERTIMEOUT_GATEWAY_URL="+s.gatewayURL())
		if err := s.spawn(s.command(ctx, settings, s.lab.programs[ourFolder], "run"), address); err != nil {
			return err
		}
	}
	return nil
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (s *shop) ourScheduler(ctx context.Context, timeout time.Duration) (scheduler, error) {
	schedule, flush, err := s.newProducer(ctx, timeout)
	if err == nil {
		s.cleanup.add(flush)
	}
	return schedule, err
}

func (s *shop) newProducer(ctx context.Context, timeout time.Duration) (schedule scheduler, flush func() error, err error) {
	config := producer.Config{Timeout: timeout, Prefix: s.name}
	if s.shape.trigger == rabbitMQ {
		config.AMQPURL = s.lab.servers.AMQP
	}
	p, err := producer.New(s.db, config)
	if err != nil {
		return nil, nil, err
	}
	schedule = func(tx *gorm.DB, key string, delay time.Duration) error {
		if delay == timeout {
			return p.Schedule(ctx, tx, key)
		}
		return p.Schedule(ctx, tx, key, producer.After(delay))
	}
	return schedule, func() error {
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		return p.Shutdown(flushing)
	}, nil
}

// delay returns the i-th order's time to pay. Own deadlines are scattered over two seconds.
func (sh shape) delay(i int) time.Duration {
	if sh.ownDeadlines {
		return shortTimeout + time.Duration(1+i*7919%2000)*time.Millisecond
	}
	return shortTimeout
}

func (s *shop) enqueueOurs(ctx context.Context) (string, error) {
	if s.shape.plainInserts {
		// No consumer has set their alarms, which is the most work that such timers can leave.
		err := s.insertRows(ctx, "ordertimeout_timers (order_key, timeout_seconds)", s.orders, func(i int) string {
			return fmt.Sprintf("('%s', %g)", s.backlogKey(i), shortTimeout.Seconds())
		})
		return "", errors.Join(err, sleep(ctx, shortTimeout))
	}
	if s.shape.trigger != rabbitMQ {
		return "", s.armWhilePaused(ctx)
	}
	if err := s.scheduleBacklog(ctx); err != nil {
		return "", err
	}
	messages, err := s.awaitDeadLetters(ctx)
	if err == nil && s.shape.singleKeys {
		err = s.lab.withChannel(func(channel *amqp.Channel) error {
			_, err := channel.QueuePurge(s.closeQueue(), false)
			return err
		})
		messages = s.orders
		err = errors.Join(err, s.publishBacklog(ctx, `{"keys":[%q]}`))
	}
	return fmt.Sprintf("%.1f keys a message", float64(s.orders)/float64(messages)), err
}

// scheduleBacklog makes the timers through the producer and returns when the last is due.
func (s *shop) scheduleBacklog(ctx context.Context) error {
	const timersATransaction, checkouts = 100, 4
	schedule, flush, err := s.newProducer(ctx, shortTimeout)
	if err != nil {
		return err
	}
	err = inChunks(ctx, s.orders, timersATransaction, checkouts, func(ctx context.Context, from, to int) error {
		return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
			for i := from; i < to && err == nil; i++ {
				err = schedule(tx, s.backlogKey(i), s.shape.delay(i))
			}
			return err
		})
	})
	lastDeadline := time.Now().Add(shortTimeout)
	if s.shape.ownDeadlines {
		lastDeadline = lastDeadline.Add(2 * time.Second)
	}
	if err = errors.Join(err, flush()); err == nil && s.shape.hasPaid() {
		// What Pay leaves behind for the closer, without the time that so many payments take.
		err = s.db.WithContext(ctx).Exec(`UPDATE orders o STRAIGHT_JOIN ordertimeout_timers t ON t.scope = '' AND t.order_key = CAST(o.id AS BINARY)
			SET t.state = 'paid', t.look_at = UTC_TIMESTAMP(3) WHERE o.status = ?`, sampleshop.Paid).Error
	}
	if err != nil {
		return err
	}
	return sleep(ctx, time.Until(lastDeadline))
}

// awaitDeadLetters returns the close queue's depth once it has stopped growing.
func (s *shop) awaitDeadLetters(ctx context.Context) (messages int, err error) {
	const quiet = 200 * time.Millisecond
	grew := time.Now()
	err = s.await(ctx, "the messages to expire", func() (int, error) {
		depth, err := s.lab.depth(s.closeQueue())
		if depth != messages {
			messages = depth
			grew = time.Now()
		}
		if messages > 0 && time.Since(grew) > quiet {
			return 0, err
		}
		return 1, err
	})
	return messages, err
}

// armWhilePaused builds the backlog of a trigger that only a running consumer can arm.
func (s *shop) armWhilePaused(ctx context.Context) error {
	db := s.db.WithContext(ctx)
	err := timers.Store{Conn: dbconn.Of(s.db)}.SetPaused(ctx, true)
	if err != nil {
		return err
	}
	if err := s.startOurs(ctx, tuning{}); err != nil {
		return err
	}
	if err := s.scheduleBacklog(ctx); err != nil {
		return err
	}
	err = s.await(ctx, "the timers to be armed", func() (left int, err error) {
		err = db.Raw("SELECT COUNT(*) FROM ordertimeout_timers WHERE scope = '' AND state = 'waiting' AND look_at IS NULL").Scan(&left).Error
		return left, err
	})
	if err != nil {
		return err
	}
	early, err := s.resolved(ctx)
	if early > 0 {
		return fmt.Errorf("%s orders were closed during the pause", count(early))
	}
	return err
}

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// Order numbers all have nine digits, so that they sort alike as numbers and as keys.
const (
	keyRange      = 100_000_000
	firstFinished = 1 * keyRange
	firstOrder    = 2 * keyRange
	firstWaiting  = 3 * keyRange
)

// shop is the sample shop in a database of its own, with its own queues, Redis keys and closers.
type shop struct {
	lab   *lab
	shape shape
	name  string // of the database, and the prefix of queues and Redis keys
	dsn   string
	db    *gorm.DB

	// patience is how long await lets its answer stay the same.
	patience time.Duration

	first, orders int // the numbers of the backlog's orders
	issued        atomic.Int64
	closers       []*process
	cleanup       cleanup
}

// withShop lends use an empty shop, and removes all trace of it afterwards.
func (l *lab) withShop(ctx context.Context, sh shape, use func(*shop) error) error {
	s, err := l.openShop(ctx, sh)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.close())
}

func (l *lab) openShop(ctx context.Context, sh shape) (*shop, error) {
	s := &shop{lab: l, shape: sh, patience: patience}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *shop) open(ctx context.Context) error {
	_, name, deleteRedisKeys, err := testservers.NewRedisPrefix(ctx)
	if err != nil {
		return err
	}
	s.name = name
	s.cleanup.add(func() error { return errors.Join(deleteRedisKeys(), s.deleteQueues(), s.lab.purgeBinaryLogs()) })
	_, dsn, drop, err := testservers.NewDatabase(ctx, name)
	if err != nil {
		return err
	}
	s.dsn = dsn
	s.cleanup.add(drop)
	if s.db, err = openPool(dsn, &s.cleanup); err != nil {
		return err
	}
	return s.createTables(ctx)
}

func (s *shop) createTables(ctx context.Context) error {
	return sampleshop.Create(ctx, s.db, s.shape.keyType(), s.shape.skus())
}

// empty starts the shop's own tables afresh, and keeps the timers.
func (s *shop) empty(ctx context.Context) error {
	if err := s.db.WithContext(ctx).Exec("DROP TABLE orders, order_items, skus, coupons, order_log").Error; err != nil {
		return err
	}
	return errors.Join(s.deleteQueues(), s.createTables(ctx))
}

func (s *shop) close() error { return errors.Join(s.stopClosers(), s.cleanup.run()) }

// finish stops the closers and checks the books.
func (s *shop) finish(ctx context.Context) error {
	if err := s.stopClosers(); err != nil {
		return err
	}
	t := s.shape.traitOrNone()
	if t.restore != "" {
		if err := s.exec(ctx, t.restore); err != nil {
			return err
		}
	}
	if err := sampleshop.CheckBooks(ctx, s.db); err != nil || t.wrong == "" {
		return err
	}
	return s.expect(ctx, 0, t.wrong)
}

// issue reserves n order numbers and returns the first.
func (s *shop) issue(n int) int { return firstOrder + int(s.issued.Add(int64(n))) - n }

func (s *shop) key(number int) string {
	if s.shape.randomKeys {
		// As long as a UUID, and as far from its neighbours in every index.
		return fmt.Sprintf("%.13x-%d", sha256.Sum256([]byte(strconv.Itoa(number))), number)
	}
	if prefix := s.shape.traitOrNone().keyPrefix; prefix != "" {
		return prefix + strconv.Itoa(number)
	}
	if s.shape.stringKeys {
		return "SO-2027-WEB-000" + strconv.Itoa(number)
	}
	if s.shape.consecutive {
		return strconv.Itoa(number)
	}
	return strconv.FormatInt(scatteredID(number), 10)
}

// scatteredID gives ids that grow with time but lie far apart, as Snowflake's do. Each ends in its number.
func scatteredID(number int) int64 { return int64(number) * (10*keyRange + 1) }

// backlogKey returns the key of the backlog's i-th order.
func (s *shop) backlogKey(i int) string { return s.key(s.first + i) }

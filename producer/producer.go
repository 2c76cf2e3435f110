// Package producer is the part of ordertimeout that a shop's checkout and
// payment callback link. Every call works in the caller's transaction, so a
// rollback undoes it, and none waits for the broker.
package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// DefaultTimeout is the time to pay unless Config.Timeout is set.
const DefaultTimeout = 30 * time.Minute

// Why a call is refused. Test for them with errors.Is. None of them has changed anything.
var (
	// ErrNoTimer means that the key was never scheduled, or has been pruned.
	ErrNoTimer = timers.ErrNoTimer
	// ErrFinished means that the order was paid, closed, forgotten or changed by the shop.
	ErrFinished = timers.ErrFinished
	// ErrClosing means that the order was cancelled or parked, or that the gateway is being asked.
	ErrClosing = timers.ErrClosing
	// ErrNotClosed means that Reopen was given an order that ordertimeout did not close.
	ErrNotClosed = timers.ErrNotClosed
	// ErrNoRefund means that SettleRefund was given a payment that is not a refund.
	ErrNoRefund = timers.ErrNoRefund
	// ErrInvalid marks a key, payment id or time that is outside its limits.
	ErrInvalid = timers.ErrInvalid
	// ErrNoTransaction means that tx is not inside a transaction.
	ErrNoTransaction = errors.New("tx is not inside a transaction; pass the one from db.Transaction or db.Begin")
)

// Config sets up a Producer. Its zero value works.
type Config struct {
	// AMQPURL is the broker, or several addresses of one cluster separated by
	// commas. Without it the producer only writes rows, and the consumers set
	// the alarms in whichever trigger they use.
	AMQPURL string
	// Timeout is the time to pay, from 100 ms to a year. The default is 30 minutes.
	Timeout time.Duration
	// RemindBefore asks for a reminder event this long before each deadline.
	// An order that is given less time than this gets none.
	RemindBefore time.Duration
	// Scope keeps this order table apart from others in the same database.
	Scope string
	// Prefix starts the names of the queues. The default is "ordertimeout".
	Prefix string
	// Logger hears of trouble with the broker. The default is slog.Default().
	Logger *slog.Logger
}

// Producer starts and stops the timers of a shop's orders. It is safe for concurrent use.
type Producer struct {
	db        dbconn.Conn
	config    Config
	publisher *rabbit.Publisher // nil without a broker
	flush     func()
	abandon   context.CancelFunc
	stopped   chan struct{}
}

// New returns a Producer for the database that holds the shop's orders. It
// connects to the broker in the background, so it works while that is down.
func New(db *gorm.DB, config Config) (*Producer, error) {
	if db == nil {
		return nil, errors.New("ordertimeout: db is nil")
	}
	return newProducer(dbconn.Of(db), config)
}

func newProducer(db dbconn.Conn, config Config) (*Producer, error) {
	config.Timeout = roundUp(cmp.Or(config.Timeout, DefaultTimeout))
	config.RemindBefore = roundUp(config.RemindBefore)
	names, err := rabbit.NewNames(config.Prefix, config.Scope)
	err = cmp.Or(timers.CheckScope(config.Scope), err, timers.CheckDelay("Timeout", config.Timeout),
		checkReminder("RemindBefore", config.RemindBefore, config.Timeout))
	if err != nil {
		return nil, fmt.Errorf("ordertimeout: %w", err)
	}
	p := &Producer{db: db, config: config}
	if strings.TrimSpace(config.AMQPURL) == "" {
		return p, nil
	}
	broker, err := rabbit.ParseBroker(strings.TrimSpace(config.AMQPURL))
	if err != nil {
		return nil, fmt.Errorf("ordertimeout: AMQPURL: %w", err)
	}
	p.publisher = rabbit.NewPublisher(broker, names, config.Timeout, cmp.Or(config.Logger, slog.Default()))
	ctx, abandon := context.WithCancel(context.Background())
	p.flush, p.abandon, p.stopped = sync.OnceFunc(p.publisher.Flush), abandon, make(chan struct{})
	go func() {
		defer close(p.stopped)
		p.publisher.Run(ctx)
	}()
	return p, nil
}

// Shutdown sends the messages that are still buffered, within ctx, and stops
// the background work. If ctx ends first it says how many were left: their
// timers stand, and the sweeper closes them. The database is left open.
func (p *Producer) Shutdown(ctx context.Context) error {
	if p.publisher == nil {
		return nil
	}
	defer p.abandon()
	defer context.AfterFunc(ctx, p.abandon)()
	p.flush()
	<-p.stopped
	if unsent := p.publisher.Unsent(); unsent > 0 && ctx.Err() != nil {
		return fmt.Errorf("ordertimeout: %d messages were not sent, so the sweeper will close their orders: %w", unsent, ctx.Err())
	}
	return nil
}

// publishing reports whether an alarm offered now would be sent.
func (p *Producer) publishing() bool {
	select {
	case <-p.stopped:
		return false
	default:
		return p.publisher != nil
	}
}

// call checks the arguments that all calls share, runs work in tx, and names the call in its error.
func (p *Producer) call(name string, tx *gorm.DB, key string, work func(timers.Store) error) error {
	if err := timers.CheckKey(key); err != nil {
		return fmt.Errorf("ordertimeout: %s: %w", name, err)
	}
	conn, err := transactionOf(tx)
	if err == nil {
		err = work(timers.Store{Conn: conn, Scope: p.config.Scope})
	}
	if dbconn.IsMissingTable(err) {
		err = fmt.Errorf("%w; run `ordertimeout migrate`", err)
	}
	if err != nil {
		return fmt.Errorf("ordertimeout: %s %q: %w", name, key, err)
	}
	return nil
}

func transactionOf(tx *gorm.DB) (dbconn.Conn, error) {
	if tx == nil || tx.Statement == nil {
		return nil, ErrNoTransaction
	}
	if tx.Error != nil && !errors.Is(tx.Error, gorm.ErrRecordNotFound) {
		return nil, fmt.Errorf("tx has failed: %w", tx.Error)
	}
	conn := dbconn.Of(tx)
	if _, inTransaction := conn.(gorm.TxCommitter); !inTransaction {
		return nil, ErrNoTransaction
	}
	return conn, nil
}

// roundUp brings a time to the precision of the table without ever shortening it.
func roundUp(d time.Duration) time.Duration {
	if d <= 0 || d > timers.MaxDelay {
		return d
	}
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

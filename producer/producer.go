// Package producer is the part of ordertimeout that a shop's checkout and
// payment callback link. Every call works in the caller's transaction, so a
// rollback undoes it, and none waits for the broker.
//
// # Setting up
//
// Make one client for the life of the program: with [New] if the shop uses
// GORM, and with [NewClient] for database/sql, sqlx, go-zero or ent. Call
// [Client.Shutdown] before the program ends.
//
// # An order's life
//
// Checkout calls [Client.Schedule], which starts the order's timer. The payment
// callback calls [Client.Pay], which decides between the payment and the close.
// If no payment comes by the deadline, a consumer closes the order. Most shops
// need only these two calls.
//
// [Client.Reschedule] moves a deadline, [Client.Cancel] has the order closed
// now, [Client.Forget] stops its timer, and [Client.Reopen] starts it again.
//
// # Refunds
//
// A payment that comes too late, or second, is recorded as a refund, and so is
// one that the shop passes to [Client.Reject]. [Client.RefundsDue] and
// [Client.FindRefunds] list what is owed, and [Client.Settle] records that it
// was paid back. ordertimeout itself moves no money.
//
// # Less usual payments
//
// [Partial] marks a payment that is only a part of the price, and
// [Client.PayOrders] takes one payment for several orders. [Client.Keep] accepts
// a late payment after all, and [Client.Reverse] records that one has bounced.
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

	"github.com/go-sql-driver/mysql"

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
	// ErrNotClosed means that Reopen was given an order whose timer is still running.
	ErrNotClosed = timers.ErrNotClosed
	// ErrNoRefund means that SettleRefund was given a payment that is not a refund.
	ErrNoRefund = timers.ErrNoRefund
	// ErrInvalid marks a key, payment id or time that is outside its limits.
	ErrInvalid = timers.ErrInvalid
	// ErrNoTransaction means that tx is not inside a transaction.
	ErrNoTransaction = errors.New("tx is not inside a transaction; pass the one from db.Transaction or db.Begin")
)

// Config sets up a [Client]. Its zero value works.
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

// Client starts and stops the timers of a shop's orders. T is the type of the
// shop's transactions. It is safe for concurrent use.
type Client[T any] struct {
	db     dbconn.Conn
	connOf func(tx T) (dbconn.Conn, error)
	config Config

	// The rest is unset without a broker.
	latestRows dbconn.LatestRows
	publisher  *rabbit.Publisher
	flush      func()
	abandon    context.CancelFunc
	stopped    chan struct{}
}

func newClient[T any](db dbconn.Conn, connOf func(T) (dbconn.Conn, error), config Config) (*Client[T], error) {
	config.Timeout = roundUp(cmp.Or(config.Timeout, DefaultTimeout))
	config.RemindBefore = roundUp(config.RemindBefore)
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("ordertimeout: %w", err)
	}
	names, err := rabbit.NewNames(config.Prefix, config.Scope)
	if err != nil {
		return nil, fmt.Errorf("ordertimeout: %w", err)
	}
	p := &Client[T]{db: db, connOf: connOf, config: config}
	url := strings.TrimSpace(config.AMQPURL)
	if url == "" {
		return p, nil
	}
	broker, err := rabbit.ParseBroker(url)
	if err != nil {
		return nil, fmt.Errorf("ordertimeout: AMQPURL: %w", err)
	}
	p.startPublishing(rabbit.NewPublisher(broker, names, config.Timeout, cmp.Or(config.Logger, slog.Default())))
	return p, nil
}

func (c Config) check() error {
	if err := cmp.Or(timers.CheckScope(c.Scope), timers.CheckDelay("Timeout", c.Timeout)); err != nil {
		return err
	}
	if c.RemindBefore < 0 || c.RemindBefore >= c.Timeout {
		return fmt.Errorf("%w: RemindBefore is %s; it must be from 0 to less than the %s to pay", ErrInvalid, c.RemindBefore, c.Timeout)
	}
	return nil
}

func (p *Client[T]) startPublishing(publisher *rabbit.Publisher) {
	ctx, abandon := context.WithCancel(context.Background())
	p.publisher = publisher
	p.flush = sync.OnceFunc(publisher.Flush)
	p.abandon = abandon
	p.stopped = make(chan struct{})
	go func() {
		defer close(p.stopped)
		publisher.Run(ctx)
	}()
}

// Shutdown sends the messages that are still buffered, within ctx, and stops
// the background work. If ctx ends first it says how many were left: their
// timers stand, and the sweeper closes them. The database is left open.
func (p *Client[T]) Shutdown(ctx context.Context) error {
	if p.publisher == nil {
		return nil
	}
	defer p.abandon()
	defer context.AfterFunc(ctx, p.abandon)()
	p.flush()
	<-p.stopped
	unsent := p.publisher.Unsent()
	if unsent > 0 && ctx.Err() != nil {
		return fmt.Errorf("ordertimeout: %d messages were not sent, so the sweeper will close their orders: %w", unsent, ctx.Err())
	}
	return nil
}

// publishing reports whether an alarm offered now would be sent.
func (p *Client[T]) publishing() bool {
	select {
	case <-p.stopped:
		return false
	default:
		return p.publisher != nil
	}
}

// call checks the arguments that all calls share, runs work in tx, and names the call in its error.
func (p *Client[T]) call(name string, tx T, key string, work func(timers.Store) error) error {
	if err := timers.CheckKey(key); err != nil {
		return fmt.Errorf("ordertimeout: %s: %w", name, err)
	}
	conn, err := p.connOf(tx)
	if err == nil {
		err = work(timers.Store{Conn: p.latestRows.In(conn), Scope: p.config.Scope})
	}
	if dbconn.IsMissingTable(err) || isMissingColumn(err) {
		err = fmt.Errorf("%w; run `ordertimeout migrate`", err)
	}
	if err != nil {
		return fmt.Errorf("ordertimeout: %s %q: %w", name, key, err)
	}
	return nil
}

// callOnPrimary is call for work that must not be done on a read-only server, where a user with SUPER
// could do it unknown to the consumers. Pay makes this check itself, so that the everyday payment
// needs no statement for it. Schedule needs none, as its timer is on the same server as its order.
func (p *Client[T]) callOnPrimary(ctx context.Context, name string, tx T, key string, work func(timers.Store) error) error {
	return p.call(name, tx, key, func(store timers.Store) error {
		if err := dbconn.CheckWritable(ctx, store.Conn); err != nil {
			return err
		}
		return work(store)
	})
}

// isMissingColumn is how tables that are older than this program show.
func isMissingColumn(err error) bool {
	return errors.Is(err, &mysql.MySQLError{Number: 1054})
}

// roundUp brings a time to the precision of the table without ever shortening it.
func roundUp(d time.Duration) time.Duration {
	if d <= 0 || d > timers.MaxDelay {
		return d
	}
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

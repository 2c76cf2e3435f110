package closer

import (
	"context"
	"errors"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/duty"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

const (
	// TransactionTimeout bounds one batch.
	TransactionTimeout = 15 * time.Second
	pausePoll          = 200 * time.Millisecond
	outagePause        = 500 * time.Millisecond
)

var errPaused = errors.New("closing is paused")

// shopError is an error of the shop's code or SQL, which may be the fault of one order.
type shopError struct{ error }

func (e shopError) Unwrap() error { return e.error }

func (c *Closer) work(l *lane) {
	if l.name != mainLane {
		c.patient <- struct{}{}
		defer func() { <-c.patient }()
	}
	for batch := c.take(l); batch != nil; batch = c.take(l) {
		c.process(batch, l.waitFor)
	}
}

// process looks at a batch and sends each of its items on.
func (c *Closer) process(batch []*item, waitFor []shop.BusyError) {
	ctx, cancel := context.WithTimeout(c.ctx, TransactionTimeout)
	defer cancel()
	p := newPass(c, batch)
	err := p.run(ctx, waitFor)
	var fault shopError
	switch {
	case err == nil:
		c.health.Report(nil)
		p.conclude()
	case errors.Is(err, errPaused):
		c.health.Report(nil)
		c.rest(batch, pausePoll)
	case errors.Is(err, shop.ErrSpoiled):
		c.sizer.spoil()
		c.putBack(batch)
	case p.waitingForRow && (dbconn.IsContention(err) || ctx.Err() != nil):
		c.retryIn(batch, 0)
	case dbconn.IsContention(err):
		c.Log.Debug("a batch met a lock; splitting it", "orders", len(batch), "error", err)
		c.split(batch, waitFor, func() {
			// It held its stock while it waited, so checkouts get longer than that before the next try.
			c.retryIn(batch, 4*time.Since(p.report.Started))
		})
	case errors.As(err, &fault) && ctx.Err() == nil && !c.isOutage(ctx, err):
		c.split(batch, waitFor, func() {
			batch[0].failure = fault.error
			c.send(routes{{item: batch[0]}})
		})
	default:
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			c.sizer.shrink()
		}
		if c.ctx.Err() == nil {
			c.health.Report(err)
		}
		c.rest(batch, outagePause)
	}
}

// isOutage reports that an error of the shop's is no order's fault. Its code
// may have hidden the cause, so the database is asked too.
func (c *Closer) isOutage(ctx context.Context, err error) bool {
	return errors.Is(err, shop.ErrOutage) || dbconn.IsOutage(err) || c.DB.WithContext(ctx).Exec("DO 0").Error != nil
}

// split processes each half of a batch, or calls alone if it cannot be halved.
func (c *Closer) split(batch []*item, waitFor []shop.BusyError, alone func()) {
	if len(batch) == 1 {
		alone()
		return
	}
	c.process(batch[:len(batch)/2], waitFor)
	c.process(batch[len(batch)/2:], waitFor)
}

// putBack returns a batch to the head of its lane, to be cut to the size that is now in force.
func (c *Closer) putBack(batch []*item) {
	next := make(routes, len(batch))
	for i, it := range batch {
		next[i] = route{item: it, first: true}
	}
	c.send(next)
}

func (c *Closer) retryIn(batch []*item, least time.Duration) {
	next := make(routes, len(batch))
	for i, it := range batch {
		next[i] = it.skipped(nil)
		next[i].wait = max(next[i].wait, least)
	}
	c.send(next)
}

// rest keeps the batch, and its worker, waiting while nothing can be closed.
func (c *Closer) rest(batch []*item, pause time.Duration) {
	c.mu.Lock()
	draining := c.draining
	c.mu.Unlock()
	var kept, handedBack routes
	for _, it := range batch {
		if draining || it.request.Urgent {
			handedBack = append(handedBack, it.end(Result{HandedBack: true}))
		} else {
			kept = append(kept, route{item: it, first: true})
		}
	}
	c.send(handedBack)
	if len(kept) > 0 {
		duty.Sleep(c.ctx, pause)
		c.send(kept)
	}
}

package closer

import (
	"context"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/duty"
	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/outbox"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// leaseMargin is the time for recording an answer before another replica may ask again.
	leaseMargin = 3 * time.Second
	// A shop that has yet to call Pay is told again, less and less often.
	retellFactor  = 10
	longestRetell = time.Hour
)

// GatewayConfig is the payment gateway, if Gateway is not nil, and the bounds on calling it.
type GatewayConfig struct {
	Gateway     shop.Gateway
	Timeout     time.Duration
	Concurrency int
	Patience    time.Duration
}

// gatewayVisit is an item's dealings with the gateway.
type gatewayVisit struct {
	hasSlot bool
	answer  *gatewayAnswer
}

type gatewayAnswer struct {
	shop.Trade
	err error
	// lease is the timer's LookAt when the gateway was asked. Any change to the timer since then voids the answer.
	lease time.Time
}

func (l *look) answered() bool {
	return l.answer != nil && l.timer.State != timers.Waiting && l.answer.lease.Equal(l.timer.LookAt)
}

// clearWithGateway reports whether the order may be closed now. If not, it has
// arranged what happens next.
func (p *pass) clearWithGateway(ctx context.Context, l *look) (bool, error) {
	switch {
	case p.Gateway.Gateway == nil:
		return true, nil
	case !l.answered():
		p.prepareToAsk(l)
		return false, nil
	case l.answer.err != nil:
		p.askAgain(l, "the gateway gave no clear answer: "+l.answer.err.Error())
		return false, nil
	case l.answer.Result == shop.TradePending:
		p.askAgain(l, "the gateway says that a payment is pending")
		return false, nil
	case l.answer.Result == shop.TradePaid:
		// Money that is already on its way back no longer holds the order.
		refunded, err := p.store.IsRefund(ctx, l.key, l.answer.PaymentID)
		if !refunded {
			p.holdForPayment(l)
		}
		return refunded, err
	default:
		return true, nil
	}
}

func (p *pass) prepareToAsk(l *look) {
	if l.hasSlot = l.hasSlot || p.gateway.take(); !l.hasSlot {
		l.next = queueForGateway
		return
	}
	if l.timer.State != timers.Held {
		p.move(l, timers.Ask)
	}
	p.postpone(l, p.Gateway.Timeout+leaseMargin)
	l.next = askGateway
}

func (p *pass) askAgain(l *look, cause string) {
	l.timer.Asks++
	if l.timer.State == timers.Held {
		p.postpone(l, backOff(retellFactor*p.RetryDelay, l.timer.Asks, longestRetell))
		return
	}
	// Only the waits between answers count, so a pause or an outage of ours uses up none of the patience.
	var waited time.Duration
	for tries := 1; tries < l.timer.Asks; tries++ {
		waited += backOff(p.RetryDelay, tries, longestRetry)
	}
	if waited >= p.Gateway.Patience {
		p.park(l, cause)
		return
	}
	p.putOff(l, cause, backOff(p.RetryDelay, l.timer.Asks, longestRetry))
}

func (p *pass) holdForPayment(l *look) {
	if l.timer.State != timers.Held {
		l.timer.Asks = 0
		p.note(l, timers.WasFoundPaid, l.answer.PaymentID)
	}
	p.move(l, timers.Hold)
	l.timer.Cause = "the gateway has payment " + l.answer.PaymentID + ", which the shop has yet to pass to Pay"
	p.emit(l, outbox.PaymentFound, "")
	p.askAgain(l, "")
}

// ask calls the gateway, outside any transaction, and brings the answer back for another look.
func (c *Closer) ask(it *item, lease time.Time) {
	ctx, cancel := context.WithTimeout(c.ctx, c.Gateway.Timeout)
	defer cancel()
	key, answers := it.key, make(chan gatewayAnswer, 1)
	go func() {
		var answer gatewayAnswer
		answer.err = duty.Guard(c.Log, func() (err error) {
			if answer.Trade, err = c.Gateway.Gateway.CloseTrade(ctx, key); err != nil {
				return err
			}
			return checkTrade(answer.Trade)
		})
		answers <- answer
	}()
	var answer gatewayAnswer
	select {
	case answer = <-answers:
	case <-ctx.Done(): // even if the gateway's code takes no notice of ctx
		answer.err = fmt.Errorf("none within %s", c.Gateway.Timeout)
	}
	answer.lease, it.answer = lease, &answer
	c.freeSlot(it)
	c.send(routes{{item: it, first: true}})
}

func checkTrade(trade shop.Trade) error {
	switch trade.Result {
	case shop.TradeClosed, shop.TradePending:
		return nil
	case shop.TradePaid:
		return timers.CheckPaymentID(trade.PaymentID)
	default:
		return fmt.Errorf("the result %.40q is not closed, pending or paid", trade.Result)
	}
}

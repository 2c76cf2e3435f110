package closer

import (
	"context"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// A shop that has yet to call Pay is told again, less and less often.
	retellFactor  = 10
	longestRetell = time.Hour

	causePending     = "the gateway says that a payment is pending"
	causeLongPending = "the gateway has said for a long time that a payment is pending"
)

// GatewayConfig is the payment gateway, if Gateway is not nil, and the bounds on calling it.
type GatewayConfig struct {
	Gateway     shop.Gateway
	Timeout     time.Duration
	Concurrency int
	Patience    time.Duration
}

// callGateway runs outside any transaction.
func (c *Closer) callGateway(request shop.TradeRequest, in slot) (trade shop.Trade, err error) {
	timeout := c.Gateway.Timeout
	if in == quickSlot {
		timeout = min(timeout, quickCallTimeout)
	}
	rate := shop.Rate{Name: "gateway"}
	if rated, hasRate := c.Gateway.Gateway.(shop.RatedGateway); hasRate {
		rate = rated.Rate(request.Provider)
	}
	err = c.withinRate(rate, func() (err error) {
		trade, err = callWithin(c.ctx, c.Log, timeout, func(ctx context.Context) (shop.Trade, error) {
			return shop.CloseTrade(ctx, c.Gateway.Gateway, request)
		})
		return err
	})
	if err != nil {
		return trade, err
	}
	return trade, checkTrade(trade)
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

// takeGatewayAnswer reports whether the order can no longer be paid. If it still can, its next look is arranged.
func (a *attempt) takeGatewayAnswer(ctx context.Context, t *task) (tradeIsClosed bool, err error) {
	switch answer := t.answer; {
	case answer.tradeErr != nil:
		a.afterUnclearAnswer(t, "the gateway gave no clear answer: "+answer.tradeErr.Error())
		return false, nil
	case answer.trade.Result == shop.TradePending:
		a.afterPending(t)
		return false, nil
	case answer.trade.Result == shop.TradePaid:
		held, err := a.holdForPayment(ctx, t, answer.trade.PaymentID, answer.row)
		return !held, err
	default:
		return true, nil
	}
}

// timeAsking adds up the waits between the gateway's answers. So a pause or an outage of ours uses up no patience.
func (a *attempt) timeAsking(t *task) (waited time.Duration) {
	for tries := 1; tries < t.timer.Asks; tries++ {
		waited += backOff(a.RetryDelay, tries, longestRetry)
	}
	return waited
}

func (a *attempt) afterUnclearAnswer(t *task, cause string) {
	t.timer.Asks++
	switch {
	case t.timer.State == timers.Held:
		a.retellLater(t)
	case a.timeAsking(t) >= a.Gateway.Patience:
		a.park(t, cause)
	default:
		a.putOff(t, cause, backOff(a.RetryDelay, t.timer.Asks, longestRetry))
	}
}

// afterPending never gives up, because a bank debit takes days. Past the patience it tells a person.
func (a *attempt) afterPending(t *task) {
	t.timer.Asks++
	pendingFor := max(a.timeAsking(t), t.timer.ReadAt.Sub(t.timer.Deadline))
	switch {
	case t.timer.State == timers.Held:
		a.retellLater(t)
	case pendingFor < a.Gateway.Patience:
		a.putOff(t, causePending, backOff(a.RetryDelay, t.timer.Asks, longestRetry))
	default:
		a.mismatches = append(a.mismatches, timers.Mismatch{Key: t.key, Kind: timers.PaymentPending})
		// The patience starts again, or the first unclear answer in all those days would park the order.
		t.timer.Asks = 1
		a.putOff(t, causeLongPending, longPendingDelay(pendingFor, a.RetryDelay))
	}
}

func (a *attempt) retellLater(t *task) {
	a.postpone(t, backOff(retellFactor*a.RetryDelay, t.timer.Asks, longestRetell))
}

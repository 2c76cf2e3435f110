package closer

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/shop"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// leaseMargin is the time for recording an answer before another replica may call again.
	leaseMargin  = time.Second
	causeRefused = "it waits for its turn among the calls"
)

// hasAnswer reports whether a call has been answered, and nobody has changed the timer since it was made.
func (t *task) hasAnswer() bool {
	return t.answer != nil && t.timer.State != timers.Waiting && t.answer.lease.Equal(t.timer.LookAt)
}

// callsFirst returns those of the unpaid orders that need no call, or no further one, before they close.
func (a *attempt) callsFirst(ctx context.Context, unpaid []*task) (closing []*task, err error) {
	if a.Gateway.Gateway == nil && a.Cancel.Code == nil {
		return unpaid, nil
	}
	rows, err := a.readTrades(ctx, unpaid)
	if err != nil {
		return nil, err
	}
	for _, t := range unpaid {
		if a.waitIfRefused(t) {
			continue
		}
		row := rows[t.key]
		if rows != nil {
			held, err := a.holdForEarlierTrade(ctx, t, row)
			if err != nil {
				return nil, err
			}
			if held {
				continue
			}
		}
		// If the gateway has said that it holds money, it is asked again even if the row says that no trade was opened.
		tradeIsClosed := a.Gateway.Gateway == nil || row.NeverOpened && t.timer.State != timers.Held
		answered := t.hasAnswer() && t.answer.row == row
		if answered && !tradeIsClosed {
			tradeIsClosed, err = a.takeGatewayAnswer(ctx, t)
			if err != nil {
				return nil, err
			}
			if !tradeIsClosed {
				continue
			}
		}
		switch {
		case tradeIsClosed && a.Cancel.Code == nil:
			closing = append(closing, t)
		case answered && t.answer.calledCancelCode():
			a.takeCancelAnswer(t, shop.Unpaid)
		default:
			a.planCall(t, row, tradeIsClosed)
		}
	}
	return closing, nil
}

func (a *attempt) readTrades(ctx context.Context, tasks []*task) (map[string]shop.OrderTrade, error) {
	reader, reads := a.Shop.(shop.TradeReader)
	if !reads || a.Gateway.Gateway == nil || len(tasks) == 0 {
		return nil, nil
	}
	return a.askShop(ctx, tasks, reader.Trades)
}

// planCall leases the timer, so that no other replica calls for this order
// meanwhile. It needs a slot first, or the lease could run out in the queue for one.
func (a *attempt) planCall(t *task, row shop.OrderTrade, skipGateway bool) {
	t.firstCall = t.timer.Asks == 0 && t.timer.Cause == ""
	if !a.slots.tryTake(t) {
		t.next = queueForCall
		return
	}
	if t.timer.State != timers.Held {
		a.move(t, timers.Ask)
	}
	lease := longestSlotWait + leaseMargin
	if !skipGateway {
		lease += longestRateWait + a.Gateway.Timeout
	}
	if a.Cancel.Code != nil {
		lease += longestRateWait + a.Cancel.Timeout
	}
	a.postpone(t, lease)
	t.next = makeCall
	t.call = &call{lease: t.timer.LookAt, row: row, skipGateway: skipGateway, request: shop.TradeRequest{
		Key:       t.key,
		Scope:     a.Scope,
		Deadline:  t.timer.Deadline,
		Reason:    closeReason(t.timer),
		Provider:  row.Provider,
		Reference: row.Reference,
	}}
}

// describeCalls adds what the shop says of an order to the call that is planned for it.
func (a *attempt) describeCalls(ctx context.Context, tasks []*task) error {
	var calling []*task
	for _, t := range tasks {
		if t.next == makeCall {
			calling = append(calling, t)
		}
	}
	describer, describes := a.Shop.(shop.Describer)
	if !describes || len(calling) == 0 {
		return nil
	}
	orders, err := a.askShop(ctx, calling, describer.Describe)
	for _, t := range calling {
		if json.Valid(orders[t.key]) {
			t.call.request.Order = orders[t.key]
		}
	}
	return err
}

// waitIfRefused postpones an order whose call was refused, and reports whether it did.
// That is no fault of the order, so it uses up no attempt and no patience.
func (a *attempt) waitIfRefused(t *task) bool {
	if !t.hasAnswer() || t.answer.refusal == nil {
		return false
	}
	t.timer.Cause = cmp.Or(t.timer.Cause, causeRefused)
	a.postpone(t, min(max(t.answer.refusal.After, shortestPutOff), longestRetell))
	return true
}

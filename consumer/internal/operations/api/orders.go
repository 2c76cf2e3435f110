package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const orderPath = ordersPath + "{key}"

type planInput struct {
	Keyed
	Body *struct {
		After        *string `json:"after,omitempty" example:"15m" doc:"The time to pay, from 100ms to a year. The default is ORDERTIMEOUT_TIMEOUT."`
		RemindBefore *string `json:"remind_before,omitempty" example:"5m" doc:"A reminder event this long before the deadline. There is none for 0s, or if the time to pay is no longer."`
	}
}

type rescheduleInput struct {
	Keyed
	Body struct {
		Deadline *time.Time `json:"deadline,omitempty" doc:"The new deadline. Give this or after."`
		After    *string    `json:"after,omitempty" example:"15m" doc:"The time from now, on the database's clock."`
	}
}

// Paged is the input that picks a page.
type Paged struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type listInput struct {
	State  string `query:"state" doc:"A state, or open (the default), overdue or put_off."`
	Prefix string `query:"prefix" doc:"In place of state: the orders, in any state, whose keys begin so."`
	Paged
}

func (r routes) addOrders() {
	r.add(http.MethodPut, orderPath, "schedule", "Start an order's timer; repeating it changes nothing", planned(r.Operator.Schedule))
	r.add(http.MethodGet, orderPath, "show", "Read an order with its timeline and payments", byKey(r.Operator.Show))
	r.add(http.MethodPost, orderPath+"/cancel", "cancel", "Have an order closed and released now", byKey(r.Operator.Cancel))
	r.add(http.MethodPost, orderPath+"/forget", "forget", "Stop the timer and release nothing", byKey(r.Operator.Forget))
	r.add(http.MethodPost, orderPath+"/reopen", "reopen", "Start a finished timer again; the shop makes the order unpaid and reserves its stock", planned(r.Operator.Reopen))
	r.add(http.MethodPost, orderPath+"/retry", "retry", "Try a parked order's close again", byKey(r.Operator.Retry))
	r.add(http.MethodPost, orderPath+"/reschedule", "reschedule", "Move the deadline, later or earlier",
		func(ctx context.Context, in *rescheduleInput) (operator.Order, error) {
			after, err := parseSpan("after", in.Body.After)
			if err != nil {
				return operator.Order{}, err
			}
			return r.Operator.Reschedule(ctx, in.Key, in.Body.Deadline, after)
		})
	r.add(http.MethodGet, "/v1/orders", "list", "List orders", func(ctx context.Context, in *listInput) (operator.OrderPage, error) {
		return r.Operator.List(ctx, operator.Listing{State: in.State, Prefix: in.Prefix, Paging: operator.Paging(in.Paged)})
	})
	r.add(http.MethodPost, "/v1/close-due", "close-due", "Close those of the orders that are due, and return their states", r.closeDue)
}

func byKey[Out any](call func(context.Context, string) (Out, error)) func(context.Context, *Keyed) (Out, error) {
	return func(ctx context.Context, in *Keyed) (Out, error) { return call(ctx, in.Key) }
}

func planned(call func(context.Context, string, operator.Plan) (operator.Order, error)) func(context.Context, *planInput) (operator.Order, error) {
	return func(ctx context.Context, in *planInput) (order operator.Order, err error) {
		var plan operator.Plan
		if in.Body != nil {
			if plan.After, err = parseSpan("after", in.Body.After); err != nil {
				return order, err
			}
			if plan.RemindBefore, err = parseSpan("remind_before", in.Body.RemindBefore); err != nil {
				return order, err
			}
		}
		return call(ctx, in.Key, plan)
	}
}

func parseSpan(field string, text *string) (*time.Duration, error) {
	if text == nil {
		return nil, nil
	}
	span, err := settings.ParseDuration(*text)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %.200s", timers.ErrInvalid, field, err.Error())
	}
	return &span, nil
}

type closeDueInput struct {
	Body struct {
		Keys []string `json:"keys" maxItems:"1000"`
	}
}

// PageOrder is what a buyer's page needs to know of an order.
type PageOrder struct {
	Key         string       `json:"key"`
	State       timers.State `json:"state" enum:"waiting,closing,held,parked,paid,closed,ended,forgotten"`
	Deadline    time.Time    `json:"deadline"`
	Payable     bool         `json:"payable" doc:"False from the deadline on, even if the close has yet to happen."`
	RemainingMS int64        `json:"remaining_ms"`
}

// PageOrders is a list and not an object, whose keys PHP would turn into numbers.
type PageOrders struct {
	Orders []PageOrder `json:"orders" doc:"Those that have a timer, in the order asked for."`
}

func (r routes) closeDue(ctx context.Context, in *closeDueInput) (PageOrders, error) {
	found, err := r.Consumer.CloseDue(ctx, in.Body.Keys...)
	page := PageOrders{Orders: make([]PageOrder, 0, len(found))}
	for _, key := range in.Body.Keys {
		order, hasTimer := found[key]
		if !hasTimer {
			continue
		}
		page.Orders = append(page.Orders, PageOrder{
			Key:         key,
			State:       order.State,
			Deadline:    order.Deadline,
			Payable:     order.Payable,
			RemainingMS: order.Remaining.Milliseconds(),
		})
	}
	return page, err
}

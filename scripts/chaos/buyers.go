package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ordertimeout/ordertimeout/scripts/chaos/checker"
	"github.com/ordertimeout/ordertimeout/scripts/chaos/wire"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
)

const (
	// A checkout places from one to largestCart orders, as a marketplace makes one for each seller.
	largestCart = 9
	tills       = 6
	retryPause  = 250 * time.Millisecond
)

// buyers check out, pay, cancel and extend, and write down what they are told.
type buyers struct {
	lab    *lab
	client *http.Client
	// changing bounds the payments, cancels and extensions that are under way.
	changing    chan struct{}
	carts       atomic.Uint64
	placed      atomic.Int64
	rushing     atomic.Bool
	lastOrders  atomic.Bool
	brokerFault atomic.Pointer[string]
	blockage    atomic.Pointer[string]
	busy        sync.WaitGroup

	mu       sync.Mutex
	evidence checker.Evidence
}

func newBuyers(l *lab) *buyers {
	b := &buyers{lab: l, changing: make(chan struct{}, 12), evidence: checker.Evidence{Orders: map[string]*checker.Order{}}}
	// The storefront gives up on a statement long before this.
	b.client = &http.Client{Timeout: 90 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}
	b.brokerFault.Store(new(""))
	b.blockage.Store(new(""))
	return b
}

func (b *buyers) start(ctx context.Context) {
	interval := tills * time.Second * (1 + largestCart) / 2 / time.Duration(b.lab.rate)
	for range tills {
		b.busy.Go(func() {
			pace := time.NewTicker(interval)
			defer pace.Stop()
			for ctx.Err() == nil && (!b.lastOrders.Load() || b.placed.Load() < int64(b.lab.orders)) {
				if b.checkOut(ctx, b.carts.Add(1)) == wire.DatabaseFailed {
					sleep(ctx, retryPause)
				}
				if !b.rushing.Load() {
					<-pace.C
				}
			}
		})
	}
}

// finish returns when enough orders are placed and every buyer has an answer.
func (b *buyers) finish() {
	b.lastOrders.Store(true)
	b.rushing.Store(true)
	b.busy.Wait()
}

func (b *buyers) checkOut(ctx context.Context, cart uint64) wire.Result {
	random := rand.New(rand.NewPCG(b.lab.seed, cart))
	checkout := wire.Checkout{Abandon: random.IntN(100) == 0}
	for i := range 1 + random.Int64N(largestCart) {
		checkout.Orders = append(checkout.Orders, newOrder(int64(cart)*(largestCart+1)+i, random))
	}
	told := checker.Checkout{BrokerFault: *b.brokerFault.Load(), Blockage: *b.blockage.Load()}
	sent := time.Now()
	answer := b.call("/checkout", encode(checkout))
	told.Answer = answer
	b.mu.Lock()
	defer b.mu.Unlock()
	b.evidence.Checkouts = append(b.evidence.Checkouts, told)
	for _, order := range checkout.Orders {
		b.evidence.Orders[order.Key] = &checker.Order{Placed: answer.Result, Delay: order.Delay}
		if answer.Result != wire.Done {
			continue
		}
		b.placed.Add(1)
		if act := pickHabit(order, random); act != nil {
			one := &buyer{buyers: b, key: order.Key, told: b.evidence.Orders[order.Key], random: rand.New(rand.NewPCG(random.Uint64(), 0))}
			b.busy.Go(func() { one.follow(ctx, act, sent.Add(order.Delay)) })
		}
	}
	return answer.Result
}

func newOrder(id int64, random *rand.Rand) wire.Order {
	order := wire.Order{Key: strconv.FormatInt(id, 10), Delay: wire.Timeout}
	for range 2 {
		order.Lines = append(order.Lines, sampleshop.Line{SKU: 1 + random.Int64N(skus), Quantity: 1 + random.Int64N(3)})
	}
	if id%4 == 0 {
		order.Coupon = id
	}
	switch dice := random.IntN(100); {
	case dice < 1:
		order.Unscheduled = true
		order.Delay = wire.RowTimeout
	case dice < 11:
		order.Delay = time.Duration(100+random.IntN(7000)) * time.Millisecond
	}
	return order
}

// insist repeats a call until the answer is clear, as a gateway does with its callbacks.
func (b *buyers) insist(ctx context.Context, path string, change wire.Change) wire.Result {
	b.changing <- struct{}{}
	defer func() { <-b.changing }()
	var answer wire.Answer
	for began := time.Now(); ctx.Err() == nil; sleep(ctx, retryPause) {
		answer = b.call(path, encode(change))
		if answer.Error == "" {
			break
		}
		if time.Since(began) > b.lab.outage+patience {
			b.lab.abort(fmt.Errorf("%s for order %s keeps failing: %s", path, change.Key, answer.Error))
		}
	}
	return answer.Result
}

func encode[Request wire.Checkout | wire.Change](request Request) []byte {
	body, _ := json.Marshal(request) // these types always can be
	return body
}

// call goes to a storefront that is up, as a load balancer would.
func (b *buyers) call(path string, body []byte) wire.Answer {
	storefront := b.lab.storefronts[rand.IntN(2)].current.Load()
	if storefront.doomed.Load() {
		storefront = b.lab.storefronts[0].current.Load()
	}
	var answer wire.Answer
	response, err := b.client.Post(storefront.url+path, "application/json", bytes.NewReader(body))
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(&answer)
	}
	switch {
	case os.IsTimeout(err):
		return wire.Answer{Result: wire.Hung, Error: err.Error()}
	case err != nil:
		return wire.Answer{Result: wire.Lost, Error: err.Error()}
	}
	return answer
}

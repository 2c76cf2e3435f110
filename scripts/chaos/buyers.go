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

	"github.com/ordertimeout/ordertimeout/producer"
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
	busy        sync.WaitGroup

	mu       sync.Mutex
	evidence checker.Evidence
}

func newBuyers(l *lab) *buyers {
	b := &buyers{lab: l, changing: make(chan struct{}, 12), evidence: checker.Evidence{Orders: map[string]*checker.Order{}}}
	// The storefront gives up on a statement long before this.
	b.client = &http.Client{Timeout: 90 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}
	b.brokerFault.Store(new(""))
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
	fault, sent := *b.brokerFault.Load(), time.Now()
	answer := b.call("/checkout", encode(checkout))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.evidence.Checkouts = append(b.evidence.Checkouts, checker.Checkout{Answer: answer, BrokerFault: fault})
	for _, order := range checkout.Orders {
		told := &checker.Order{Placed: answer.Result, Delay: order.Delay}
		if b.evidence.Orders[order.Key] = told; answer.Result != wire.Done {
			continue
		}
		b.placed.Add(1)
		if dice := random.IntN(100); dice < 20 {
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			b.busy.Go(func() { b.follow(ctx, order.Key, told, sent.Add(order.Delay), dice, own) })
		}
	}
	return answer.Result
}

func newOrder(id int64, random *rand.Rand) wire.Order {
	order := wire.Order{Order: sampleshop.Order{Key: strconv.FormatInt(id, 10)}, Delay: wire.Timeout}
	for range 2 {
		order.Lines = append(order.Lines, sampleshop.Line{SKU: 1 + random.Int64N(skus), Quantity: 1 + random.Int64N(3)})
	}
	if id%4 == 0 {
		order.Coupon = id
	}
	if random.IntN(10) == 0 {
		order.Delay = time.Duration(100+random.IntN(7000)) * time.Millisecond
	}
	return order
}

// follow is what one buyer in five does next, mostly within moments of the deadline.
func (b *buyers) follow(ctx context.Context, key string, told *checker.Order, deadline time.Time, dice int, random *rand.Rand) {
	if random.IntN(4) == 0 {
		sleep(ctx, time.Until(deadline)/2)
	} else {
		sleep(ctx, time.Until(deadline)+time.Duration(random.IntN(250)-50)*time.Millisecond)
	}
	told.Payments = map[string][]producer.Outcome{}
	pay := func(id string) {
		told.Payments[id] = append(told.Payments[id], producer.Outcome(b.insist(ctx, "/pay", wire.Change{Key: key, PaymentID: id})))
	}
	switch {
	case dice < 12:
		pay("first")
		if again := random.IntN(10); again < 2 {
			pay([]string{"first", "second"}[again])
		}
	case dice < 13:
		if b.insist(ctx, "/mark", wire.Change{Key: key, PaymentID: "marked"}) == wire.Done {
			told.MarkedPaid = "marked"
		}
	case dice < 16:
		told.CancelledAt = time.Now()
		if told.Cancelled = b.insist(ctx, "/cancel", wire.Change{Key: key}) == wire.Done; dice == 13 {
			pay("first")
		}
	default:
		later := time.Now().Add(told.Delay + time.Duration(random.IntN(2000))*time.Millisecond)
		if b.insist(ctx, "/extend", wire.Change{Key: key, Deadline: later}) == wire.Done {
			told.ExtendedTo = later
		}
	}
}

// insist repeats a call until the answer is clear, as a gateway does with its callbacks.
func (b *buyers) insist(ctx context.Context, path string, change wire.Change) wire.Result {
	b.changing <- struct{}{}
	defer func() { <-b.changing }()
	var answer wire.Answer
	for began := time.Now(); ctx.Err() == nil; sleep(ctx, retryPause) {
		if answer = b.call(path, encode(change)); answer.Error == "" {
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

package rabbit

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/ordertimeout/ordertimeout/shared/timers"
)

const (
	// BufferedAlarms is how many alarms wait for a broker that is away.
	BufferedAlarms = 100_000
	// Lead is how early the last hop aims to arrive. The consumer waits out the
	// rest in memory, so the broker's own latency does not make the close late.
	Lead = 200 * time.Millisecond
	// headStart does the same for the timeout's own queue, through the message's TTL.
	headStart = 30 * time.Millisecond
	// maxBufferWait is how long an alarm may wait here and still use the timeout's own queue. It covers a
	// first connection. The message's TTL makes up for the wait, unless newer ones are ahead of it.
	maxBufferWait = 2 * time.Second
	// spacing is the least time between sends. A message costs a quorum queue
	// several writes to disk whatever it holds, and its TTL makes up for the wait.
	spacing = 25 * time.Millisecond
	// maxAlarmsPerSend fills a send. Even the longest keys, each to another queue, make fewer than MaxSend messages.
	maxAlarmsPerSend = 10_000
)

// Request is an alarm to publish.
type Request struct {
	timers.Alarm
	Misses uint8
	// Confirmed, if set, is called once the broker holds the alarm.
	Confirmed func()
}

type queued struct {
	Request
	since time.Time
}

// Publisher sets alarms in the wait queues, in the background.
type Publisher struct {
	names   Names
	timeout time.Duration
	sender  *Sender
	log     *slog.Logger
	buffer  chan queued
	dropped atomic.Int64
	// unsent counts what the broker has not confirmed.
	unsent   atomic.Int64
	flushing chan struct{}
}

// NewPublisher returns a publisher that is idle until Run. An alarm of exactly
// timeout gets a queue of its own; timeout may be zero for none.
func NewPublisher(broker *Broker, names Names, timeout time.Duration, log *slog.Logger) *Publisher {
	delays := Ladder
	if timeout > 0 {
		delays = append([]time.Duration{timeout}, Ladder...)
	}
	declare := func(ctx context.Context, s *Session) error { return names.Declare(ctx, s, delays...) }
	return &Publisher{
		names: names, timeout: timeout, log: log,
		sender: &Sender{Broker: broker, Name: "alarms", Declare: declare},
		buffer: make(chan queued, BufferedAlarms), flushing: make(chan struct{}),
	}
}

// Offer never waits. If the buffer is full it drops the alarm, which leaves
// the order to the sweeper, and returns false.
func (p *Publisher) Offer(request Request) bool {
	p.unsent.Add(1)
	select {
	case p.buffer <- queued{Request: request, since: time.Now()}:
		return true
	default:
		p.unsent.Add(-1)
		p.dropped.Add(1)
		return false
	}
}

// Unsent is the number of alarms that the broker has yet to confirm.
func (p *Publisher) Unsent() int { return int(p.unsent.Load()) }

// Flush makes Run return once all is sent. Call it once.
func (p *Publisher) Flush() { close(p.flushing) }

// Run publishes until ctx ends or a Flush completes. When it is quiet an alarm
// goes at once, in a message of its own; under load many share one.
func (p *Publisher) Run(ctx context.Context) {
	defer p.sender.Close()
	pause := Reconnection()
	var batch []queued
	var sent time.Time
	failing := false
	for {
		batch = p.fill(batch)
		if len(batch) > 0 && len(batch) < maxAlarmsPerSend {
			p.pace(ctx, sent)
			batch = p.fill(batch)
			sent = time.Now()
		}
		var err error
		batch, err = p.send(ctx, batch)
		if ctx.Err() != nil {
			return
		}
		if dropped := p.dropped.Swap(0); dropped > 0 {
			p.log.Warn("the publish buffer is full; the sweeper will close these orders", "dropped", dropped)
		}
		if err != nil && !failing {
			p.log.Warn("cannot publish; trying again until it works", "error", err)
		} else if err == nil && failing {
			p.log.Info("publishing again")
		}
		var retry <-chan time.Time
		failing = err != nil
		if failing {
			p.sender.Close() // the next connection declares whatever went missing
			retry = time.After(pause.NextBackOff())
		} else {
			pause.Reset()
		}
		intake := p.buffer
		flushing := p.flushing
		// Alarms that failed go first, so nothing but the retry may end the wait.
		if len(batch) > 0 {
			intake = nil
			flushing = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case alarm := <-intake:
			batch = append(batch, alarm)
		case <-flushing:
			if len(p.buffer) == 0 {
				return
			}
		}
	}
}

// pace waits out the spacing that follows a send.
func (p *Publisher) pace(ctx context.Context, sent time.Time) {
	select {
	case <-time.After(time.Until(sent.Add(spacing))):
	case <-p.flushing:
	case <-ctx.Done():
	}
}

// Reconnection is the pause between attempts to reach a server.
func Reconnection() *backoff.ExponentialBackOff {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = 100 * time.Millisecond
	pause.MaxInterval = 1500 * time.Millisecond
	return pause
}

func (p *Publisher) fill(batch []queued) []queued {
	for len(batch) < maxAlarmsPerSend && len(p.buffer) > 0 {
		batch = append(batch, <-p.buffer)
	}
	return batch
}

// send returns the alarms that must be sent again.
func (p *Publisher) send(ctx context.Context, batch []queued) (again []queued, err error) {
	// Connecting comes first, as the time that it takes decides the queue.
	if err := p.sender.Open(ctx); err != nil || len(batch) == 0 {
		return batch, err
	}
	packed := p.pack(batch)
	messages := make([]Outgoing, len(packed))
	for i, one := range packed {
		body, err := json.Marshal(one.message)
		if err != nil {
			return batch, fmt.Errorf("encode message: %w", err)
		}
		messages[i] = Outgoing{RoutingKey: one.queue, ContentType: "application/json", MessageId: rand.Text(), Body: body}
		messages[i].Headers = p.names.headers()
		if one.ttl > 0 {
			messages[i].Expiration = strconv.FormatInt(one.ttl.Milliseconds(), 10)
		}
	}
	for i, result := range p.sender.Send(ctx, messages) {
		if result != nil {
			again = append(again, packed[i].alarms...)
			err = result
			continue
		}
		p.unsent.Add(-int64(len(packed[i].alarms)))
		for _, alarm := range packed[i].alarms {
			if alarm.Confirmed != nil {
				alarm.Confirmed()
			}
		}
	}
	return again, err
}

// packedMessage holds alarms that go to one queue together.
type packedMessage struct {
	queue string
	// ttl, if set, is a little less than the queue's own.
	ttl     time.Duration
	message Message
	alarms  []queued
	bytes   int
}

func (p *Publisher) pack(batch []queued) []*packedMessage {
	type address struct {
		delay  time.Duration
		misses uint8
	}
	var packed []*packedMessage
	open := map[address]*packedMessage{}
	now := time.Now()
	for _, alarm := range batch {
		to := address{delay: p.hop(alarm.In, now.Sub(alarm.since)), misses: alarm.Misses}
		current := open[to]
		if current == nil || current.bytes >= sentMessageBytes {
			current = &packedMessage{queue: p.names.Close(), message: Message{Misses: to.misses}}
			if to.delay > 0 {
				current.queue = p.names.Wait(to.delay)
			}
			if to.delay > 0 && to.delay == p.timeout {
				current.ttl = max(to.delay-now.Sub(alarm.since)-headStart, time.Millisecond)
			}
			open[to] = current
			packed = append(packed, current)
		}
		current.message.Keys = append(current.message.Keys, alarm.Key)
		current.alarms = append(current.alarms, alarm)
		current.bytes += len(alarm.Key) + len(`"",`)
	}
	return packed
}

// hop returns the delay of the queue for an alarm, or zero to go straight to the consumers.
func (p *Publisher) hop(in, waited time.Duration) time.Duration {
	if in == p.timeout && waited < maxBufferWait {
		return in
	}
	if i := slices.IndexFunc(Ladder, func(delay time.Duration) bool { return delay <= in-waited-Lead }); i >= 0 {
		return Ladder[i]
	}
	return 0
}

package closer

import (
	"testing"
	"testing/synctest"
	"time"
)

var (
	slowBatch  = sample{orders: 2, closed: 2, took: 2 * slowAttempt}
	quickBatch = sample{orders: 2, closed: 2, took: slowAttempt / 2}
)

// feed gives the gauge one batch every 30 ms for a while, and returns the time of the last.
func feed(g *loadGauge, from time.Time, lasting time.Duration, batch sample) (last time.Time) {
	for after := time.Duration(0); after <= lasting; after += 30 * time.Millisecond {
		last = from.Add(after)
		g.learn(batch, last)
	}
	return last
}

func TestOneStallDoesNotMakeTheDatabaseBusy(t *testing.T) {
	g := new(loadGauge)
	now := time.Now()
	for range 2 * mainWorkers {
		g.learn(slowBatch, now)
	}
	if g.databaseIsBusy(now) {
		t.Error("it is busy after batches that one stall has slowed")
	}
}

func TestTheDatabaseIsBusyWhileSmallBatchesStaySlow(t *testing.T) {
	g := new(loadGauge)
	now := feed(g, time.Now(), 2*busySpell, slowBatch)
	if !g.databaseIsBusy(now) || g.databaseIsBusy(now.Add(time.Second)) {
		t.Error("they must count now, and not a second later")
	}
	g.learn(quickBatch, now)
	if !g.databaseIsBusy(now) {
		t.Error("one quick batch has ended the spell")
	}
	g.learn(quickBatch, now)
	now = feed(g, now, 2*busySpell, sample{orders: 1000, closed: 1000, took: 10 * slowAttempt})
	if g.databaseIsBusy(now) {
		t.Error("it is busy after quick small batches and slow large ones")
	}
}

func TestGatheringEndsEarlyForAReaderOrABacklog(t *testing.T) {
	const arrival = 10 * time.Millisecond
	newTasks := func(n int, request Request) (tasks []*task) {
		for range n {
			tasks = append(tasks, &task{request: &request})
		}
		return tasks
	}
	for name, c := range map[string]struct {
		arriving []*task
		want     time.Duration
	}{
		"a few more orders": {newTasks(5, Request{}), gatherTime},
		"a reader":          {newTasks(1, Request{Urgent: true}), arrival},
		"a backlog":         {newTasks(firstBatch, Request{}), arrival},
	} {
		synctest.Test(t, func(t *testing.T) {
			// All workers count as taken, so that none starts on the tasks.
			closer := &Closer{queue: queue{ready: newTasks(1, Request{}), workers: mainWorkers}}
			start := time.Now()
			feed(&closer.load, start.Add(-2*busySpell), 2*busySpell, slowBatch)
			time.AfterFunc(arrival, func() {
				closer.mu.Lock()
				defer closer.mu.Unlock()
				closer.enqueueLocked(c.arriving)
			})
			closer.gather()
			if waited := time.Since(start); waited != c.want {
				t.Errorf("%s: gathered for %s, want %s", name, waited, c.want)
			}
		})
	}
}

package producer_test

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestSchedulingAgainChangesNothing(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, schedule(t, db, p, "A1"))
	first := timerOf(t, db, "A1").Deadline
	must(t, schedule(t, db, p, "A1", producer.After(time.Second)))
	if again := timerOf(t, db, "A1").Deadline; again != first {
		t.Errorf("the deadline moved from %s to %s", first, again)
	}
	pay(t, db, p, "A1", "p", producer.Accepted)
	refused(t, "a finished timer", schedule(t, db, p, "A1"), producer.ErrFinished)
}

func TestScheduleReplacesADiscoveredDeadlineUnlessTheShopHasMovedIt(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, db.Exec(`INSERT INTO ordertimeout_timers (order_key, deadline, state, discovered) VALUES
		('armed', '2001-01-01', 'waiting', TRUE), ('moved', '2001-01-01', 'waiting', TRUE), ('reopened', '2001-01-01', 'closed', TRUE)`).Error)
	armed := timerOf(t, db, "armed")
	armed.LookAt = armed.FirstLook()
	must(t, db.Transaction(func(tx *gorm.DB) error {
		return errors.Join(timers.Store{Conn: dbconn.Of(tx)}.Save(t.Context(), armed),
			p.Reschedule(t.Context(), tx, "moved", time.Now().Add(time.Hour)), p.Reopen(t.Context(), tx, "reopened"))
	}))
	for key, replaced := range map[string]bool{"armed": true, "moved": false, "reopened": false} {
		before := timerOf(t, db, key).Deadline
		must(t, schedule(t, db, p, key, producer.After(time.Minute)))
		if after := timerOf(t, db, key).Deadline; after.Equal(before) == replaced {
			t.Errorf("%s: Schedule took the deadline from %s to %s", key, before, after)
		}
	}
}

func TestScheduleIsOneStatementAndLeavesTheSessionAlone(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	must(t, db.Session(&gorm.Session{PrepareStmt: true}).Transaction(func(tx *gorm.DB) error {
		count := func() (total int) {
			var counters []struct{ Value int }
			must(t, tx.Raw("SHOW SESSION STATUS WHERE variable_name IN ('Questions', 'Com_stmt_prepare')").Scan(&counters).Error)
			for _, counter := range counters {
				total += counter.Value
			}
			return total
		}
		must(t, tx.Exec("DO LAST_INSERT_ID(77)").Error)
		count()
		before := count()
		idle := count()
		must(t, p.Schedule(t.Context(), tx, "A1"))
		if statements := count() - idle - (idle - before); statements != 1 {
			t.Errorf("Schedule ran %d statements", statements)
		}
		var id int
		if must(t, tx.Raw("SELECT LAST_INSERT_ID()").Scan(&id).Error); id != 77 {
			t.Errorf("LAST_INSERT_ID() became %d", id)
		}
		return nil
	}))
}

func TestEachKeyIsItsOwn(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	keys := []string{"a1", "A1", "A1 ", " ", "7", "07", "it's", `back\slash`, "?", "@keys", "订单🛒", "\x00", "'); DROP TABLE x; --", strings.Repeat("k", 128)}
	for _, key := range keys {
		must(t, schedule(t, db, p, key))
	}
	for _, key := range keys {
		pay(t, db, p, key, key, producer.Accepted)
		pay(t, db, p, key, key, producer.Duplicate)
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	db, p := setUp(t, producer.Config{})
	ctx := t.Context()
	for _, key := range []string{"", strings.Repeat("k", 129), "\xff"} {
		refused(t, "key "+strconv.Quote(key), schedule(t, db, p, key), producer.ErrInvalid)
	}
	for _, option := range []producer.Option{
		producer.After(0), producer.After(99 * time.Millisecond), producer.After(367 * 24 * time.Hour),
		producer.RemindBefore(-time.Second),
	} {
		refused(t, "an option out of range", schedule(t, db, p, "A1", option), producer.ErrInvalid)
	}
	for _, tx := range []*gorm.DB{nil, db, db.Session(&gorm.Session{PrepareStmt: true}), producer.SQLTx(nil)} {
		refused(t, "no transaction", p.Schedule(ctx, tx, "A1"), producer.ErrNoTransaction)
	}
	must(t, schedule(t, db, p, "A1"))
	must(t, db.Transaction(func(tx *gorm.DB) error {
		_, err := p.Pay(ctx, tx, "A1", "")
		refused(t, "an empty payment id", err, producer.ErrInvalid)
		refused(t, "the zero time", p.Reschedule(ctx, tx, "A1", time.Time{}), producer.ErrInvalid)
		refused(t, "two years ahead", p.Reschedule(ctx, tx, "A1", time.Now().AddDate(2, 0, 0)), producer.ErrInvalid)
		return nil
	}))
	for named, config := range map[string]producer.Config{
		"Timeout": {Timeout: 30}, "RemindBefore": {RemindBefore: time.Hour}, "scope": {Scope: "a.b"}, "prefix": {Prefix: "a b"},
		"AMQPURL": {AMQPURL: "amqp://shop:hunter2%@host:port/"},
	} {
		if _, err := producer.New(db, config); err == nil || !strings.Contains(err.Error(), named) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a bad %s: got %v", named, err)
		}
	}
}

func TestABurstSharesMessagesAndShutdownFlushesThemAll(t *testing.T) {
	t.Parallel()
	url, prefix := testservers.RabbitMQ(t)
	db, p := setUp(t, producer.Config{AMQPURL: url, Prefix: prefix})
	const orders, spacing = 2000, 25 * time.Millisecond
	began := time.Now()
	must(t, db.Transaction(func(tx *gorm.DB) error {
		for n := range orders {
			must(t, p.Schedule(t.Context(), tx, strconv.Itoa(n)))
		}
		return nil
	}))
	must(t, p.Shutdown(t.Context()))
	// The keys fill four messages, and the first and last sends are not spaced.
	messages := 0
	most := int(time.Since(began)/spacing) + 8

	connection, err := amqp.Dial(url)
	must(t, err)
	defer connection.Close()
	channel, err := connection.Channel()
	must(t, err)
	sent := map[string]bool{}
	// Those that waited for the connection have gone down the ladder, to be no later than their deadline.
	for _, queue := range []string{prefix + ".wait.30m", prefix + ".wait.10m"} {
		for delivery, got, _ := channel.Get(queue, true); got; delivery, got, _ = channel.Get(queue, true) {
			message, err := rabbit.Decode(delivery.Body)
			must(t, err)
			messages++
			for _, key := range message.Keys {
				sent[key] = true
			}
		}
	}
	if len(sent) != orders || messages > most {
		t.Errorf("the broker has %d of %d keys, in %d messages of at most %d", len(sent), orders, messages, most)
	}
	must(t, schedule(t, db, p, "afterwards"))
	if !timerOf(t, db, "afterwards").LookAt.IsZero() {
		t.Error("a timer made after Shutdown is not left for a consumer to arm")
	}
}

func TestCheckoutWorksWithABrokerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	db, p := setUp(t, producer.Config{AMQPURL: "amqp://" + silent.Addr().String()})
	must(t, schedule(t, db, p, "A1"))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := p.Shutdown(ctx); err == nil || !strings.Contains(err.Error(), "1 messages were not sent") {
		t.Errorf("Shutdown: %v", err)
	}
}

func TestTheLibrariesLinkOnlyWhatTheyNeed(t *testing.T) {
	t.Parallel()
	for library, barred := range map[string][]string{
		".":           {"prometheus", "redis", "goose", "toml", "otel/sdk", "ordertimeout/consumer"},
		"../consumer": {"prometheus", "redis", "envconfig", "ordertimeout/producer"},
	} {
		linked, err := exec.Command("go", "list", "-deps", library).Output()
		must(t, err)
		for _, name := range barred {
			if strings.Contains(string(linked), name) {
				t.Errorf("%s links %s", library, name)
			}
		}
	}
}

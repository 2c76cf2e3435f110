package faulttest

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// oddOptions stand for a server's defaults. A library pool may have these, since they matter only where we pin them.
const oddOptions = "completion_type=2&sql_safe_updates=1&sql_auto_is_null=1&foreign_key_checks=0&unique_checks=0&group_concat_max_len=4&clientFoundRows=true"

// onPool returns the shop as seen through another pool.
func onPool(s *shoptest.Shop, dsn string) *shoptest.Shop {
	s.T.Helper()
	db, err := gorm.Open(mysql.New(mysql.Config{DSN: dsn, SkipInitializeWithVersion: true}), &gorm.Config{Logger: logger.Discard})
	s.Must(err)
	pool, err := db.DB()
	s.Must(err)
	s.T.Cleanup(func() { _ = pool.Close() })
	other := *s
	other.DB = db
	return &other
}

func TestTheBinaryIgnoresTheServersDefaults(t *testing.T) {
	t.Parallel()
	db, dsn := testservers.MySQL(t)
	s := &shoptest.Shop{T: t, DB: db, DSN: dsn}
	odd := []string{
		"MYSQL_DSN=" + dsn + "?" + oddOptions + "&autocommit=0&sql_select_limit=1&max_join_size=1&sql_mode=PAD_CHAR_TO_FULL_LENGTH&charset=gbk",
		"RECIPE=" + shoptest.WriteFile(t, strings.Replace(sampleshop.Recipe, "closed unpaid", "已关闭🙂", 1)),
	}
	succeed := func(command string) {
		t.Helper()
		if output, status := s.CLI(odd, command); status != 0 {
			t.Fatalf("%s: %s", command, output)
		}
	}
	succeed("migrate")
	s = shoptest.On(t, db, dsn, sampleshop.IntegerKeys)
	succeed("check")
	succeed("pause")
	if s.Count("SELECT COUNT(paused_at) FROM ordertimeout_scopes") != 1 {
		t.Error("the pause was lost")
	}
	succeed("resume")
	s.Serve(odd...)
	keys := shoptest.Keys(1, 60)
	s.Checkout(keys, producer.After(brief))
	s.Await(consumer.Closed, keys...)
	s.CheckBooks(len(keys))
	if s.Count("SELECT COUNT(*) FROM order_log WHERE note = '已关闭🙂'") != len(keys) {
		t.Error("the recipe's text did not arrive as it was written")
	}
}

func TestTheLibraryClosesOnAnOddPoolOrRefusesItByName(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	for _, option := range []string{"autocommit=0", "sql_select_limit=1000", "charset=gbk"} {
		unfit := onPool(s, s.DSN+"?"+option)
		for _, err := range []error{consumer.Migrate(t.Context(), unfit.DB), unfit.Consumer(consumer.Config{}).Run(t.Context())} {
			if !errors.Is(err, dbconn.ErrUnsupported) || !strings.Contains(err.Error(), option) {
				t.Errorf("%s: got %v", option, err)
			}
		}
	}
	onPool(s, s.DSN+"?"+oddOptions).Start(consumer.Config{})
	keys := shoptest.Keys(1, 60)
	s.Checkout(keys, producer.After(brief))
	s.Await(consumer.Closed, keys...)
	s.CheckBooks(len(keys))
}

func TestTheProducerGivesTheSameAnswersOnAnOddPool(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	odd := onPool(s, s.DSN+"?autocommit=0&sql_select_limit=1&sql_safe_updates=1&sql_auto_is_null=1&clientFoundRows=true&charset=gbk")
	odd.UseProducer(producer.Config{})
	pay := func(paymentID string, want producer.Outcome) {
		t.Helper()
		odd.InTx(func(tx *gorm.DB) error {
			got, err := odd.Producer.Pay(t.Context(), tx, "订单1", paymentID)
			if got != want {
				t.Errorf("payment %s: got %v, want %v", paymentID, got, want)
			}
			return err
		})
	}
	expectRefunds := func(want int) {
		t.Helper()
		due, err := odd.Producer.RefundsDue(t.Context(), producer.DueRefund{}, 10)
		if err != nil || len(due) != want {
			t.Errorf("got the refunds %v, %v; want %d", due, err, want)
		}
	}
	odd.InTx(func(tx *gorm.DB) error { return odd.Producer.Schedule(t.Context(), tx, "订单1") })
	pay("z", producer.Accepted)
	pay("a", producer.Refund)
	pay("b", producer.Refund)
	pay("z", producer.Duplicate)
	expectRefunds(2)
	s.InTx(func(tx *gorm.DB) error { return s.Producer.SettleRefund(t.Context(), tx, "订单1", "a") })
	expectRefunds(1)
}

// checksums changes whenever a row of any table does.
func checksums(s *shoptest.Shop) (sums string) {
	tables, err := dbconn.Column[string](s.T.Context(), dbconn.Of(s.DB), "SHOW TABLES")
	s.Must(err)
	s.Must(dbconn.Each(s.T.Context(), dbconn.Of(s.DB), "CHECKSUM TABLE "+strings.Join(tables, ", "), func(rows *sql.Rows) error {
		var table, sum string
		err := rows.Scan(&table, &sum)
		sums += table + " " + sum + "\n"
		return err
	}))
	return sums
}

func TestAnAdministratorWritesNothingOnAReadOnlyServer(t *testing.T) {
	s := privateShop(t)
	empty := privateDatabase(t)
	s.UseProducer(producer.Config{})
	s.Checkout([]string{"1", "2"}, producer.After(brief))
	s.Pay("2", "first", producer.Accepted)
	s.Pay("2", "second", producer.Refund)
	s.Place("3")
	s.Exec("INSERT INTO ordertimeout_timers (order_key, deadline, look_at, state) VALUES ('old', '2001-01-01', '2001-01-01', 'paid')")
	s.Exec("SET GLOBAL read_only = ON")
	defer s.Exec("SET GLOBAL read_only = OFF")
	before := checksums(s)

	for _, line := range []string{"pause", "schedule 3", "cancel 1", "forget 1", "preview 1"} {
		if output, status := s.CLI(nil, strings.Fields(line)...); status == 0 || !strings.Contains(output, "read-only") {
			t.Errorf("%s: status %d: %s", line, status, output)
		}
	}
	if output, _ := empty.CLI(nil, "migrate"); !strings.Contains(output, "read-only") || empty.Count("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()") > 0 {
		t.Errorf("migrate: %s", output)
	}
	binary := s.Launch("AMQP_EVENTS=all", "SWEEP_INTERVAL=50ms")
	for _, duty := range []string{"setting alarms", "pruning", "addressing events"} {
		awaitLog(t, binary, `"duty":"`+duty+`","error":"`)
	}
	if _, reason := binary.Get("/readyz"); !strings.Contains(reason, "read-only") && binary.Ready() {
		t.Errorf("/readyz says %q", reason)
	}
	if after := checksums(s); after != before {
		t.Errorf("the tables were\n%s\nand are now\n%s", before, after)
	}
	s.Exec("SET GLOBAL read_only = OFF")
	s.Await(consumer.Closed, "1")
}

// A payment that a former primary took would be unknown to the real one, which would close the order and owe no refund.
func TestTheProducerDecidesNothingOnAReadOnlyServer(t *testing.T) {
	s := privateShop(t)
	s.UseProducer(producer.Config{})
	s.Checkout([]string{"1", "2"})
	s.Pay("2", "first", producer.Accepted)
	s.Pay("2", "second", producer.Refund)
	s.Exec("SET GLOBAL read_only = ON")
	defer s.Exec("SET GLOBAL read_only = OFF")

	ctx := t.Context()
	pay := func(key string, options ...producer.PaymentOption) func(*gorm.DB) error {
		return func(tx *gorm.DB) error {
			_, err := s.Producer.Pay(ctx, tx, key, "new", options...)
			return err
		}
	}
	for name, call := range map[string]func(*gorm.DB) error{
		"a first payment":  pay("1"),
		"a part":           pay("1", producer.Partial()),
		"a second payment": pay("2"),
		"no timer":         pay("3"),
		"Cancel":           func(tx *gorm.DB) error { return s.Producer.Cancel(ctx, tx, "1") },
		"Forget":           func(tx *gorm.DB) error { return s.Producer.Forget(ctx, tx, "1") },
		"Reject":           func(tx *gorm.DB) error { return s.Producer.Reject(ctx, tx, "2", "first") },
		"SettleRefund":     func(tx *gorm.DB) error { return s.Producer.SettleRefund(ctx, tx, "2", "second") },
	} {
		tx := s.DB.Begin()
		if err := call(tx); !errors.Is(err, dbconn.ErrReadOnly) {
			t.Errorf("%s: got %v", name, err)
		}
		s.Must(tx.Rollback().Error)
	}
	s.Exec("SET GLOBAL read_only = OFF")
	s.Pay("1", "new", producer.Accepted)
}

func TestStartUpWaitsForAFreeConnection(t *testing.T) {
	s := privateShop(t)
	dsn := newUser(s, "SELECT, INSERT, UPDATE, DELETE ON *")
	user, _, _ := strings.Cut(dsn, ":")
	s.Exec("ALTER USER " + user + " WITH MAX_USER_CONNECTIONS 1")
	onPool(s, dsn).Exec("DO 0")
	// The shop's producer has a connection to the broker as well.
	channel(t, private.AMQPURL)
	setLimit := func(limit string) {
		_, err := private.Ctl(context.Background(), "rabbitmq", "set_vhost_limits", `{"max-connections": `+limit+`}`)
		s.Must(err)
	}
	setLimit("1")
	t.Cleanup(func() { setLimit("-1") })
	if _, err := amqp.Dial(private.AMQPURL); err == nil {
		t.Fatal("the broker has no limit")
	}

	logFile := filepath.Join(t.TempDir(), "log")
	start(t, s.Command([]string{"MYSQL_DSN=" + dsn}, "run"), logFile)
	awaitText := func(text string) {
		t.Helper()
		testservers.Eventually(t, "the log to say "+text, func() bool {
			log, _ := os.ReadFile(logFile)
			return strings.Contains(string(log), text)
		})
	}
	awaitText("waiting for MySQL")
	s.Exec("ALTER USER " + user + " WITH MAX_USER_CONNECTIONS 0")
	awaitText(`"duty":"queue"`)
	setLimit("-1")
	s.Checkout([]string{"1"})
	s.Await(consumer.Closed, "1")
}

// start runs a command until the test ends.
func start(t *testing.T, command *exec.Cmd, logFile string) {
	t.Helper()
	log, err := os.Create(logFile)
	must(t, err)
	command.Stderr = log
	must(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		must(t, log.Close())
	})
}

func TestAMalformedTracingVariableDoesNotStopClosing(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	collector := testservers.Proxy(t, parseDSN(s).Addr)
	collector.Stop()
	command := s.Command(nil, "run")
	command.Env = append(command.Env, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+collector.Listen, "OTEL_RESOURCE_ATTRIBUTES=no-value", "OTEL_EXPORTER_OTLP_TIMEOUT=soon")
	start(t, command, filepath.Join(t.TempDir(), "log"))
	s.Checkout([]string{"1"}, producer.After(brief))
	s.Await(consumer.Closed, "1")
}

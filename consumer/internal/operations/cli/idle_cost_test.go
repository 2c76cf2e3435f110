package cli_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const (
	startUp = 6 * time.Second
	// window is measured once. It is four whole sweeps.
	window = 12 * time.Second
	// samples is how often the connections are counted in the window, as a pool grows and shrinks.
	samples = 60
)

func TestFiveRecipesWithSixtyFourShardsCostAtMostTwiceWhatOneDoes(t *testing.T) {
	one := startMetered(t, "orders")
	five := startMetered(t, "orders_{shard}", "top_ups", "receipts", "reviews", "group_buys")

	// Start-up reads every table's schema, which is no idle cost.
	time.Sleep(startUp)
	one.mysql.commands.Store(0)
	five.mysql.commands.Store(0)
	for range samples {
		time.Sleep(window / samples)
		one.mysql.sampleConnections()
		five.mysql.sampleConnections()
	}
	small := one.cost()
	large := five.cost()
	t.Logf("in %s, one recipe: %+v; five: %+v", window, small, large)
	for what, isWithinLimit := range map[string]bool{
		"statements":           large.statements <= 2*small.statements,
		"MySQL connections":    large.meanMySQLConnections <= 2*small.meanMySQLConnections,
		"RabbitMQ connections": large.amqpConnections <= 2*small.amqpConnections,
		"queues":               large.queues <= 2*small.queues,
		"memory":               large.memoryMiB < 150,
	} {
		if !isWithinLimit {
			t.Errorf("five recipes are over the limit in %s", what)
		}
	}

	// Each loop that was asleep must still wake for its own work.
	five.Exec("INSERT INTO orders_63 (id) VALUES (1)")
	five.Exec("INSERT INTO reviews (id, status) VALUES (1, 1)")
	five.Exec("INSERT INTO ordertimeout_timers (scope, order_key, timeout_seconds) VALUES ('s0', '1', 0.1)")
	five.Exec("INSERT INTO ordertimeout_payment_reports (scope, order_key, payment_id, applied) VALUES ('s3', '1', 'p', FALSE)")
	testservers.Eventually(t, "the order to close and the report to be judged", func() bool {
		return five.Count("SELECT COUNT(*) FROM orders_63 WHERE status = 2") == 1 &&
			five.Count("SELECT COUNT(*) FROM ordertimeout_payments WHERE outcome = 'accepted'") == 1
	})
}

// metered is a running binary whose connections go through meters.
type metered struct {
	*shoptest.Shop
	process *shoptest.Process
	mysql   *meter
	amqp    *meter
}

type idleCost struct {
	statements           int64
	meanMySQLConnections float64
	amqpConnections      int64
	queues               int
	memoryMiB            int
}

// startMetered serves a recipe for each table, with discovery, the sweeper and a receiver of events.
func startMetered(t *testing.T, tables ...string) metered {
	m := metered{Shop: shoptest.New(t)}
	m.AMQPURL, m.Prefix = testservers.RabbitMQ(t)
	m.Exec("ALTER TABLE orders ADD KEY (status, created_at)")
	recipes := t.TempDir()
	for i, table := range tables {
		recipe := fmt.Sprintf("[order]\nscope = 's%d'\ntable = '%s'\nkey = 'id'\nunpaid = 'status = 0'\npaid = 'status = 1'\nclose = 'status = 2'\n"+
			"deadline = 'UNIX_TIMESTAMP(created_at) + 1800'\n", i, table)
		shards := 1
		if strings.Contains(table, "{shard}") {
			shards = 64
			recipe += "shards = 64\n"
		}
		for shard := range shards {
			name := strings.Replace(table, "{shard}", strconv.Itoa(shard), 1)
			if name != "orders" {
				m.Exec("CREATE TABLE " + name + " LIKE orders")
			}
		}
		m.Must(os.WriteFile(filepath.Join(recipes, fmt.Sprintf("%d.toml", i)), []byte(recipe), 0o600))
	}
	if len(tables) == 1 {
		recipes = filepath.Join(recipes, "0.toml")
	}

	database, err := mysql.ParseDSN(m.DSN)
	m.Must(err)
	m.mysql = startMeter(t, database.Addr, (*meter).copyCountingCommands)
	database.Addr = m.mysql.address
	broker, err := url.Parse(m.AMQPURL)
	m.Must(err)
	m.amqp = startMeter(t, broker.Host, func(_ *meter, server io.Writer, client io.Reader) { _, _ = io.Copy(server, client) })
	broker.Host = m.amqp.address
	m.process = m.Serve("RECIPE="+recipes, "MYSQL_DSN="+database.FormatDSN(), "AMQP_URL="+broker.String(),
		"DISCOVER=true", "SWEEP_INTERVAL=3s", "AMQP_EVENTS=all")
	return m
}

func (m metered) cost() idleCost {
	cost := idleCost{
		statements:           m.mysql.commands.Load(),
		meanMySQLConnections: float64(m.mysql.sumOfSamples) / samples,
		amqpConnections:      m.amqp.connections.Load(),
		queues:               len(testservers.Queues(m.T, m.Prefix)),
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.process.Process.Pid))
	m.Must(err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	m.Must(err)
	cost.memoryMiB = kib / 1024
	return cost
}

// meter passes connections on to a server. The server's own counters would include every other test.
type meter struct {
	address      string
	connections  atomic.Int64
	commands     atomic.Int64
	sumOfSamples int64
}

func (m *meter) sampleConnections() { m.sumOfSamples += m.connections.Load() }

func startMeter(t *testing.T, upstream string, forward func(m *meter, server io.Writer, client io.Reader)) *meter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	m := &meter{address: listener.Addr().String()}
	serve := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", upstream)
		if err != nil {
			return
		}
		defer server.Close()
		m.connections.Add(1)
		defer m.connections.Add(-1)
		go func() {
			_, _ = io.Copy(client, server)
			_ = client.Close()
		}()
		forward(m, server, client)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(client)
		}
	}()
	return m
}

// copyCountingCommands reads MySQL's packets. Each has three bytes of length and a sequence number, which is 0 for a new command.
func (m *meter) copyCountingCommands(server io.Writer, client io.Reader) {
	client = io.TeeReader(client, server)
	for {
		var header [4]byte
		if _, err := io.ReadFull(client, header[:]); err != nil {
			return
		}
		if header[3] == 0 {
			m.commands.Add(1)
		}
		length := int64(header[0]) | int64(header[1])<<8 | int64(header[2])<<16
		if _, err := io.CopyN(io.Discard, client, length); err != nil {
			return
		}
	}
}

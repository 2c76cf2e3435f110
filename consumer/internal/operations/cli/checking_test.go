package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const attention = 5

// adopter is a shop with its own recipe and settings.
type adopter struct {
	*shoptest.Shop
	settings []string
}

// withRecipe adds lines to the sample recipe's [order] and to its end.
func withRecipe(s *shoptest.Shop, order, steps string, settings ...string) adopter {
	text := strings.Replace(sampleshop.Recipe, "[order]\n", "[order]\n"+order+"\n", 1) + steps
	return adopter{s, append([]string{"RECIPE=" + shoptest.WriteFile(s.T, text)}, settings...)}
}

func rawStep(name, sql string) string {
	return "\n[[release]]\nname = \"" + name + "\"\nsql = \"" + sql + "\"\n"
}

// says runs a command line, and looks for each phrase in its output, whatever the spacing.
func (a adopter) says(line string, status int, phrases ...string) {
	a.T.Helper()
	output, got := a.CLI(a.settings, strings.Fields(line)...)
	flat := strings.Join(strings.Fields(output), " ")
	for _, phrase := range phrases {
		if !strings.Contains(flat, phrase) {
			a.T.Errorf("%s does not say %q", line, phrase)
		}
	}
	if got != status || a.T.Failed() {
		a.T.Fatalf("%s: got status %d, want %d:\n%s", line, got, status, output)
	}
}

func TestCheckChangesNothingAndWorksBeforeMigrate(t *testing.T) {
	t.Parallel()
	db, dsn := testservers.MySQL(t)
	s := &shoptest.Shop{T: t, DB: db, DSN: dsn}
	s.Must(sampleshop.Create(t.Context(), db, sampleshop.StringKeys, 1))
	s.AMQPURL, s.Prefix = testservers.RabbitMQ(t)
	a := withRecipe(s, "", "")
	a.says("check", attention, "problem migrations", "-> ordertimeout migrate", "ok rabbitmq version", "by the index by_order", "problems found: 1")
	if n := s.Count("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()"); n != 5 || len(testservers.Queues(t, s.Prefix)) > 0 {
		t.Errorf("check left %d tables and the queues %v", n, testservers.Queues(t, s.Prefix))
	}
	s.Must(consumer.Migrate(t.Context(), db))
	redisURL, _ := testservers.Redis(t)
	withRecipe(s, "", "", "AMQP_URL=", "REDIS_URL="+redisURL).says("check --json", 0, `"level": "ok", "step": "redis"`)
}

func TestCheckComparesQueueArguments(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t).UseBroker(time.Minute)
	s.Start(consumer.Config{})
	withRecipe(s, "", "", "TIMEOUT=1m").says("check", 0, "No problems")
	connection, err := amqp.Dial(s.AMQPURL)
	s.Must(err)
	defer connection.Close()
	channel, err := connection.Channel()
	s.Must(err)
	_, err = channel.QueueDeclare(s.Prefix+".wait.7m", true, false, false, false, nil)
	s.Must(err)
	withRecipe(s, "", "", "TIMEOUT=7m").says("check", attention, "problem queues", "delete "+s.Prefix+".wait.7m", "problems found: 1")
}

func TestCheckReportsEveryProblemAtOnce(t *testing.T) {
	t.Parallel()
	withRecipe(shoptest.New(t), "hold = \"frozen = 1\"\ndeadline = \"due\"\ncolour = 1",
		rawStep("typo", "DELETE FROM nowhere WHERE id = @key")+rawStep("loose", "DELETE FROM order_log"),
		"TIMEOUT=soon", "MAX_ATTEMPTS=many", "RETENTION=1h", "WEBHOOK_URL=http://127.0.0.1/hook", "TIMOUT=1m",
	).says("check", attention, "ORDERTIMEOUT_TIMEOUT:", "ORDERTIMEOUT_MAX_ATTEMPTS:", "ORDERTIMEOUT_RETENTION:", "ORDERTIMEOUT_WEBHOOK_SECRET:", "TIMOUT is not a setting",
		"order.colour", "problem order.hold", "problem order.deadline", `problem release "typo"`, `problem release "loose"`, `ok release "stock"`, "problems found: 9")
}

func TestCheckGoesOnWithoutMySQL(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	withRecipe(s, "", rawStep("loose", "DELETE FROM order_log"), "MYSQL_DSN="+s.DSN+"_none", "RETENTION=1h").
		says("check", attention, "problem mysql", "RETENTION", `problem release "loose"`, "problems found: 3")
}

func TestCheckRefusesStatementLogging(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	config, err := mysql.ParseDSN(s.DSN)
	s.Must(err)
	config.Params = map[string]string{"binlog_format": "'STATEMENT'"}
	withRecipe(s, "", "", "MYSQL_DSN="+config.FormatDSN()).says("check", attention, "binlog_format is STATEMENT", "set it to ROW")
}

// userWith returns the DSN of a new user who has these rights on the shop's database.
func userWith(s *shoptest.Shop, rights string) *mysql.Config {
	s.T.Helper()
	config, err := mysql.ParseDSN(s.DSN)
	s.Must(err)
	config.User = testservers.UniqueName()
	config.Passwd = "secret"
	s.Exec("CREATE USER " + config.User + " IDENTIFIED BY 'secret'")
	s.T.Cleanup(func() { s.Exec("DROP USER " + config.User) })
	s.Exec("GRANT " + rights + " ON " + config.DBName + ".* TO " + config.User)
	return config
}

func TestCheckAndRunAskForTheTriggerRightWhereTheServerHidesTriggers(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	config := userWith(s, "SELECT, INSERT, UPDATE, DELETE")
	asUser := "MYSQL_DSN=" + config.FormatDSN()
	remedy := "GRANT TRIGGER ON `" + config.DBName + "`.*"
	hidesTriggers := s.Count("SELECT VERSION() NOT LIKE '%MariaDB%'") == 1
	if hidesTriggers {
		withRecipe(s, "", "", asUser).says("check", 0, remedy, "No problems")
	}
	binary := s.Serve(asUser)
	testservers.Eventually(t, "the consumer to start", func() bool { return strings.Contains(binary.Log(), "closing unpaid orders") })
	if warned := strings.Contains(binary.Log(), remedy); warned != hidesTriggers {
		t.Errorf("run warned: %v, want %v", warned, hidesTriggers)
	}
}

func TestCheckNamesMissingGrants(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	config := userWith(s, "SELECT, INSERT")
	withRecipe(s, "", "", "MYSQL_DSN="+config.FormatDSN()).
		says("check", attention, "GRANT UPDATE, DELETE ON `"+config.DBName+"`.ordertimeout_timers TO", "problem order.close", `problem release "stock"`, `ok release "log"`)
}

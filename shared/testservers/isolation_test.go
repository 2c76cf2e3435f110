package testservers_test

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func declareQuorumQueue(t *testing.T, url, name string) {
	t.Helper()
	connection, err := amqp.Dial(url)
	must(t, err)
	defer connection.Close()
	channel, err := connection.Channel()
	must(t, err)
	_, err = channel.QueueDeclare(name, true, false, false, false,
		amqp.Table{"x-queue-type": "quorum", "x-message-ttl": int64(1_800_000)})
	must(t, err)
}

func TestDatabaseGoesWithItsTest(t *testing.T) {
	observer, _ := testservers.MySQL(t)
	var name string
	t.Run("owner", func(t *testing.T) {
		db, _ := testservers.MySQL(t)
		must(t, db.Raw("SELECT DATABASE()").Scan(&name).Error)
	})
	var left int
	must(t, observer.Raw("SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = ?", name).Scan(&left).Error)
	if name == "" || left != 0 {
		t.Fatalf("database %q: %d left", name, left)
	}
}

func TestQueuesGoWithTheirTestAndOthersStay(t *testing.T) {
	url, neighbour := testservers.RabbitMQ(t)
	declareQuorumQueue(t, url, neighbour+".wait.30m")
	var prefix string
	t.Run("owner", func(t *testing.T) {
		_, prefix = testservers.RabbitMQ(t)
		declareQuorumQueue(t, url, prefix+".wait.30m")
		if queues := testservers.Queues(t, prefix); len(queues) != 1 || queues[0].Arguments.MessageTTL != 1_800_000 {
			t.Fatalf("listed %+v", queues)
		}
	})
	own := testservers.Queues(t, prefix)
	other := testservers.Queues(t, neighbour)
	if len(own) != 0 || len(other) != 1 {
		t.Fatalf("left %+v of its own and %+v of its neighbour's", own, other)
	}
}

func TestRedisKeysGoWithTheirTest(t *testing.T) {
	url, _ := testservers.Redis(t)
	options, err := redis.ParseURL(url)
	must(t, err)
	client := redis.NewClient(options)
	defer client.Close()
	var key string
	t.Run("owner", func(t *testing.T) {
		_, prefix := testservers.Redis(t)
		key = prefix + ":due"
		must(t, client.Set(t.Context(), key, 1, 0).Err())
	})
	if left, err := client.Exists(t.Context(), key).Result(); err != nil || left != 0 {
		t.Fatalf("%d keys left, error %v", left, err)
	}
}

func TestMissingServerIsNamed(t *testing.T) {
	t.Setenv(testservers.MySQLVariable, "")
	_, _, _, err := testservers.NewDatabase(t.Context(), testservers.UniqueName())
	if err == nil || !strings.Contains(err.Error(), testservers.MySQLVariable) {
		t.Fatalf("got %v", err)
	}
}

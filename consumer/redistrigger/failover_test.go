package redistrigger_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/consumer/redistrigger"
	"github.com/ordertimeout/ordertimeout/producer"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func configFor(s *shoptest.Shop, url string) consumer.Config {
	trigger, err := redistrigger.New(redistrigger.Config{URL: url, KeyExpiry: true})
	s.Must(err)
	return consumer.Config{Trigger: trigger, Prefix: "shop"}
}

func urlOf(node *testservers.RedisNode) string {
	return "redis://:" + testservers.RedisPassword + "@" + node.Address
}

// awaitHolder returns the primary that has so many alarms, once the trigger listens to its expiries.
func awaitHolder(t *testing.T, nodes []*testservers.RedisNode, alarms int64) (holder int) {
	const channel = "__keyevent@0__:expired"
	ctx := t.Context()
	testservers.Eventually(t, "a primary to hold the alarms and to be listened to", func() bool {
		for i, node := range nodes {
			holder = i
			sets := node.Client.Keys(ctx, "{shop}:*:due").Val()
			if len(sets) == 1 && node.Client.ZCard(ctx, sets[0]).Val() == alarms && node.Client.PubSubNumSub(ctx, channel).Val()[channel] == 1 {
				return true
			}
		}
		return false
	})
	return holder
}

// The sweeper is off, so only Redis can close these orders.
func TestAFailoverStopsNoClosing(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *testservers.RedisGroup{"Sentinel": testservers.RedisSentinel, "Cluster": testservers.RedisCluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			group := start(t)
			s := shoptest.New(t)
			s.Start(configFor(s, group.URL))
			s.Checkout(shoptest.Keys(1, 10), producer.After(time.Hour))
			holder := awaitHolder(t, group.Nodes, 10)
			primary := group.Nodes[holder].Client
			// WAIT counts only this connection's writes, so it makes one after the alarms.
			connection := primary.Conn()
			s.Must(connection.Set(t.Context(), "{shop}:marker", "", 0).Err())
			testservers.Eventually(t, "the replica to have the alarms", func() bool { return connection.Wait(t.Context(), 1, time.Second).Val() == 1 })
			s.Must(connection.Close())

			group.Nodes[holder].Kill()
			if len(group.Sentinels) > 0 {
				group.Sentinels[0].Kill()
			}
			s.Checkout(shoptest.Keys(11, 30), producer.After(time.Second))
			s.Await(consumer.Closed, shoptest.Keys(11, 30)...)
			s.CheckBooks(20)
			awaitHolder(t, slices.Delete(group.Nodes, holder, holder+1), 10)
		})
	}
}

func TestOneNodeLeadsToItsWholeCluster(t *testing.T) {
	t.Parallel()
	group := testservers.RedisCluster(t)
	s := shoptest.New(t)
	// The last node is a replica, which would redirect every write.
	url := urlOf(group.Nodes[len(group.Nodes)-1])
	s.Start(configFor(s, url+"/0"))
	s.Checkout([]string{"1"}, producer.After(time.Second))
	s.Await(consumer.Closed, "1")

	expectRefusal(s, url+"/3", "cluster mode")
	expectRefusal(s, strings.Replace(group.URL, testservers.RedisPassword, "hunter3", 1), "WRONGPASS")
}

func TestSentinelsThatCanNeverWorkEndTheRun(t *testing.T) {
	t.Parallel()
	group := testservers.RedisSentinel(t)
	s := shoptest.New(t)
	expectRefusal(s, urlOf(group.Sentinels[0]), "add ?master_name=NAME")
	expectRefusal(s, group.URL+"&password=hunter3", "WRONGPASS")
	expectRefusal(s, strings.Replace(group.URL, testservers.RedisPassword, "hunter3", 1), "WRONGPASS")
	expectRefusal(s, group.URL+"s", "master_name")
}

func expectRefusal(s *shoptest.Shop, url, want string) {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.T.Context(), 30*time.Second)
	defer cancel()
	err := s.Consumer(configFor(s, url)).Run(ctx)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
		s.T.Errorf("got %v; want %q", err, want)
	}
}

func TestAWrongURLIsRefusedAndNotQuoted(t *testing.T) {
	for url, want := range map[string]string{
		"redis://:hunter2@a.invalid:6379,b.invalid:6379":          "?addr=",
		"redis://:hunter2@a.invalid?addr=b.invalid":               "?addr=",
		"redis://:hunter2@a.invalid/2?addr=b.invalid:6379":        "only database 0",
		"redis://:hunter2@a.invalid?master_name=":                 "master_name=NAME",
		"redis://:hunter2%zz@a.invalid?master_name=shop":          "percent-encoded",
		"redis+sentinel://:hunter2@a.invalid?master_name=shop":    "redis://",
		"redis://a.invalid?master_name=shop&passwort=hunter2&a=b": "redis://",
	} {
		_, err := redistrigger.New(redistrigger.Config{URL: url})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

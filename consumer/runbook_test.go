package consumer_test

import (
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/consumer/internal/testrig/shoptest"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

func TestTheRunbooksCommandsWorkAsWritten(t *testing.T) {
	t.Parallel()
	s := shoptest.New(t)
	page, err := os.ReadFile("../docs/rabbitmq.md")
	s.Must(err)
	_, v1, _ := strings.Cut(string(page), "### rabbitmqadmin v1")
	v1, _, _ = strings.Cut(v1, "### rabbitmqadmin v2")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(v1, -1)
	if len(blocks) != 3 {
		t.Fatalf("the page has %d commands for v1, and this test knows 3", len(blocks))
	}
	list := blocks[0][1]
	read := blocks[1][1]
	publish := blocks[2][1]

	// In a virtual host of its own, the test can use the names on the page.
	shared, vhost := testservers.RabbitMQ(t)
	run := func(command string) string {
		t.Helper()
		output, err := exec.Command("sh", "-c", `rabbitmqadmin() { command rabbitmqadmin --vhost=`+vhost+` "$@"; }; `+command).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
		return string(output)
	}
	run("rabbitmqadmin declare vhost name=" + vhost)
	t.Cleanup(func() { run("rabbitmqadmin delete vhost name=" + vhost) })
	broker, err := url.Parse(shared)
	s.Must(err)
	broker.Path = "/" + vhost
	s.Start(consumer.Config{AMQPURL: broker.String()})

	names, err := rabbit.NewNames("", "")
	s.Must(err)
	listed := run(list)
	for _, delay := range rabbit.Ladder {
		queue := names.Wait(delay)
		if rung := strings.TrimPrefix(queue, "ordertimeout.wait."); !strings.Contains(listed, queue) || !strings.Contains(string(page), "`"+rung+"`") {
			t.Errorf("%s is not on the page or not in the list:\n%s", queue, listed)
		}
	}

	run(strings.Replace(publish, `"1001"`, "1001", 1))
	for range 2 {
		testservers.Eventually(t, "the parked message, with its cause", func() bool {
			message := run(read)
			return strings.Contains(message, "[1001]") && strings.Contains(message, rabbit.CauseHeader)
		})
	}

	// This timer is due, and its alarm is lost.
	s.Place("1001")
	s.Exec("INSERT INTO ordertimeout_timers (order_key, deadline, look_at) VALUES ('1001', UTC_TIMESTAMP(3), UTC_TIMESTAMP(3))")
	if answer := run(publish); strings.TrimSpace(answer) != "Message published" {
		t.Errorf("the answer is %q", answer)
	}
	s.Await(timers.Closed, "1001")
	s.CheckBooks(1)
}

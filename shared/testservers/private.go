package testservers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Kind is a kind of server to start. Its text is also the server's name, except for a cluster.
type Kind string

// The kinds of private server.
const (
	KindMySQL    Kind = "mysql"
	KindRabbitMQ Kind = "rabbitmq"
	KindRedis    Kind = "redis"
	// KindCluster is three RabbitMQ nodes, named rabbitmq1, rabbitmq2 and rabbitmq3.
	KindCluster Kind = "cluster"
)

// Options says which private servers to start.
type Options struct {
	// Kinds is one MySQL, one RabbitMQ and one Redis if empty.
	Kinds []Kind
	// Certificates, if set, is a folder as [WriteCertificates] fills it. MySQL and RabbitMQ then offer TLS too.
	Certificates string
}

// Servers are servers that nobody else uses, so the caller may break them.
// The address of a kind that was not started is empty.
type Servers struct {
	// MySQLDSN names no database: see [NewDatabaseOn].
	MySQLDSN string
	AMQPURL  string
	AMQPSURL string
	API      Management
	RedisURL string
	// ClusterURLs and ClusterAPIs list a cluster's nodes in order. AMQPURL and API are those of the first.
	ClusterURLs []string
	ClusterAPIs []Management
	// Dir holds each server's log, as NAME/log.
	Dir string

	script string
}

// Private starts servers for one test, and removes them when it ends.
func Private(t testing.TB, kinds ...Kind) *Servers {
	t.Helper()
	return PrivateWith(t, Options{Kinds: kinds})
}

// PrivateWith is [Private] with all the options.
func PrivateWith(t testing.TB, options Options) *Servers {
	t.Helper()
	servers, err := Up(t.Context(), options)
	must(t, err)
	cleanUp(t, servers.Down)
	return servers
}

// Up starts servers through scripts/servers.sh; the working directory must be inside the repository.
// They outlive the process unless it calls Down.
func Up(ctx context.Context, options Options) (*Servers, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "ordertimeout.")
	if err != nil {
		return nil, err
	}
	servers := &Servers{Dir: dir, script: filepath.Join(root, "scripts", "servers.sh")}
	var arguments []string
	if options.Certificates != "" {
		arguments = append(arguments, "--tls", options.Certificates)
	}
	for _, kind := range options.Kinds {
		arguments = append(arguments, string(kind))
	}
	if _, err := servers.run(ctx, "up", arguments...); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := servers.readAddresses(ctx); err != nil {
		return nil, errors.Join(err, servers.Down())
	}
	return servers, nil
}

// Kill ends a server with SIGKILL.
func (s *Servers) Kill(ctx context.Context, name string) error { return s.do(ctx, "kill", name) }

// Wipe kills a server and deletes its data. Start brings it back empty.
func (s *Servers) Wipe(ctx context.Context, name string) error { return s.do(ctx, "wipe", name) }

// Start starts those of the servers that are down, on their old ports, and waits until they are ready.
// Name a cluster's nodes together if more than one is down: they wait for each other.
func (s *Servers) Start(ctx context.Context, names ...string) error {
	return s.do(ctx, "start", names...)
}

// Ctl runs rabbitmqctl against a node and returns its output.
func (s *Servers) Ctl(ctx context.Context, name string, arguments ...string) (string, error) {
	return s.run(ctx, "ctl", append([]string{name}, arguments...)...)
}

// QueuesCtl runs rabbitmq-queues against a node and returns its output.
func (s *Servers) QueuesCtl(ctx context.Context, name string, arguments ...string) (string, error) {
	return s.run(ctx, "queues", append([]string{name}, arguments...)...)
}

// Down stops the servers and deletes their data.
func (s *Servers) Down() error { return s.do(context.Background(), "down") }

func (s *Servers) do(ctx context.Context, subcommand string, arguments ...string) error {
	_, err := s.run(ctx, subcommand, arguments...)
	return err
}

func (s *Servers) run(ctx context.Context, subcommand string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, s.script, append([]string{subcommand, s.Dir}, arguments...)...)
	// SIGTERM lets an interrupted `up` stop what it has started.
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = patience
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("servers.sh %s %s: %w\n%s%s", subcommand, strings.Join(arguments, " "), err, output, &stderr)
	}
	return string(output), nil
}

// readAddresses has a shell with no inherited addresses read the env file, which is in the shell's quoting.
func (s *Servers) readAddresses(ctx context.Context) error {
	command := exec.CommandContext(ctx, "bash", "-c", `source "$0" && env`, filepath.Join(s.Dir, "env"))
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("read the servers' addresses: %w", err)
	}
	values := map[string]string{}
	for line := range strings.SplitSeq(string(output), "\n") {
		variable, value, _ := strings.Cut(line, "=")
		values[variable] = value
	}
	s.MySQLDSN = values[MySQLVariable]
	s.AMQPURL = values[AMQPVariable]
	s.AMQPSURL = values["ORDERTIMEOUT_TEST_AMQPS_URL"]
	s.API = Management(values[RabbitMQAPIVariable])
	s.RedisURL = values[RedisVariable]
	s.ClusterURLs = strings.Fields(values["ORDERTIMEOUT_TEST_CLUSTER_AMQP_URLS"])
	for api := range strings.FieldsSeq(values["ORDERTIMEOUT_TEST_CLUSTER_APIS"]) {
		s.ClusterAPIs = append(s.ClusterAPIs, Management(api))
	}
	return nil
}

// RepositoryRoot returns the top folder of the repository that holds the working directory.
func RepositoryRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "scripts", "servers.sh")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("scripts/servers.sh not found: run this from inside the repository")
}

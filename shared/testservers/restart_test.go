package testservers_test

import (
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestPrivateServersOfferTLSSurviveAKillAndForgetAfterAWipe(t *testing.T) {
	certificates := t.TempDir()
	must(t, testservers.WriteCertificates(certificates))
	servers := testservers.PrivateWith(t, testservers.Options{
		Kinds:        []testservers.Kind{testservers.KindMySQL, testservers.KindRabbitMQ},
		Certificates: certificates,
	})
	ctx := t.Context()

	ca, err := os.ReadFile(filepath.Join(certificates, "ca.pem"))
	must(t, err)
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	trust.RootCAs.AppendCertsFromPEM(ca)
	connection, err := amqp.DialTLS(servers.AMQPSURL, trust)
	must(t, err)
	must(t, connection.Close())
	config, err := mysql.ParseDSN(servers.MySQLDSN)
	must(t, err)
	config.TLS = trust
	connector, err := mysql.NewConnector(config)
	must(t, err)
	db := sql.OpenDB(connector)
	defer db.Close()
	db.SetMaxIdleConns(0)

	_, err = db.ExecContext(ctx, "CREATE DATABASE kept")
	must(t, err)
	declareQuorumQueue(t, servers.AMQPURL, "kept")
	restartAndExpect := func(want int) {
		t.Helper()
		must(t, servers.Start(ctx, "mysql", "rabbitmq"))
		var databases int
		must(t, db.QueryRowContext(ctx, "SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = 'kept'").Scan(&databases))
		queues, err := servers.API.Queues(ctx, "kept")
		must(t, err)
		if databases != want || len(queues) != want {
			t.Fatalf("%d databases and %d queues, want %d of each", databases, len(queues), want)
		}
	}

	must(t, servers.Kill(ctx, "mysql"))
	must(t, servers.Kill(ctx, "rabbitmq"))
	if db.PingContext(ctx) == nil {
		t.Fatal("a killed MySQL answers")
	}
	restartAndExpect(1)

	must(t, servers.Wipe(ctx, "mysql"))
	must(t, servers.Wipe(ctx, "rabbitmq"))
	restartAndExpect(0)
}

func TestClusterOutlivesTheNodeThatLeadsAQueue(t *testing.T) {
	servers := testservers.Private(t, testservers.KindCluster)
	ctx := t.Context()
	declareQuorumQueue(t, servers.ClusterURLs[0], "replicated")
	status, err := servers.QueuesCtl(ctx, "rabbitmq2", "quorum_status", "replicated")
	must(t, err)
	if strings.Count(status, "follower") != 2 {
		t.Fatalf("the queue is not on three nodes:\n%s", status)
	}

	must(t, servers.Kill(ctx, "rabbitmq1"))
	testservers.Eventually(t, "another node to lead the queue", func() bool {
		queues, err := servers.ClusterAPIs[1].Queues(ctx, "replicated")
		return err == nil && len(queues) == 1 && queues[0].Leader != "" && queues[0].Leader != "rabbitmq1@localhost"
	})
	must(t, servers.Start(ctx, "rabbitmq1"))
	_, err = servers.Ctl(ctx, "rabbitmq1", "await_online_nodes", "3")
	must(t, err)
}

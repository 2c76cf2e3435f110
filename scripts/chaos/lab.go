package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer"
	"github.com/ordertimeout/ordertimeout/scripts/chaos/wire"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const skus = 5000

// lab is the servers and processes of one run.
type lab struct {
	options
	abort   context.CancelCauseFunc
	dir     string
	servers *testservers.Servers
	// db is an administrator's, which no process under test shares.
	db *gorm.DB

	// The first consumer and the first storefront are struck only along with all the others, so that a leak has time to show.
	consumers, storefronts []*process
	// The second of each reaches MySQL through a proxy.
	consumerProxy, storefrontProxy *commitProxy
	gateway, webhook               *endpoint
	inbox                          inbox
	buyers                         *buyers
	vitals                         vitals
}

func (l *lab) open(ctx context.Context) (err error) {
	if l.dir, err = os.MkdirTemp("", "ordertimeout-chaos."); err != nil {
		return err
	}
	fmt.Println("building, and starting servers; logs go to", l.dir)
	if err := build(ctx, l.dir); err != nil {
		return err
	}
	kinds := map[string][]testservers.Kind{
		"queue": {testservers.KindRabbitMQ}, "cluster": {testservers.KindCluster}, "redis": {testservers.KindRedis}, "redis-expiry": {testservers.KindRedis},
	}[l.trigger]
	if l.servers, err = testservers.Up(ctx, testservers.Options{Kinds: append(kinds, testservers.KindMySQL)}); err != nil {
		return err
	}
	database, err := l.createShop(ctx)
	if err != nil {
		return err
	}
	if err := l.configureRedis(ctx); err != nil {
		return err
	}
	if err := l.describeProcesses(database); err != nil {
		return err
	}
	l.buyers = newBuyers(l)
	return errors.Join(l.startConsumers(ctx), l.storefronts[0].start(ctx, rightClock), l.storefronts[1].start(ctx, rightClock))
}

// startConsumers starts the first one last: with the scan, the oldest does the closing, and that should be one that gets killed.
func (l *lab) startConsumers(ctx context.Context) error {
	return errors.Join(l.consumers[1].start(ctx, rightClock), l.consumers[2].start(ctx, rightClock), l.consumers[0].start(ctx, rightClock))
}

// createShop returns the way in for a user who, unlike an administrator, cannot write to a read-only server.
func (l *lab) createShop(ctx context.Context) (*mysql.Config, error) {
	_ = mysql.SetLogger(&mysql.NopLogger{}) // fails only on nil
	db, dsn, _, err := testservers.NewDatabaseOn(ctx, l.servers.MySQLDSN, "shop")
	if err != nil {
		return nil, err
	}
	l.db = db.WithContext(ctx)
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	config.User = "shop"
	config.Passwd = rand.Text()
	return config, errors.Join(
		sampleshop.Create(ctx, db, sampleshop.IntegerKeys, skus), consumer.Migrate(ctx, db),
		db.Exec("CREATE USER shop IDENTIFIED BY '"+config.Passwd+"'").Error,
		db.Exec("GRANT SELECT, INSERT, UPDATE, DELETE, TRIGGER ON shop.* TO shop").Error,
	)
}

func (l *lab) describeProcesses(database *mysql.Config) (err error) {
	if l.consumerProxy, err = newCommitProxy(database.Addr, "order_log"); err != nil {
		return err
	}
	if l.storefrontProxy, err = newCommitProxy(database.Addr, "order_items"); err != nil {
		return err
	}
	l.gateway = newEndpoint(closeTrade)
	l.webhook = newEndpoint(l.inbox.receive)
	recipe := filepath.Join(l.dir, "recipe.toml")
	common := []string{
		"HTTP_ADDR=127.0.0.1:0", "RECIPE=" + recipe, "WEBHOOK_URL=" + l.webhook.URL, "WEBHOOK_SECRET=whsec_" + rand.Text()[:24] + rand.Text()[:24],
		"AMQP_URL=" + cmp.Or(strings.Join(l.servers.ClusterURLs, ","), l.servers.AMQPURL), "REDIS_URL=" + l.servers.RedisURL,
	}
	if l.trigger == "redis-expiry" {
		common = append(common, "REDIS_KEY_EXPIRY=on")
	}
	describe := func(name, program, role, address string, settings ...string) *process {
		through := database.Clone()
		through.Addr = address
		return &process{lab: l, name: name, program: program, role: role, settings: slices.Concat(common, settings, []string{"MYSQL_DSN=" + through.FormatDSN()})}
	}
	// One consumer has no gateway, so that both ways of closing run at once.
	gateway := "GATEWAY_URL=" + l.gateway.URL
	l.consumers = []*process{
		describe("consumer1", "ordertimeout", "run", database.Addr, "DISCOVER=true"),
		describe("consumer2", "ordertimeout", "run", l.consumerProxy.Addr().String(), gateway),
		describe("consumer3", "shop", "closer", database.Addr, gateway),
	}
	l.storefronts = []*process{
		describe("storefront1", "shop", "storefront", database.Addr),
		describe("storefront2", "shop", "storefront", l.storefrontProxy.Addr().String()),
	}
	deadline := fmt.Sprintf("[order]\ndeadline = 'UNIX_TIMESTAMP(created_at) + %g'", wire.RowTimeout.Seconds())
	return os.WriteFile(recipe, []byte(strings.Replace(sampleshop.Recipe, "[order]", deadline, 1)), 0o600)
}

// close keeps the logs of a run that failed.
func (l *lab) close(failure error) error {
	for _, p := range slices.Concat(l.consumers, l.storefronts) {
		p.kill()
	}
	if l.servers != nil {
		failure = errors.Join(failure, l.servers.Down())
	}
	if failure != nil {
		return fmt.Errorf("%w\nthe logs are in %s", failure, l.dir)
	}
	return os.RemoveAll(l.dir)
}

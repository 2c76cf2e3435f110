package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kelseyhightower/envconfig"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
)

type servers struct {
	MySQL       string `envconfig:"ORDERTIMEOUT_TEST_MYSQL_DSN" required:"true"`
	AMQP        string `envconfig:"ORDERTIMEOUT_TEST_AMQP_URL" required:"true"`
	RabbitMQAPI string `envconfig:"ORDERTIMEOUT_TEST_RABBITMQ_API" required:"true"`
	Redis       string `envconfig:"ORDERTIMEOUT_TEST_REDIS_URL" required:"true"`
}

// lab is one run of the benchmark: its servers, its programs and what it has measured so far.
type lab struct {
	options
	servers servers
	admin   *gorm.DB
	broker  *amqp.Connection
	redis   *redis.Client
	root    string // of the repository
	secret  string // the consumers' API token and signing key
	dir     string
	cleanup cleanup

	programs map[string]string
	tunings  map[contest]tuning
	drains   map[contest]drainResult
	report   report
}

func openLab(ctx context.Context, opts options) (*lab, error) {
	l := &lab{options: opts, programs: map[string]string{}, tunings: map[contest]tuning{}, drains: map[contest]drainResult{}}
	if err := l.open(ctx); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *lab) open(ctx context.Context) (err error) {
	if err := envconfig.Process("", &l.servers); err != nil {
		return fmt.Errorf("%w: `make bench` starts the servers and sets it", err)
	}
	if l.admin, err = openPool(l.servers.MySQL, &l.cleanup); err != nil {
		return err
	}
	// The URL parsers' errors quote passwords.
	if _, err := amqp.ParseURI(l.servers.AMQP); err != nil {
		return errors.New("ORDERTIMEOUT_TEST_AMQP_URL is not an AMQP URL")
	}
	redisOptions, err := redis.ParseURL(l.servers.Redis)
	if err != nil {
		return errors.New("ORDERTIMEOUT_TEST_REDIS_URL is not a Redis URL")
	}
	l.redis = redis.NewClient(redisOptions)
	l.cleanup.add(l.redis.Close)
	if l.broker, err = amqp.Dial(l.servers.AMQP); err != nil {
		return fmt.Errorf("connect to RabbitMQ: %w", err)
	}
	l.cleanup.add(l.broker.Close)
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("find the repository: %w", err)
	}
	l.secret = rand.Text()
	l.root = strings.TrimSpace(string(root))
	if l.dir, err = os.MkdirTemp("", "ordertimeout-bench-"); err != nil {
		return err
	}
	l.cleanup.add(func() error { return os.RemoveAll(l.dir) })
	l.report.setting, err = l.describeSetting(ctx)
	return err
}

func (l *lab) close() error { return l.cleanup.run() }

// program builds the main package in a folder of the repository, once, and returns the binary's path.
func (l *lab) program(ctx context.Context, folder string) (string, error) {
	if path, built := l.programs[folder]; built {
		return path, nil
	}
	log.Printf("building %s", folder)
	path := filepath.Join(l.dir, filepath.Base(folder))
	build := exec.CommandContext(ctx, "go", "build", "-o", path, ".")
	build.Dir = filepath.Join(l.root, folder)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", folder, err, output)
	}
	l.programs[folder] = path
	return path, nil
}

func (l *lab) purgeBinaryLogs() error {
	var enabled bool
	if err := l.admin.Raw("SELECT @@log_bin").Scan(&enabled).Error; err != nil || !enabled {
		return err
	}
	if err := l.admin.Exec("FLUSH BINARY LOGS").Error; err != nil {
		return err
	}
	var files []struct {
		Name string `gorm:"column:Log_name"`
	}
	if err := l.admin.Raw("SHOW BINARY LOGS").Scan(&files).Error; err != nil {
		return err
	}
	return l.admin.Exec("PURGE BINARY LOGS TO ?", files[len(files)-1].Name).Error
}

func openPool(dsn string, c *cleanup) (*gorm.DB, error) {
	db, err := usual.Open(dsn)
	if err != nil {
		return nil, err
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	c.add(pool.Close)
	return db, nil
}

// cleanup is a stack of things to undo. They take no context, as they must run after an interrupt too.
type cleanup []func() error

func (c *cleanup) add(undo func() error) { *c = append(*c, undo) }

func (c *cleanup) run() (err error) {
	for _, undo := range slices.Backward(*c) {
		err = errors.Join(err, undo())
	}
	*c = nil
	return err
}

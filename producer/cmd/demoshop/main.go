// Command demoshop is a small shop that uses the producer as any shop would.
//
//	demoshop setup   create the shop's database and print its recipe
//	demoshop tour    place some orders, show what becomes of them, and check the books
//	demoshop serve   run a storefront until Ctrl-C
//	demoshop drop    drop the database
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/kelseyhightower/envconfig"
)

// settings are read from DEMOSHOP_* variables.
type settings struct {
	// MysqlDSN names a server, and Database the shop's database on it.
	Database     string        `required:"true"`
	MysqlDSN     string        `split_words:"true" required:"true"`
	AmqpURL      string        `split_words:"true"`
	Timeout      time.Duration `default:"4s"`
	RemindBefore time.Duration `split_words:"true" default:"2s"`
	Addr         string        `default:"127.0.0.1:8480"`
	// Prefix names the queues, Secret verifies the events, and Dashboard is linked from the storefront.
	Prefix, Secret, Dashboard string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demoshop:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	commands := map[string]func(*shop, context.Context) error{
		"setup": (*shop).setUp, "tour": (*shop).tour, "serve": (*shop).serve, "drop": (*shop).drop,
	}
	if len(args) != 1 || commands[args[0]] == nil {
		return errors.New("usage: demoshop setup|tour|serve|drop")
	}
	s := new(shop)
	if err := envconfig.Process("DEMOSHOP", &s.settings); err != nil {
		return err
	}
	return commands[args[0]](s, ctx)
}

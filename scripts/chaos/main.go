// Command chaos runs real shops and consumers under faults, on servers that it
// starts on loopback, and has an independent checker judge the result.
// docs/guarantees.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

var triggers = []string{"queue", "cluster", "scan", "redis", "redis-expiry"}

type options struct {
	seed           uint64
	trigger, only  string
	orders, faults int
	rate           int
	outage, resume time.Duration
}

func parseOptions() (options, error) {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "decides the orders, what their buyers do, and the faults")
	flag.StringVar(&o.trigger, "trigger", "queue", strings.Join(triggers, ", ")+"; cluster is the queue on three nodes")
	flag.IntVar(&o.orders, "orders", 200_000, "the least number of orders")
	flag.IntVar(&o.faults, "faults", 100, "the least number of faults")
	flag.IntVar(&o.rate, "rate", 700, "orders a second, if the machine keeps up")
	flag.DurationVar(&o.outage, "outage", 2*time.Minute, "the length of the one long MySQL outage")
	flag.DurationVar(&o.resume, "resume", 10*time.Second, "fail if closing takes longer to resume after a fault")
	flag.StringVar(&o.only, "only", "", "strike only the faults whose name matches this regular expression")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag; try -help", flag.Arg(0))
	case !slices.Contains(triggers, o.trigger):
		return o, fmt.Errorf("-trigger is %q; it must be one of %s", o.trigger, strings.Join(triggers, ", "))
	case o.orders < 1 || o.faults < 1 || o.rate < 1:
		return o, errors.New("-orders, -faults and -rate must be at least 1")
	}
	return o, nil
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	o, err := parseOptions()
	if err != nil {
		return err
	}
	plan, err := newPlan(o)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	l := &lab{options: o, abort: abort}
	defer func() {
		abort(nil)
		err = l.close(err)
	}()
	if err := l.open(ctx); err != nil {
		return err
	}
	began := time.Now()
	l.buyers.start(ctx)
	rounds, err := l.strikeAll(ctx, plan)
	if err != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	l.buyers.finish()
	return l.report(ctx, rounds, began)
}

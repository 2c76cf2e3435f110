// Command bench measures ordertimeout beside the usual design, asynq and the
// floor, on the servers that the ORDERTIMEOUT_TEST_ variables name. It purges
// their binary logs, so give it throwaway servers, as `make bench` does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// part is one group of measurements, with its table in the report.
type part struct {
	name    string
	measure func(*lab, context.Context) error
}

var parts = []part{
	{"drain", (*lab).measureDrains},
	{"life", (*lab).measureWholeLife},
	{"lateness", (*lab).measureLateness},
	{"checkouts", (*lab).measureCheckouts},
	{"schedule", (*lab).measureSchedule},
	{"obstacles", (*lab).measureObstacles},
	{"reports", (*lab).measureReports},
	{"reconciler", (*lab).measureReconciler},
	{"commands", (*lab).measureCommands},
	{"discovery", (*lab).measureDiscovery},
	{"scale", (*lab).measureScale},
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(os.Args[1:]); err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatal("bench: ", err)
	}
}

func run(args []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if role := os.Getenv(roleVariable); role != "" {
		return playRole(ctx, role)
	}
	opts, err := parseOptions(args)
	if err != nil {
		return err
	}
	l, err := openLab(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()

	started := time.Now()
	for _, p := range parts {
		if !opts.only.parts.has(p.name) {
			continue
		}
		began := time.Now()
		l.attempt(ctx, p.name, func() error { return p.measure(l, ctx) })
		log.Printf("%s took %s", p.name, time.Since(began).Round(time.Second))
		// Saving after each part keeps its figures even if the program is killed.
		if err := l.report.save(opts.out); err != nil {
			return err
		}
	}
	log.Printf("finished in %s", time.Since(started).Round(time.Second))
	fmt.Print(l.report.markdown())
	if len(l.report.failures) > 0 {
		return fmt.Errorf("%d measurements failed; the report ends with their causes", len(l.report.failures))
	}
	return ctx.Err()
}

// attempt reports whether a measurement worked. A failure goes into the report, and the run goes on.
func (l *lab) attempt(ctx context.Context, name string, measure func() error) bool {
	if ctx.Err() != nil {
		return false
	}
	err := measure()
	if err != nil {
		log.Printf("FAILED: %s: %v", name, err)
		l.report.failures = append(l.report.failures, fmt.Sprintf("%s: %v", name, err))
	}
	return err == nil
}

package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

const maxWorkers = 96 // with the harness's own connections, under MySQL's default limit of 151

type options struct {
	only                   selection
	runs, otherRuns        int
	orders, shapeOrders    int
	timers, history        int
	workers, rate, waiting int
	slice, window, life    time.Duration
	out                    string
}

func parseOptions(args []string) (options, error) {
	var o options
	known := knownNames()
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	only := flags.String("only", "", "what to run, separated by commas; shapes or sides with no part mean the drain\n"+known.String())
	flags.IntVar(&o.runs, "runs", 3, "repeats of the base drain, the whole life, the base lateness and the cost of a timer")
	flags.IntVar(&o.otherRuns, "other-runs", 1, "repeats of the other drains, the other lateness and the checkouts")
	flags.IntVar(&o.orders, "orders", 100_000, "due orders in the base shape, with a broker or without; also the reconciler's ended timers")
	flags.IntVar(&o.shapeOrders, "shape-orders", 50_000, "due orders in the other shapes, at most -orders; the slowest shapes take fewer")
	flags.DurationVar(&o.slice, "slice", 2*time.Second, "how much of a peer's drain to time; 0 times all of it")
	flags.IntVar(&o.workers, "workers", 32, "workers of the usual design and asynq; 0 searches for the best count")
	flags.IntVar(&o.rate, "rate", 100, "checkouts a second, for lateness and during a drain")
	flags.DurationVar(&o.window, "window", 3*time.Second, "length of one run of steady checkouts")
	flags.DurationVar(&o.life, "life", 15*time.Second, "length of one run of the whole life, after it has warmed up")
	flags.IntVar(&o.timers, "timers", 500_000, "timers in the large table, for the commands and the API")
	flags.IntVar(&o.history, "history", 10_000_000, "old orders in the table that discovery reads")
	flags.IntVar(&o.waiting, "waiting", 500_000, "waiting timers at scale, beside half as many finished ones")
	flags.StringVar(&o.out, "out", "", "folder for report.md and drain.svg")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.shapeOrders = min(o.shapeOrders, o.orders)
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: separate the names in -only with commas", flags.Arg(0))
	case o.runs < 1 || o.otherRuns < 1 || o.rate < 1:
		return o, errors.New("-runs, -other-runs and -rate must be at least 1")
	case o.shapeOrders < 1000 || o.shapeOrders > 500_000 || o.orders > 5_000_000:
		return o, errors.New("-orders must be from 1,000 to 5,000,000, and -shape-orders from 1,000 to 500,000, which the stock of 3 SKUs covers")
	case min(o.waiting, o.timers, o.history) < 1000 || max(o.waiting, o.timers, o.history) > keyRange:
		return o, fmt.Errorf("-waiting, -timers and -history must be from 1,000 to %s", count(keyRange))
	case o.workers < 0 || o.workers > maxWorkers:
		return o, fmt.Errorf("-workers must be from 0 to %d", maxWorkers)
	case o.slice < 0 || min(o.window, o.life) < time.Second:
		return o, errors.New("-slice must not be negative, and -window and -life must be at least 1s")
	}
	var err error
	o.only, err = known.choose(*only)
	return o, err
}

// names is a choice among parts, shapes or sides. An empty one stands for all.
type names []string

func (n names) has(name string) bool { return len(n) == 0 || slices.Contains(n, name) }

type selection struct{ parts, shapes, sides names }

func knownNames() selection {
	var known selection
	for _, p := range parts {
		known.parts = append(known.parts, p.name)
	}
	for _, s := range shapes {
		known.shapes = append(known.shapes, s.name)
	}
	for _, s := range sides {
		known.sides = append(known.sides, s.name)
	}
	return known
}

func (s selection) String() string {
	return fmt.Sprintf("parts: %s\nshapes: %s\nsides: %s", strings.Join(s.parts, " "), strings.Join(s.shapes, " "), strings.Join(s.sides, " "))
}

// choose sorts the names in a list into parts, shapes and sides.
func (s selection) choose(list string) (selection, error) {
	var chosen selection
	wanted := strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
	for _, name := range wanted {
		switch {
		case s.parts.has(name):
			chosen.parts = append(chosen.parts, name)
		case s.shapes.has(name):
			chosen.shapes = append(chosen.shapes, name)
		case s.sides.has(name):
			chosen.sides = append(chosen.sides, name)
		default:
			return chosen, fmt.Errorf("-only: %q is none of these\n%s", name, s)
		}
	}
	if len(wanted) > 0 && len(chosen.parts) == 0 {
		chosen.parts = names{"drain"}
	}
	return chosen, nil
}

package cli

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type statusCommand struct {
	Exact bool `help:"Count every row. Otherwise a count stops at 100000, and is shown with a +."`
	jsonFlag
}

func (statusCommand) Help() string {
	return "Overdue orders are due and have yet to be looked at. Those put off are on hold or failing, and those closing are cancelled or wait for the gateway. " +
		"With ORDERTIMEOUT_AMQP_URL it adds the depths of the queues; it answers, with exit status 0, even if the broker does not."
}

type statusAnswer struct {
	operator.Overview
	Queues      []operator.Depth `json:"queues,omitempty"`
	BrokerError string           `json:"broker_error,omitempty"`
}

func (c statusCommand) Run(ctx context.Context, a *app) error {
	return a.operateOnAll(ctx, func(all operator.Scopes) (err error) {
		limit := operator.CountLimit
		if c.Exact {
			limit = math.MaxInt
		}
		var answer statusAnswer
		if answer.Overview, err = all.Count(ctx, limit); err != nil {
			return err
		}
		if answer.Queues, err = a.queueDepths(ctx); err != nil {
			answer.BrokerError = err.Error()
		}
		return a.answer(c.jsonFlag, answer, answer.draw)
	})
}

// queueDepths names a queue once even if the scopes share it. Without a broker there are none.
func (a *app) queueDepths(ctx context.Context) ([]operator.Depth, error) {
	// The caller reports any faulty file.
	each, _ := a.EachRecipe()
	var depths []operator.Depth
	for i, one := range each {
		scope, err := one.ServedScope()
		if err != nil {
			return nil, err
		}
		queues, err := (&app{Settings: one}).queues(scope)
		if err != nil || queues.Broker == nil {
			return nil, err
		}
		queues.SharedLadder = queues.SharedLadder && i == len(each)-1
		own, err := queues.Depths(ctx)
		if err != nil {
			return nil, err
		}
		depths = append(depths, own...)
	}
	return depths, nil
}

func (st statusAnswer) draw(w *tableWriter) {
	if len(st.Scopes) > 0 {
		drawScopes(w, st.Overview)
	} else {
		drawCounts(w, st.Status)
	}
	if st.BrokerError != "" {
		w.row()
		w.row("Queues", st.BrokerError)
	} else if len(st.Queues) > 0 {
		w.row()
		w.row("QUEUE", "MESSAGES", "CONSUMERS")
		for _, queue := range st.Queues {
			w.row(queue.Name, strconv.Itoa(queue.Messages), strconv.Itoa(queue.Consumers))
		}
	}
	for _, problem := range st.Problems {
		heading := strings.ToUpper(string(problem.Severity))
		if problem.Scope != nil {
			heading += " in scope " + strconv.Quote(*problem.Scope)
		}
		w.row()
		w.row(heading + ": " + problem.Text)
		w.row(problem.Remedy)
	}
}

// statusCount is one count of a status. Its name is the one in JSON.
type statusCount struct {
	label string
	name  string
	n     int
	// listedBy is the command that lists what was counted.
	listedBy string
}

func countsOf(s operator.Status) []statusCount {
	return []statusCount{
		{label: "Waiting", name: "waiting", n: s.Waiting},
		{label: "Overdue", name: "overdue", n: s.Overdue, listedBy: "list --state overdue"},
		{label: "Put off", name: "put_off", n: s.PutOff, listedBy: "list --state put_off"},
		{label: "Closing", name: "closing", n: s.Closing, listedBy: "list --state closing"},
		{label: "Held", name: "held", n: s.Held, listedBy: "list --state held"},
		{label: "Parked", name: "parked", n: s.Parked, listedBy: "list --state parked"},
		{label: "Mismatched", name: "mismatched", n: s.Mismatched, listedBy: "mismatches"},
		{label: "Refunds due", name: "refunds_due", n: s.RefundsDue, listedBy: "refunds list"},
		{label: "Event backlog", name: "event_backlog", n: s.EventBacklog},
	}
}

func drawCounts(w *tableWriter, s operator.Status) {
	if s.Scope != "" {
		w.row("Scope", s.Scope)
	}
	w.row("Trigger", cmp.Or(s.Trigger, "none: no consumer has run yet"))
	w.row("Consumers", strconv.Itoa(s.Consumers))
	if s.Paused {
		w.row("Paused", operator.WithScope("YES: nothing closes until `ordertimeout resume`", s.Scope))
	}
	for _, count := range countsOf(s) {
		isAboutPayment := count.name == "held" || count.name == "refunds_due"
		if isAboutPayment && s.Action != "" && count.n == 0 {
			continue
		}
		text := s.CountText(count.name, count.n)
		if count.n > 0 && count.listedBy != "" {
			text += "  (" + count.listedBy + ")"
		}
		w.row(count.label, text)
		if count.name == "overdue" && count.n > 0 {
			w.row("Oldest overdue", forTerminal(s.OldestOverdueKey)+", for "+operator.Span(operator.Seconds(s.OldestOverdueSeconds)))
		}
		if count.name == "closing" && s.OldestClosingSeconds > 0 {
			w.row("Oldest closing", operator.Span(operator.Seconds(s.OldestClosingSeconds))+" past its deadline")
		}
	}
}

func drawScopes(w *tableWriter, whole operator.Overview) {
	heading := []string{"SCOPE", "CONSUMERS", "PAUSED"}
	for _, count := range countsOf(whole.Status) {
		heading = append(heading, strings.ToUpper(count.label))
	}
	w.row(heading...)
	drawRow := func(name string, s operator.Status) {
		paused := "no"
		if s.Paused {
			paused = "YES"
		}
		cells := []string{name, strconv.Itoa(s.Consumers), paused}
		for _, count := range countsOf(s) {
			cells = append(cells, s.CountText(count.name, count.n))
		}
		w.row(cells...)
	}
	for _, s := range whole.Scopes {
		drawRow(cmp.Or(s.Scope, "(default)"), s)
	}
	drawRow("(all)", whole.Status)
}

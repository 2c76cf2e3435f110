package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
	"github.com/ordertimeout/ordertimeout/consumer/internal/settings"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// operatingCommands are for whoever is on call.
type operatingCommands struct {
	Status     statusCommand     `cmd:"" group:"On call:" help:"Count what is waiting, overdue and stuck."`
	Show       showCommand       `cmd:"" group:"On call:" help:"Say why an order is as it is, with its timeline."`
	List       listCommand       `cmd:"" group:"On call:" help:"List orders by state or by the start of their keys."`
	Schedule   scheduleCommand   `cmd:"" group:"On call:" help:"Start an order's timer. Repeating it changes nothing."`
	Reschedule rescheduleCommand `cmd:"" group:"On call:" help:"Move an order's deadline, later or earlier."`
	Cancel     cancelCommand     `cmd:"" group:"On call:" help:"Have an order closed and released now."`
	Forget     forgetCommand     `cmd:"" group:"On call:" help:"Stop an order's timer and release nothing."`
	Reopen     reopenCommand     `cmd:"" group:"On call:" help:"Start a finished timer again, with a new deadline."`
	Retry      retryCommand      `cmd:"" group:"On call:" help:"Try the close of a parked order again."`
	Mismatches mismatchesCommand `cmd:"" group:"On call:" help:"List the orders on which the shop and our records disagree, with remedies."`
	Dismiss    dismissCommand    `cmd:"" group:"On call:" help:"Record that you have dealt with an order's mismatches."`
	Refunds    refundsCommands   `cmd:"" group:"On call:" help:"List and settle the refunds that are due."`
	Payments   paymentsCommands  `cmd:"" group:"On call:" help:"Find a payment, and keep, reject or reverse it."`
	Messages   messagesCommands  `cmd:"" group:"On call:" help:"Read and replay the messages in the parked queue."`
	Pause      pauseCommand      `cmd:"" group:"On call:" help:"Stop closing on all replicas. Payments are still taken."`
	Resume     resumeCommand     `cmd:"" group:"On call:" help:"Close orders again, beginning with what fell due."`
}

// The exit statuses that let a script tell a refusal from a failure.
const (
	exitNotFound = 3
	exitRefused  = 4
)

var refusalStatuses = map[error]int{
	timers.ErrInvalid: exitUsage, timers.ErrNoTimer: exitNotFound, operator.ErrNoMismatch: exitNotFound, timers.ErrNoRefund: exitNotFound,
	timers.ErrNoPayment:     exitNotFound,
	timers.ErrRefundSettled: exitRefused,
	timers.ErrReversed:      exitRefused,
	timers.ErrFinished:      exitRefused, timers.ErrClosing: exitRefused, timers.ErrNotParked: exitRefused, timers.ErrNotClosed: exitRefused,
}

func withExitStatus(err error) error {
	for cause, status := range refusalStatuses {
		if errors.Is(err, cause) {
			// Main names the program, and so do the producer's errors.
			return exitError{errors.New(strings.TrimPrefix(err.Error(), "ordertimeout: ")), status}
		}
	}
	return err
}

// operate runs work without touching the broker.
func (a *app) operate(ctx context.Context, work func(*operator.Operator) error) error {
	brokerless := *a.Settings
	brokerless.AmqpURL = ""
	return a.operateWith(ctx, &brokerless, work)
}

func (a *app) operateWith(ctx context.Context, given *settings.Settings, work func(*operator.Operator) error) error {
	scope, err := a.ServedScope()
	if err != nil {
		return err
	}
	db, err := a.openMigrated(ctx, settings.ForCommand)
	if err != nil {
		return err
	}
	p, err := given.NewProducer(db, scope, a.log)
	if err != nil {
		return err
	}
	defer a.flush(ctx, "the timer is set, but the broker did not take its message", p.Shutdown)
	o := operator.New(db, scope, p)
	if o.Action, err = actionOf(given); err != nil {
		return err
	}
	if hint := a.wrongScopeHint(ctx, o); hint != "" {
		fmt.Fprintln(a.Err, hint)
	}
	return withExitStatus(work(o))
}

// wrongScopeHint is for a command that has no recipe to tell it the scope, so that the scope may be missing or mistyped.
func (a *app) wrongScopeHint(ctx context.Context, o *operator.Operator) string {
	if a.Recipe != "" {
		return ""
	}
	// If the database fails, the command itself will say so.
	hint, _ := o.WrongScopeHint(ctx)
	return hint
}

// operateOnAll runs work on every scope that the settings name. Its operators have no producer, so they cannot change an order.
// A faulty file in a folder is reported afterwards, so that it keeps nobody from seeing or pausing the other scopes.
func (a *app) operateOnAll(ctx context.Context, work func(operator.Scopes) error) error {
	each, fault := a.EachRecipe()
	if len(each) == 0 {
		return fault
	}
	db, err := a.openMigrated(ctx, settings.ForCommand)
	if err != nil {
		return err
	}
	var all operator.Scopes
	for _, one := range each {
		scope, err := one.ServedScope()
		if err != nil {
			return err
		}
		o := operator.New(db, scope, nil)
		if o.Action, err = actionOf(one); err != nil {
			return err
		}
		all = append(all, o)
	}
	return cmp.Or(work(all), fault)
}

// actionOf returns the recipe's order.action, or "" without a recipe.
func actionOf(given *settings.Settings) (string, error) {
	if given.Recipe == "" {
		return "", nil
	}
	loaded, err := given.LoadRecipe()
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(loaded.Order.Action), nil
}

func (a *app) queues(scope string) (queues operator.Queues, err error) {
	if queues.Names, err = rabbit.NewNames(string(a.Prefix), scope); err != nil {
		return queues, &settings.Error{Variable: "PREFIX", Err: err}
	}
	defaults, _ := a.TimerDefaults()
	queues.Delays = []time.Duration{defaults.Timeout}
	queues.SharedLadder = a.InFolder()
	if a.AmqpURL == "" {
		return queues, nil
	}
	if queues.Broker, err = rabbit.ParseBroker(string(a.AmqpURL)); err != nil {
		return queues, &settings.Error{Variable: "AMQP_URL", Err: err}
	}
	return queues, nil
}

// orderArgument is the command line of a command on one order.
type orderArgument struct {
	Key string `arg:"" help:"The order's key. Put -- before one that starts with a dash."`
	jsonFlag
}

// printOrder says what a command has made of an order.
func (c orderArgument) printOrder(a *app, order operator.Order, err error) error {
	if err != nil {
		return err
	}
	return a.answer(c.jsonFlag, order, func(w *tableWriter) { w.order(order) })
}

// spanFlag is a span of time as the settings take it.
type spanFlag struct{ value *time.Duration }

func (f *spanFlag) UnmarshalText(text []byte) error {
	span, err := settings.ParseDuration(string(text))
	f.value = &span
	return err
}

// pageFlags pick a page of a list.
type pageFlags struct {
	Cursor string `help:"Go on from where the page before ended." placeholder:"CURSOR"`
	Limit  int    `help:"The most rows, up to 1000." default:"50"`
}

func (w *tableWriter) nextPage(cursor string) {
	if cursor != "" {
		fmt.Fprintf(w, "\nThere may be more. Add: --cursor %s\n", cursor)
	}
}

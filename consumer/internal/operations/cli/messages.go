package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/ordertimeout/ordertimeout/consumer/internal/operations/operator"
)

type messagesCommands struct {
	List   messagesListCommand   `cmd:"" default:"withargs" help:"Read the messages that no consumer could, and leave them parked."`
	Replay messagesReplayCommand `cmd:"" help:"Move parked messages back to the close queue."`
}

func (a *app) withQueues(work func(operator.Queues) error) error {
	scope, err := a.ServedScope()
	if err != nil {
		return err
	}
	queues, err := a.queues(scope)
	if err != nil {
		return err
	}
	return withExitStatus(work(queues))
}

type messagesListCommand struct {
	Limit int `help:"The most messages, up to 1000." default:"50"`
	jsonFlag
}

func (c messagesListCommand) Run(ctx context.Context, a *app) error {
	return a.withQueues(func(queues operator.Queues) error {
		page, err := queues.Parked(ctx, c.Limit)
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, page, func(w *tableWriter) {
			w.row(fmt.Sprintf("Parked messages: %d, of which %d are shown.", page.Total, len(page.Messages)))
			for _, message := range page.Messages {
				w.row()
				w.row("Parked", utcTime(message.ParkedAt))
				w.row("Cause", message.Cause)
				w.row("Bytes", strconv.Itoa(message.Bytes))
				w.row("Body", message.Body)
			}
		})
	})
}

type messagesReplayCommand struct {
	Limit int `help:"The most messages, up to 1000." default:"1000"`
	jsonFlag
}

func (messagesReplayCommand) Help() string {
	return "Use it after an upgrade that lets the consumers read them. One that still cannot be read is parked again."
}

func (c messagesReplayCommand) Run(ctx context.Context, a *app) error {
	return a.withQueues(func(queues operator.Queues) error {
		done, err := queues.Replay(ctx, c.Limit)
		if err != nil {
			return err
		}
		return a.answer(c.jsonFlag, done, func(w *tableWriter) {
			w.row("Replayed", strconv.Itoa(done.Replayed))
			w.row("Of those, still unreadable", strconv.Itoa(done.Unreadable))
			w.row("Left beyond the limit", strconv.Itoa(done.Left))
		})
	})
}

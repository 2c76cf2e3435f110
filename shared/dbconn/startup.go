package dbconn

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// unreachablePatience is how long a start-up waits for a server that does not answer. That may be
// a restart or a wrong address, which look the same, and a wrong address must end in an error.
const unreachablePatience = 10 * time.Second

// AwaitServer repeats a step of start-up while MySQL has a fault that will pass. It waits for as
// long as the server says that it is busy or stopping, and for 10 s if it does not answer.
func AwaitServer(ctx context.Context, log *slog.Logger, step func() error) error {
	lastAnswer := time.Now()
	var warned time.Time
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := step()
		switch {
		case err == nil:
			return struct{}{}, nil
		case isBusy(err) || IsContention(err):
			lastAnswer = time.Now()
		case !isUnreachable(err) || time.Since(lastAnswer) > unreachablePatience:
			return struct{}{}, backoff.Permanent(err)
		}
		if time.Since(warned) > time.Minute {
			log.Warn("waiting for MySQL", "error", err)
			warned = time.Now()
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/2)), backoff.WithMaxElapsedTime(0))
	return backoff.LastError(err)
}

package operator

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// maxScopesNamed keeps the advice to one line.
const maxScopesNamed = 10

// consumers is what their heartbeats tell of a scope's consumers.
type consumers struct {
	running int
	blocked []timers.Consumer
	// readOnly explains why there is no heartbeat: the server would not take one.
	readOnly bool
	// otherScopes have a consumer while this one has none. The person may have meant one of them.
	otherScopes []string
}

func readConsumers(ctx context.Context, store timers.Store) (consumers, error) {
	heartbeats, err := store.Consumers(ctx)
	if err != nil {
		return consumers{}, err
	}
	found := consumers{running: len(heartbeats)}
	for _, consumer := range heartbeats {
		if consumer.Blockage != "" {
			found.blocked = append(found.blocked, consumer)
		}
	}
	if found.running == 0 {
		found.otherScopes, err = store.ServedScopes(ctx, maxScopesNamed)
		if err != nil {
			return consumers{}, err
		}
	}
	err = dbconn.CheckWritable(ctx, store.Conn)
	if errors.Is(err, dbconn.ErrReadOnly) {
		found.readOnly = true
		return found, nil
	}
	return found, err
}

// WrongScopeHint names the scopes that have a consumer, if there are some and this one has none. Otherwise it is empty.
func (o *Operator) WrongScopeHint(ctx context.Context) (string, error) {
	found, err := readConsumers(ctx, o.store)
	if err != nil || len(found.otherScopes) == 0 {
		return "", err
	}
	l := o.locale(ctx)
	return l.say(scopeUnserved, strconv.Quote(o.Scope())) + " " + l.say(otherScopesServed, quoteAll(found.otherScopes)), nil
}

// noneIsReady reports that no consumer is in a position to close orders on time.
func (c consumers) noneIsReady() bool { return c.readOnly || len(c.blocked) == c.running }

// obstacle says what keeps some or all of the consumers from closing, or "" if nothing does.
func (c consumers) obstacle(l locale) string {
	switch {
	case c.readOnly:
		return l.say(readOnlyServer)
	case len(c.otherScopes) > 0:
		return l.say(noHeartbeat) + " " + l.say(otherScopesServed, quoteAll(c.otherScopes))
	case c.running == 0:
		return l.say(noHeartbeat)
	case len(c.blocked) > 0:
		return l.say(consumerReports, c.blocked[0].Host, c.blocked[0].Blockage)
	default:
		return ""
	}
}

func quoteAll(scopes []string) string {
	quoted := make([]string, len(scopes))
	for i, scope := range scopes {
		quoted[i] = strconv.Quote(scope)
	}
	return strings.Join(quoted, ", ")
}

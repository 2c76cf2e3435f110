package timers

import (
	"context"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

// ServedScopes returns up to limit scopes of the database that have a running consumer, in order.
func (s Store) ServedScopes(ctx context.Context, limit int) ([]string, error) {
	return dbconn.Column[string](ctx, s.Conn, "SELECT DISTINCT scope FROM ordertimeout_consumers WHERE seen_at > "+
		sqltext.FromNow(-heartbeatLife)+" ORDER BY scope LIMIT "+sqltext.Int(limit))
}

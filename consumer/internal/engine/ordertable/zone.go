package ordertable

import (
	"context"
	"fmt"
	"time"

	"github.com/ordertimeout/ordertimeout/shared/dbconn"
	"github.com/ordertimeout/ordertimeout/shared/sqltext"
)

const (
	zoneInterval = 5 * time.Second
	// Time zones differ by whole steps. zoneTolerance is for the time between two looks, and for the shop's clock.
	zoneStep      = 30 * time.Minute
	zoneTolerance = 2 * time.Minute
	// zoneSightings is how often in a row the same difference must be seen, because an import of old orders may match by chance.
	zoneSightings = 3
	// zoneRows is how many of the newest rows one look reads.
	zoneRows = 100
)

// ZoneWatch notices that order.deadline reads the shop's creation times as earlier than they are, which
// would close orders early. The sign is that each new order is the same whole number of half hours old.
// The zero value is ready for use by one goroutine.
type ZoneWatch struct {
	lookedAt  time.Time
	newest    time.Time
	shift     time.Duration
	sightings int
}

// Check looks at the table if that is due. It returns an error until an order with a true time appears.
func (z *ZoneWatch) Check(ctx context.Context, table *Table, now time.Time) error {
	if now.Sub(z.lookedAt) >= zoneInterval {
		z.lookedAt = now
		// The expression is our guess at a part of order.deadline, so its failure is no fault of the recipe.
		if newest, err := table.newestCreation(ctx); err == nil {
			z.see(newest, now)
		}
	}
	if z.sightings < zoneSightings {
		return nil
	}
	return fmt.Errorf("as order.deadline reads their times, new orders were placed %s before they appear, so they would close that much too early; "+
		"set the shop's time zone in the DSN, or convert the time in order.deadline", z.shift)
}

func (z *ZoneWatch) see(newest, now time.Time) {
	hasNewOrder := !z.newest.IsZero() && newest.After(z.newest)
	z.newest = newest
	if !hasNewOrder {
		return
	}
	age := now.Sub(newest)
	shift := age.Round(zoneStep)
	switch {
	case shift <= 0 || (age-shift).Abs() > zoneTolerance:
		z.sightings = 0
	case shift == z.shift:
		z.sightings++
	default:
		z.sightings = 1
	}
	z.shift = shift
}

// newestCreation returns the latest creation time in the last rows of all shards, or zero if the recipe does not tell.
// Any shard may be the only one that gets new orders, as with a table for each month.
func (t *Table) newestCreation(ctx context.Context) (newest time.Time, err error) {
	if t.shards[0].CreationTime == "" {
		return newest, nil
	}
	shards, err := t.describe(ctx)
	if err != nil {
		return newest, err
	}
	rowsOfEach := max(zoneRows/len(shards), 1)
	var selects []string
	for _, shard := range shards {
		if walk := shard.Walk(); walk.Index != nil {
			selects = append(selects, lastRows(walk, walk.CreationTime+" AS placed", rowsOfEach))
		}
	}
	if len(selects) == 0 {
		return newest, nil
	}
	seconds, err := dbconn.Column[int64](ctx, t.conn, "SELECT CAST(IFNULL(MAX(placed), 0) AS SIGNED) FROM ("+sqltext.UnionAll(selects)+") newest")
	if err != nil {
		return newest, err
	}
	return time.Unix(seconds[0], 0), nil
}

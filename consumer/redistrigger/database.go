package redistrigger

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/trigger"
	"github.com/ordertimeout/ordertimeout/shared/dbconn"
)

// databaseCheck is how soon the alarms follow the database to another server.
const databaseCheck = 5 * time.Second

// identify names the database and its server. It asks in a transaction, which a proxy sends to the primary.
func identify(ctx context.Context, db *gorm.DB) (database string, err error) {
	err = dbconn.Transaction(ctx, db, func(tx *gorm.DB) (err error) {
		database, err = dbconn.Identify(ctx, dbconn.Of(tx))
		return err
	})
	return database, err
}

// awaitDatabase waits for a database that is down. It returns "" if ctx ends first.
func (t *redisTrigger) awaitDatabase(ctx context.Context, db *gorm.DB, health *background.Health) string {
	for {
		database, err := identify(ctx, db)
		if err == nil {
			return database
		}
		if ctx.Err() != nil {
			return ""
		}
		health.Report(err)
		t.health.Store(health)
		background.Sleep(ctx, background.RetryPause)
	}
}

// followDatabase keeps the alarms under the database's present name, until ctx ends. That name
// changes in a failover, so a set that is new to us is filled with an alarm for each waiting timer.
func (t *redisTrigger) followDatabase(ctx context.Context, env trigger.Env, alarms *alarmSet) {
	health := background.NewHealth("filling Redis with the waiting orders' alarms", env.Log)
	filled := false
	// After a move each replica fills the set, as it may have put alarms in the old one until now.
	moved := false
	background.Repeat(ctx, health, databaseCheck, func(ctx context.Context) (more bool, err error) {
		database, err := identify(ctx, env.DB)
		if err != nil {
			return false, err
		}
		if left := alarms.use(database); left != nil {
			env.Log.Info("the database has moved; setting alarms for the waiting orders", "to", database)
			moved = true
			filled = false
			if err := alarms.delete(ctx, left); err != nil {
				return false, err
			}
		}
		if !filled && !moved {
			filled, err = alarms.isFilled(ctx)
		}
		if filled || err != nil {
			return false, err
		}
		if err := trigger.ArmAll(ctx, env, t); err != nil {
			return false, err
		}
		err = alarms.markFilled(ctx)
		filled = err == nil
		return false, err
	})
}

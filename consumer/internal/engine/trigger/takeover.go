package trigger

import (
	"context"

	"github.com/ordertimeout/ordertimeout/consumer/internal/engine/background"
	"github.com/ordertimeout/ordertimeout/shared/rabbit"
	"github.com/ordertimeout/ordertimeout/shared/timers"
)

// TakeOver sets an alarm for every waiting timer if another trigger has kept the alarms until now.
func TakeOver(ctx context.Context, env Env, trigger Trigger) {
	health := background.NewHealth("taking over alarms", env.Log)
	for {
		err := takeOver(ctx, env, trigger)
		if ctx.Err() != nil {
			return
		}
		health.Report(err)
		if err == nil {
			return
		}
		background.Sleep(ctx, background.RetryPause)
	}
}

func takeOver(ctx context.Context, env Env, trigger Trigger) error {
	store := env.store(env.DB)
	previous, err := store.Trigger(ctx)
	if err != nil || previous == trigger.Name() {
		return err
	}
	_, rowsAreAlarms := trigger.(*Scan)
	if previous != "" && !rowsAreAlarms {
		env.Log.Info("the trigger has changed; setting alarms for the waiting orders", "from", previous, "to", trigger.Name())
		if err := ArmAll(ctx, env, trigger); err != nil {
			return err
		}
	}
	return store.SetTrigger(ctx, trigger.Name())
}

// ArmAll sets an alarm again for every timer that should have one.
func ArmAll(ctx context.Context, env Env, trigger Trigger) error {
	return eachPage(ctx, env.store(env.DB), 2*timers.MaxDelay, func(due []timers.Due) (bool, error) {
		for _, d := range due {
			trigger.Arm(d.Alarm)
		}
		for trigger.Pending() > rabbit.BufferedAlarms/10 && ctx.Err() == nil {
			background.Sleep(ctx, armInterval)
		}
		return true, nil
	})
}

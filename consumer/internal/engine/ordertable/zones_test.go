package ordertable

import (
	"testing"
	"time"
)

func TestOnlyNewOrdersOfTheSameRoundAgeShowAWrongZone(t *testing.T) {
	const hour = time.Hour
	for name, c := range map[string]struct {
		// ages has the age of the newest order at each look.
		ages    []time.Duration
		isWrong bool
	}{
		"eight hours behind":        {ages: []time.Duration{8 * hour, 8*hour + 3*time.Second, 8 * hour, 8*hour - time.Second}, isWrong: true},
		"the right zone":            {ages: []time.Duration{0, time.Second, 0, time.Second}},
		"ahead, which closes late":  {ages: []time.Duration{-hour, -hour, -hour, -hour}},
		"no new order":              {ages: []time.Duration{hour, hour + 5*time.Second, hour + 10*time.Second, hour + 15*time.Second}},
		"an import that catches up": {ages: []time.Duration{4 * hour, 3 * hour, 2 * hour, hour}},
		"a feed that lags":          {ages: []time.Duration{40 * time.Minute, 40 * time.Minute, 40 * time.Minute, 40 * time.Minute}},
	} {
		var watch ZoneWatch
		now := time.Now()
		for _, age := range c.ages {
			now = now.Add(zoneInterval)
			watch.see(now.Add(-age), now)
		}
		if isWrong := watch.sightings >= zoneSightings; isWrong != c.isWrong {
			t.Errorf("%s: the zone is taken for wrong: %t", name, isWrong)
		}
	}
}

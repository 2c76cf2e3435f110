package closer

import (
	"testing"
	"time"
)

func TestOnlyALargeBatchInAQuietDrainWritesAhead(t *testing.T) {
	metShopper := func(s *sizer) { s.learn(tally{taken: MaxBatch, closed: MaxBatch - 1, busy: 1, hadTurn: true}) }
	look := time.Now()
	for name, c := range map[string]struct {
		before func(*sizer)
		orders int
		want   bool
	}{
		"quiet":                 {func(*sizer) {}, aheadSize, true},
		"small":                 {func(*sizer) {}, aheadSize - 1, false},
		"after one busy row":    {metShopper, MaxBatch, true},
		"among shoppers":        {func(s *sizer) { metShopper(s); metShopper(s) }, MaxBatch, false},
		"beside waiting orders": {func(s *sizer) { s.sight(look); s.sight(look) }, MaxBatch, true},
		"beside a new order":    {func(s *sizer) { s.sight(look); s.sight(look.Add(time.Millisecond)) }, MaxBatch, false},
		"after a failed order":  {func(s *sizer) { s.learn(tally{taken: 1, failed: 1}) }, MaxBatch, false},
		"after a rollback":      {(*sizer).spoil, MaxBatch, false},
	} {
		s := newSizer(nil)
		if c.before(s); s.mayWriteAhead(c.orders) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

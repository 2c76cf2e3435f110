package main

import (
	"errors"
	"testing"

	"github.com/ordertimeout/ordertimeout/scripts/bench/usual"
	"github.com/ordertimeout/ordertimeout/shared/sampleshop"
	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

func TestDrainEndsOnlyWithTheLastCloseWhateverTheirOrder(t *testing.T) {
	ctx := t.Context()
	db, _ := testservers.MySQL(t)
	s := &shop{db: db, shape: shape{workload: workload{stringKeys: true, unpaidOneIn: 5}}}
	if err := errors.Join(s.createTables(ctx), s.loadBacklog(ctx, 15)); err != nil {
		t.Fatal(err)
	}
	left := s.unpaidSpan(ctx)
	for step, i := range []int{14, 4, 9} {
		if n, err := left(); n == 0 || err != nil {
			t.Fatalf("after %d of 3 closes: %d left, %v", step, n, err)
		}
		if closed, err := usual.Close(ctx, db, s.backlogKey(i), ""); !closed || err != nil {
			t.Fatalf("order %d: closed is %t, %v", i, closed, err)
		}
	}
	if n, err := left(); n != 0 || err != nil {
		t.Errorf("after the last close: %d left, %v", n, err)
	}
	if err := sampleshop.CheckBooks(ctx, db); err != nil {
		t.Error(err)
	}
}

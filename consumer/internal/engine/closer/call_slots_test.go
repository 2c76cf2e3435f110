package closer

import (
	"testing"
	"time"
)

// Alarms come through several wait queues and batches, so the order of arrival is not that of the deadlines.
func TestAQuickSlotGoesToTheOrderThatFellDueLastWheneverItArrived(t *testing.T) {
	const concurrency = oneQuickSlotIn
	slots := newCallSlots(concurrency)
	for range concurrency {
		if !slots.tryTake(&task{firstCall: true}) {
			t.Fatal("a free slot was refused")
		}
	}
	now := time.Now()
	slots.join(&task{key: "asked before", deadline: now.Add(time.Second)})
	slots.join(&task{key: "new", deadline: now, firstCall: true})
	slots.join(&task{key: "old", deadline: now.Add(-time.Minute), firstCall: true})
	for _, want := range []string{"new", "old"} {
		if next := slots.release(quickSlot); len(next) != 1 || next[0].key != want {
			t.Fatalf("the slot did not go to the order %q", want)
		}
	}
}

package settings

import (
	"testing"
	"time"
)

func TestASpaceInASpanNeverJoinsTwoNumbers(t *testing.T) {
	if span, err := ParseDuration("1 h 30 m"); err != nil || span != 90*time.Minute {
		t.Errorf("got %s, %v", span, err)
	}
	if span, err := ParseDuration("1 30m"); err == nil {
		t.Errorf("1 30m was read as %s", span)
	}
}

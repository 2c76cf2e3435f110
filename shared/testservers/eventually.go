package testservers

import (
	"testing"
	"time"
)

// patience is long enough for a busy machine under the race detector. Only a failing test waits it out.
const patience = 90 * time.Second

// Eventually returns once happened reports true, and fails the test if it never does.
// what completes the sentence "timed out waiting for …".
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !happened(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s waiting for %s", patience, what)
		}
		time.Sleep(pause)
	}
}

package testservers

import (
	"testing"

	"go.uber.org/goleak"
)

// FailOnLeaks runs a package's tests from TestMain, and fails if they leave goroutines behind.
func FailOnLeaks(m *testing.M) {
	goleak.VerifyTestMain(m,
		// Idle HTTP connections are kept on purpose, and GORM never stops its statement cache.
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
		goleak.IgnoreAnyFunction("gorm.io/gorm/internal/lru.NewLRU[...].func1"),
	)
}

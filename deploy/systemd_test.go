package deploy

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSystemdUnitIsValidAndItsSettingsCloseOrders(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	unit := read(t, "systemd/ordertimeout.service")
	installed := filepath.Join(h.root, "ordertimeout.service")
	write(t, installed, strings.ReplaceAll(unit, "ExecStart=", "ExecStart="+h.root))
	// --user reads the same directives, and keeps out of /run/systemd.
	output(t, command([]string{"XDG_RUNTIME_DIR=" + h.root}, "systemd-analyze", "verify", "--user", "--recursive-errors=no", installed))
	expectTimeToDrain(t, matches(t, `TimeoutStopSec=(\d+)`, unit)[0]+"s")

	loaded := matches(t, `LoadCredential=(.*):`, unit)
	used := matches(t, `=%d/(.*)`, unit)
	if !slices.Equal(loaded, used) {
		t.Errorf("the unit loads the credentials %q but uses %q", loaded, used)
	}
	h.migrate(t)
	h.serve(t, matches(t, `(?m)^Environment=(.*)`, unit), strings.Fields(matches(t, `ExecStart=\S+ (.*)`, unit)[0])...)
	h.expectClose(t, "1001")
}

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

// supervisordConfig stands in for the system's, which would include the program's file.
const supervisordConfig = `
[supervisord]
nodaemon=true
logfile=%(here)s/supervisord.log
pidfile=%(here)s/supervisord.pid
childlogdir=%(here)s
[unix_http_server]
file=%(here)s/s
[supervisorctl]
serverurl=unix://%(here)s/s
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
`

func TestSupervisorRunsRevivesAndDrainsReplicas(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.migrate(t)
	program := read(t, "supervisor/ordertimeout.conf")
	expectTimeToDrain(t, matches(t, `stopwaitsecs=(\d+)`, program)[0]+"s")
	for name, content := range h.files {
		write(t, filepath.Join(h.root, "etc/ordertimeout", name), content)
	}
	port := freePorts(t)
	config := filepath.Join(h.root, "supervisord.conf")
	write(t, config, supervisordConfig+strings.NewReplacer(
		"/usr/local/", h.root+"/usr/local/",
		"/etc/", h.root+"/etc/",
		"/var/log/supervisor/", h.root+"/",
		"user=ordertimeout", "user="+strconv.Itoa(os.Getuid()),
		"numprocs_start=8470", "numprocs_start="+strconv.Itoa(port),
	).Replace(program))
	control := func(arguments ...string) {
		run(t, "supervisorctl", append([]string{"--configuration", config}, arguments...)...)
	}
	log := func() string { return read(t, filepath.Join(h.root, "supervisord.log")) }

	background(t, command([]string{h.isolation}, "supervisord", "--configuration", config))
	awaitOK(t, port, "/readyz")
	awaitOK(t, port+1, "/readyz")
	h.expectClose(t, "1001")

	control("signal", "KILL", "ordertimeout:*")
	testservers.Eventually(t, "both replicas to start again", func() bool { return strings.Count(log(), "spawned:") == 4 })
	awaitOK(t, port, "/readyz")
	awaitOK(t, port+1, "/readyz")
	h.expectClose(t, "1002")

	control("stop", "ordertimeout:*")
	for _, replica := range []int{port, port + 1} {
		if !strings.Contains(log(), fmt.Sprintf("stopped: %d (exit status 0)", replica)) {
			t.Errorf("replica %d did not exit with status 0", replica)
		}
	}
}

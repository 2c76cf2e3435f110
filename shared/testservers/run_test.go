package testservers_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ordertimeout/ordertimeout/shared/testservers"
)

const script = "../../scripts/servers.sh"

// reportThenWait prints the servers that were started, Redis's pid and the MySQL DSN. It exits 7 at the end of
// its input, and 8 or 9 on a signal, but only if Redis is still there.
const reportThenWait = `
pid=$(cat "$TMPDIR"/*/redis/pid)
trap 'kill -0 $pid && exit 8' INT
trap 'kill -0 $pid && exit 9' TERM
echo $(cat "$TMPDIR"/*/*/pid | wc -l) $pid "$ORDERTIMEOUT_TEST_MYSQL_DSN"
read -r _ || exit 7`

func TestRunStartsOnlyWhatIsMissingAndStopsItAfterTheCommand(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(pid int, closeInput func() error) error
		status int
	}{
		"exit":    {func(_ int, closeInput func() error) error { return closeInput() }, 7},
		"Ctrl-C":  {func(pid int, _ func() error) error { return syscall.Kill(-pid, syscall.SIGINT) }, 8},
		"SIGTERM": {func(pid int, _ func() error) error { return syscall.Kill(pid, syscall.SIGTERM) }, 9},
	} {
		t.Run(name, func(t *testing.T) {
			temporary := t.TempDir()
			run := exec.Command(script, "run", "sh", "-c", reportThenWait)
			run.Env = append(os.Environ(), "TMPDIR="+temporary, testservers.RedisVariable+"=")
			run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			run.Stderr = t.Output()
			input, err := run.StdinPipe()
			must(t, err)
			defer input.Close()
			output, err := run.StdoutPipe()
			must(t, err)
			must(t, run.Start())

			var started, redis int
			var dsn string
			_, err = fmt.Fscan(bufio.NewReader(output), &started, &redis, &dsn)
			must(t, err)
			if started != 1 || dsn != os.Getenv(testservers.MySQLVariable) {
				t.Errorf("started %d processes, or replaced the MySQL server; only Redis was missing", started)
			}
			must(t, c.end(run.Process.Pid, input.Close))
			if err := run.Wait(); run.ProcessState.ExitCode() != c.status {
				t.Errorf("ended with %v, want status %d", err, c.status)
			}
			if _, err := os.Stat(fmt.Sprintf("/proc/%d/fd/1", redis)); err == nil {
				t.Error("Redis is still running")
			}
			if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
				t.Errorf("left %v behind (error %v)", left, err)
			}
		})
	}
}

func TestScriptRefusesBadInputAndLeavesOtherFilesAlone(t *testing.T) {
	dir := t.TempDir()
	precious := filepath.Join(dir, "bin")
	must(t, os.WriteFile(precious, nil, 0o600))
	for cause, arguments := range map[string][]string{
		"holds other files":   {"up", dir, "redis"},
		"holds no servers":    {"down", dir},
		"has no server named": {"wipe", dir, ".."},
		"unknown server":      {"up", dir, "postgres"},
		"repeats a kind":      {"up", dir, "rabbitmq", "cluster"},
		"readable ca.pem":     {"up", dir, "--tls", dir},
		"may hold only":       {"up", dir + "/a b"},
		"Usage":               {"run"},
	} {
		message, err := exec.Command(script, arguments...).CombinedOutput()
		if err == nil || !strings.Contains(string(message), cause) {
			t.Errorf("%q: error %v, output %q; want %q", arguments, err, message, cause)
		}
	}
	_, err := os.Stat(precious)
	must(t, err)
}

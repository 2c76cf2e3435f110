package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// process is a consumer or a storefront, through all its restarts.
type process struct {
	lab            *lab
	name           string
	program, role  string
	settings       []string
	current        atomic.Pointer[life]
	timesRestarted int
}

// life is one run of a process.
type life struct {
	command *exec.Cmd
	url     string
	exited  chan struct{}
	// doomed says that its end is no surprise.
	doomed atomic.Bool
}

var listening = regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)

// start does what a supervisor would: a process that starts while MySQL is down exits, and is started again.
func (p *process) start(ctx context.Context, c clock) error {
	return await(ctx, p.name+" to start", func() bool {
		started, err := p.launch(ctx, c)
		if err != nil {
			p.lab.abort(err)
		} else if !started {
			sleep(ctx, time.Second)
		}
		return started
	})
}

func (p *process) launch(ctx context.Context, c clock) (started bool, err error) {
	log, err := os.Create(filepath.Join(p.lab.dir, fmt.Sprintf("%s.%d.log", p.name, p.timesRestarted)))
	if err != nil {
		return false, err
	}
	defer log.Close()
	p.timesRestarted++
	l := &life{command: exec.Command(filepath.Join(p.lab.dir, string(c), p.program), p.role), exited: make(chan struct{})}
	for _, setting := range p.settings {
		l.command.Env = append(l.command.Env, "ORDERTIMEOUT_"+setting)
	}
	l.command.Stdout = log
	l.command.Stderr = log
	// Its own group keeps Ctrl-C away from it.
	l.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	l.doomed.Store(true)
	if err := l.command.Start(); err != nil {
		return false, err
	}
	go func() {
		err := l.command.Wait()
		if close(l.exited); !l.doomed.Load() {
			p.lab.abort(fmt.Errorf("%s ended by itself (%w); see %s", p.name, err, log.Name()))
		}
	}()
	err = await(ctx, p.name+" to run", func() bool {
		output, _ := os.ReadFile(log.Name())
		if address := listening.FindSubmatch(output); address != nil {
			l.url = "http://" + string(address[1])
			status, body := l.get("/readyz")
			started = status != 0 && !strings.Contains(body, "not running")
		}
		return started || l.hasExited()
	})
	if !started {
		l.kill()
		return false, err
	}
	l.doomed.Store(false)
	p.current.Store(l)
	return true, nil
}

func (l *life) hasExited() bool {
	select {
	case <-l.exited:
		return true
	default:
		return false
	}
}

func (l *life) end(signal syscall.Signal) {
	l.doomed.Store(true)
	_ = l.command.Process.Signal(signal) // fails only if it has exited
	<-l.exited
}

func (l *life) kill() { l.end(syscall.SIGKILL) }

func (p *process) kill() {
	if l := p.current.Load(); l != nil {
		l.kill()
	}
}

// restart is a clean one, as in a deployment.
func (p *process) restart(ctx context.Context, c clock) error {
	l := p.current.Load()
	defer time.AfterFunc(time.Minute, p.kill).Stop()
	if l.end(syscall.SIGTERM); !l.command.ProcessState.Success() {
		return fmt.Errorf("%s did not stop cleanly: %s", p.name, l.command.ProcessState)
	}
	return p.start(ctx, c)
}

var prober = &http.Client{Timeout: 10 * time.Second}

// get returns the status and body of a page, or 0 and the error.
func (l *life) get(path string) (int, string) {
	response, err := prober.Get(l.url + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func (p *process) ready() bool {
	status, _ := p.current.Load().get("/readyz")
	return status == http.StatusOK
}

// patience is far longer than anything takes on a busy machine, even the backlog of a run with a million orders.
const patience = 10 * time.Minute

func await(ctx context.Context, what string, happened func() bool) error {
	for began := time.Now(); !happened(); sleep(ctx, 100*time.Millisecond) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if time.Since(began) > patience {
			return fmt.Errorf("waited %s in vain for %s", patience, what)
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

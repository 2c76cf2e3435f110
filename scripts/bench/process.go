package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// roleVariable makes this program a closer instead of the harness. Every side
// then pays for a process of its own and shares no Go scheduler with the load.
const roleVariable = "BENCH_ROLE"

// role tells such a closer what to be.
type role struct {
	Name   string
	Tuning tuning
	// Shape names the work. The URLs are set if it has a gateway, or cancel code to call.
	Shape, GatewayURL, CloseURL string
	First, Orders               int
}

func playRole(ctx context.Context, encoded string) error {
	var r role
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return fmt.Errorf("read %s: %w", roleVariable, err)
	}
	play, known := map[string]func(context.Context, role) error{"usual": consumeOneByOne, "floor": closeInBatches, "go": consumeWithGoShop}[r.Name]
	if !known {
		return fmt.Errorf("%s: no role is named %q", roleVariable, r.Name)
	}
	if err := play(ctx, r); ctx.Err() == nil {
		return err
	}
	return nil
}

// process is a running closer.
type process struct {
	cmd     *exec.Cmd
	address string // of its HTTP server, if it has one
	output  bytes.Buffer
	exited  chan struct{}
	err     error
}

// command prepares a program to work on this shop.
func (s *shop) command(ctx context.Context, settings []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	own := []string{"ORDERTIMEOUT_MYSQL_DSN=" + s.dsn, "ORDERTIMEOUT_PREFIX=" + s.name}
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), isTestVariable), own, settings)
	return cmd
}

func (s *shop) spawn(cmd *exec.Cmd, address string) error {
	p := &process{cmd: cmd, address: address, exited: make(chan struct{})}
	cmd.Stdout = &p.output
	cmd.Stderr = &p.output
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		defer close(p.exited)
		if err := cmd.Wait(); err != nil {
			p.err = fmt.Errorf("a closer failed: %w\n%s", err, p.output.Bytes()[max(0, p.output.Len()-4000):])
		}
	}()
	s.closers = append(s.closers, p)
	return nil
}

func (s *shop) spawnRole(ctx context.Context, r role) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.spawn(s.command(ctx, []string{roleVariable + "=" + string(encoded), "ORDERTIMEOUT_AMQP_URL=" + s.lab.servers.AMQP}, self), "")
}

// closerFailure returns the error of a closer that has died.
func (s *shop) closerFailure() error {
	for _, p := range s.closers {
		select {
		case <-p.exited:
			if p.err != nil {
				return p.err
			}
		default:
		}
	}
	return nil
}

func (s *shop) stopClosers() error {
	failure := s.closerFailure()
	for _, p := range s.closers {
		_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has exited
	}
	for _, p := range s.closers {
		select {
		case <-p.exited:
		case <-time.After(time.Minute):
			failure = errors.Join(failure, errors.New("a closer ignored SIGTERM for a minute"), p.cmd.Process.Kill())
		}
	}
	s.closers = nil
	return failure
}

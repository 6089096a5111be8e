//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/patchbench/patchbench/internal/testbed"
)

// A script lets a program use the testbed as a test would.
type script struct {
	ctx      context.Context
	failed   bool
	cleanups []func()
}

// runScript runs body and its clean-ups, and returns the exit status.
func runScript(body func(*script)) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	s, ended := &script{ctx: ctx}, make(chan struct{})
	go func() {
		defer close(ended)
		body(s)
	}()
	<-ended
	stop()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	if s.failed {
		return 1
	}
	return 0
}

func (s *script) Helper()                  {}
func (s *script) Context() context.Context { return s.ctx }
func (s *script) Cleanup(f func())         { s.cleanups = append(s.cleanups, f) }
func (s *script) Failed() bool             { return s.failed }

func (s *script) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *script) Fatalf(format string, args ...any) {
	s.Logf(format, args...)
	s.failed = true
	runtime.Goexit()
}

func (s *script) TempDir() string {
	dir, err := os.MkdirTemp("", "patchbench-soak-")
	testbed.Check(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

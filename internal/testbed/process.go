//go:build linux

package testbed

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Build compiles patchbench into dir and returns the program's path.
func Build(dir string) (string, error) {
	program := filepath.Join(dir, "patchbench")
	cmd := exec.Command("go", "build", "-o", program, "github.com/patchbench/patchbench/cmd/patchbench")
	cmd.Stderr = os.Stderr
	return program, cmd.Run()
}

// Environ is the environment without the user's own patchbench settings, and with more.
func Environ(more ...string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PATCHBENCH_") }), more...)
}

// A Process is a program that runs until it is signaled or the test ends, and can be started again.
type Process struct {
	// Args and Env apply to the next Start.
	Args, Env []string

	t       T
	logPath string
	cmd     *exec.Cmd
	ended   chan struct{}
}

// StartProcess starts a program with env added to [Environ]. Its output is shown if the test fails.
func StartProcess(t T, env []string, args ...string) *Process {
	t.Helper()
	p := &Process{Args: args, Env: env, t: t, logPath: filepath.Join(t.TempDir(), "log")}
	p.Start()
	t.Cleanup(func() {
		p.Resume()
		p.Stop()
		if log := p.Log(); t.Failed() {
			t.Logf("%s:\n%s", strings.Join(p.Args, " "), log[max(0, len(log)-4000):])
		}
	})
	return p
}

// Start runs the program again once it has ended. Its log carries on.
func (p *Process) Start() {
	p.t.Helper()
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Check(p.t, err)
	defer func() { _ = log.Close() }()
	cmd, ended := exec.Command(p.Args[0], p.Args[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = Environ(p.Env...), log, log
	// So that a test binary that times out leaves nothing running. The signal goes by the starting thread.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer close(ended)
		started <- cmd.Start()
		_ = cmd.Wait() // Stop reads the status
	}()
	Check(p.t, <-started)
	p.cmd, p.ended = cmd, ended
}

// PID is the current process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended reports whether the current process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// signal does nothing to a process that has ended.
func (p *Process) signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Freeze stops the process where it stands, until Resume.
func (p *Process) Freeze() { p.signal(syscall.SIGSTOP) }

// Resume undoes Freeze.
func (p *Process) Resume() { p.signal(syscall.SIGCONT) }

// Kill is kill -9.
func (p *Process) Kill() {
	p.signal(os.Kill)
	<-p.ended
}

// Stop sends SIGTERM and returns the exit status.
func (p *Process) Stop() int {
	p.signal(syscall.SIGTERM)
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

// Log returns all that the program has printed, over all its starts.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath) // Start has made it
	return string(log)
}

// AwaitOutput waits for the log to match pattern, and returns the last match's last group.
func (p *Process) AwaitOutput(pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	var matches [][]string
	Eventually(p.t, pattern, func() bool {
		ended := p.Ended()
		if matches = wanted.FindAllStringSubmatch(p.Log(), -1); matches == nil && ended {
			p.t.Fatalf("the program ended without printing %s", pattern)
		}
		return matches != nil
	})
	last := matches[len(matches)-1]
	return last[len(last)-1]
}

// A Result is what a finished command printed, and its exit status.
type Result struct {
	Out, Err string
	Status   int
}

// RunCommand runs a program in dir to its end, with env added to [Environ].
func RunCommand(t T, dir string, env []string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, Environ(env...), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("%v", err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/patchbench/patchbench/internal/git"
)

// Process is a running command. Its owner must call Wait.
type Process struct {
	cmd *exec.Cmd
	// pid is the command's own process, which in a confined box is not our child.
	pid    int
	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error
}

// Start starts a command. It is killed when ctx ends.
func (b Box) Start(ctx context.Context, c Command) (*Process, error) {
	temp, err := os.MkdirTemp(b.Scratch, "")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	deadline := time.AfterFunc(c.Timeout, func() { cancel(&LimitError{"time", c.Timeout.Round(time.Second).String()}) })
	p := &Process{cancel: cancel, done: make(chan struct{})}
	release := func() {
		deadline.Stop()
		cancel(nil)
		_ = RemoveAll(temp) // what is left goes with Scratch
	}

	if b.Confined {
		err = p.startConfined(ctx, b, c, temp)
	} else {
		env := slices.Concat(git.Environ(), []string{"PWD=" + c.Dir, "TMPDIR=" + temp, "TMP=" + temp}, b.Env, c.Env)
		p.prepare(ctx, c.Args, env, c)
		err = p.start(c.Core)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		release()
		return nil, fmt.Errorf("starting %s: %w", c.Args[0], err)
	}
	go func() {
		p.err = p.finish(ctx)
		release()
		close(p.done)
	}()
	return p, nil
}

func (p *Process) prepare(ctx context.Context, args, env []string, c Command) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.Dir, env, ownGroup()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, cmp.Or(c.Stderr, c.Stdout)
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	// A child that outlives the command holds its pipes open.
	cmd.WaitDelay = time.Second
	p.cmd = cmd
}

func (p *Process) start(core Core) error {
	if err := core.run(p.cmd.Start); err != nil {
		return err
	}
	p.pid = p.cmd.Process.Pid
	return nil
}

func (p *Process) finish(ctx context.Context) error {
	err := p.cmd.Wait()
	_ = killGroup(p.cmd.Process) // fails if there are no stragglers
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &exit):
		return &ExitError{exit.String()}
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	}
	return err
}

// meter ends the process once it has printed more than limit bytes.
func (p *Process) meter(limit int64) {
	left := new(atomic.Int64)
	left.Store(limit)
	wrap := func(w io.Writer) io.Writer {
		if _, isFile := w.(*os.File); isFile || w == nil {
			return w // a file's size has its own limit
		}
		return &meteredWriter{w, left, func() { p.cancel(sizeLimit("output", limit)) }}
	}
	merged := p.cmd.Stderr == p.cmd.Stdout
	p.cmd.Stdout, p.cmd.Stderr = wrap(p.cmd.Stdout), wrap(p.cmd.Stderr)
	if merged {
		p.cmd.Stderr = p.cmd.Stdout // one pipe keeps the order
	}
}

// Done is closed when the process has ended and its output has been written.
func (p *Process) Done() <-chan struct{} { return p.done }

// Ended reports whether Done is closed.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns nil, an *ExitError, a *LimitError or the context's cause.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the process, which then reports this cause.
func (p *Process) Kill(cause error) {
	p.cancel(cause)
	<-p.done
}

// TotalCPU is the processor time that an ended process used, with its children.
func (p *Process) TotalCPU() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// room is a running sandbox. It holds one command at a time.
type room struct {
	// layout is all that the room was built from.
	layout string
	// temp is its /tmp.
	temp string
	// fixtures are temp itself and the mount points in it, which a box with paths under /tmp has.
	fixtures map[string]fs.FileMode
	bwrap    *exec.Cmd
	log      Capture
	line     *line
	// launcher is nil until it has answered.
	launcher *os.Process
	// segments lists its System V shared memory, if the kernel has any.
	segments *os.File
	// used is set once it has held a command.
	used bool
}

// Rooms keeps sandboxes for the next command with the same surroundings, since
// building one takes about as long as a benchmark's run. Its owner must close it.
type Rooms struct {
	mu sync.Mutex
	// idle has the longest unused first.
	idle []*room
}

// take returns an empty room for the box.
func (rs *Rooms) take(ctx context.Context, b Box) (*room, error) {
	layout := fmt.Sprintf("%q %q %t %p %v", b.ReadOnly, b.Writable, b.Online, b.Network, b.Limits)
	if rs != nil {
		rs.mu.Lock()
		for i, r := range slices.Backward(rs.idle) {
			if r.layout == layout {
				rs.idle = slices.Delete(rs.idle, i, i+1)
				rs.mu.Unlock()
				return r, nil
			}
		}
		rs.mu.Unlock()
	}
	r := &room{layout: layout}
	if err := r.open(ctx, b); err != nil {
		r.close()
		return nil, fmt.Errorf("opening a sandbox: %s", cmp.Or(strings.TrimSpace(r.log.String()), err.Error()))
	}
	return r, nil
}

// giveBack keeps a room whose command has ended, if nothing of that is left in it.
func (rs *Rooms) giveBack(r *room) {
	if rs == nil || !r.tidy() {
		r.close()
		return
	}
	// Each core links and runs up to four trees, in turn.
	most := 8 * Procs
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.idle = append(rs.idle, r); len(rs.idle) > most {
		rs.idle[0].close()
		rs.idle = rs.idle[1:]
	}
}

// Close ends the idle sandboxes.
func (rs *Rooms) Close() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	var closing sync.WaitGroup
	for _, r := range rs.idle {
		closing.Go(r.close)
	}
	closing.Wait()
	rs.idle = nil
}

func (r *room) open(ctx context.Context, b Box) (err error) {
	if r.temp, err = os.MkdirTemp(b.Scratch, ""); err != nil {
		return err
	}
	args, err := b.bwrapArgs(r.temp)
	if err = cmp.Or(err, b.Adopt(r.temp)); err != nil {
		return err
	}
	program, err := os.Open("/proc/self/exe") // which outlasts an upgrade
	if err != nil {
		return err
	}
	defer closeAll(program)
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	farEnd := os.NewFile(uintptr(ends[1]), "line")
	defer closeAll(farEnd)
	if r.line, err = newLine(os.NewFile(uintptr(ends[0]), "line")); err != nil {
		return err
	}

	bwrap := exec.Command(args[0], args[1:]...)
	bwrap.Dir, bwrap.Env, bwrap.SysProcAttr = "/", []string{"PATH=" + os.Getenv("PATH")}, ownGroup()
	bwrap.Stderr, bwrap.ExtraFiles = &r.log, []*os.File{farEnd, program}
	if err := bwrap.Start(); err != nil {
		return err
	}
	r.bwrap = bwrap
	closeAll(farEnd)
	defer context.AfterFunc(ctx, func() { _ = r.line.Close() })()
	if err := r.awaitLauncher(); err != nil {
		return err
	}
	return r.noteFixtures()
}

func (r *room) awaitLauncher() error {
	greeting, err := r.line.receiveFiles()
	if err != nil {
		return err
	}
	defer closeAll(greeting[0])
	if len(greeting) > 1 {
		r.segments = greeting[1]
	}
	pid, err := pidOf(greeting[0])
	if err == nil {
		r.launcher, err = os.FindProcess(pid)
	}
	return err
}

// walkTemp stays inside the room's /tmp, whatever a service that holds it open does meanwhile.
func (r *room) walkTemp(visit func(root *os.Root, name string, mode fs.FileMode) error) error {
	root, err := os.OpenRoot(r.temp)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		info, errInfo := root.Lstat(name)
		if err = cmp.Or(err, errInfo); err != nil {
			return err
		}
		return visit(root, name, info.Mode())
	})
}

// noteFixtures records what is in /tmp before any command has run.
func (r *room) noteFixtures() error {
	r.fixtures = map[string]fs.FileMode{}
	return r.walkTemp(func(_ *os.Root, name string, mode fs.FileMode) error {
		r.fixtures[name] = mode
		return nil
	})
}

// tidy clears the room's /tmp, and reports whether the room is then as good as new.
func (r *room) tidy() bool {
	intact := 0
	err := r.walkTemp(func(root *os.Root, name string, mode fs.FileMode) (err error) {
		if was, isFixture := r.fixtures[name]; isFixture && was == mode {
			intact++
		} else if !isFixture {
			if err = root.RemoveAll(name); err == nil && mode.IsDir() {
				return fs.SkipDir
			}
		}
		return err
	})
	return err == nil && intact == len(r.fixtures) && len(r.segmentSizes()) == 0
}

// close returns once every process in the room has ended.
func (r *room) close() {
	if r.line != nil {
		_ = r.line.Close() // nothing is left to say
	}
	switch {
	case r.launcher != nil:
		_ = r.launcher.Kill() // fails if it has left already
		_ = r.launcher.Release()
	case r.bwrap != nil:
		_ = killGroup(r.bwrap.Process)
	}
	if r.bwrap != nil {
		_ = r.bwrap.Wait() // reports the kill
	}
	closeAll(r.segments)
	_ = RemoveAll(r.temp) // what is left goes with Scratch
}

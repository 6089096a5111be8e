package sandbox

import (
	"cmp"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// streams joins a confined process to a command's reader and writers.
type streams struct {
	// theirs are its standard input, output and error.
	theirs []*os.File
	// ours are the other ends of those that are pipes.
	ours    []*os.File
	copying sync.WaitGroup
	// allowance is what it may still print.
	allowance atomic.Int64
	exceeded  func()
}

func (s *streams) open(c Command) error {
	if err := cmp.Or(s.addInput(c.Stdin), s.addOutput(cmp.Or(c.Stdout, io.Discard))); err != nil {
		return err
	}
	return s.addOutput(cmp.Or[io.Writer](c.Stderr, s.theirs[1])) // one pipe keeps the order
}

func (s *streams) addInput(r io.Reader) error {
	if r == nil {
		null, err := os.Open(os.DevNull)
		s.theirs = append(s.theirs, null)
		return err
	}
	theirs, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	s.theirs, s.ours = append(s.theirs, theirs), append(s.ours, feed)
	s.copying.Go(func() {
		defer closeAll(feed)
		_, _ = io.Copy(feed, r) // a process need not read it all
	})
	return nil
}

func (s *streams) addOutput(w io.Writer) error {
	if file, isFile := w.(*os.File); isFile { // whose size has its own limit
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		s.theirs = append(s.theirs, os.NewFile(uintptr(fd), file.Name()))
		return err
	}
	drain, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	s.theirs, s.ours = append(s.theirs, theirs), append(s.ours, drain)
	s.copying.Go(func() {
		defer closeAll(drain)
		_, _ = io.Copy(&meteredWriter{w, &s.allowance, s.exceeded}, drain) // our writers do not fail
	})
	return nil
}

// finish waits for the last output, but not for long: the process may have passed a pipe to its service.
func (s *streams) finish() {
	for _, pipe := range s.ours {
		_ = pipe.SetDeadline(time.Now().Add(time.Second)) // fails if it is closed already
	}
	s.copying.Wait()
}

// meteredWriter calls exceeded, and drops the rest, once a process has printed its allowance.
type meteredWriter struct {
	w        io.Writer
	left     *atomic.Int64
	exceeded func()
}

func (m *meteredWriter) Write(p []byte) (int, error) {
	if m.left.Add(-int64(len(p))) < 0 {
		m.exceeded()
		return len(p), nil
	}
	return m.w.Write(p)
}

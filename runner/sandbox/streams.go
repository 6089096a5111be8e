package sandbox

import (
	"cmp"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// streams joins a process to a command's reader and writers.
type streams struct {
	// theirs are its standard input, output and error.
	theirs []*os.File
	// spent are those of them that we opened, and ours the other ends of the pipes.
	spent, ours []*os.File
	copying     sync.WaitGroup
	// allowance is what it may still print.
	allowance atomic.Int64
	exceeded  func()
}

// open leaves it to the caller to call handedOver and then finish, also after an error.
func (s *streams) open(c Command, allowance int64) error {
	s.allowance.Store(allowance)
	if err := cmp.Or(s.addInput(c), s.addOutput(cmp.Or(c.Stdout, io.Discard))); err != nil {
		return err
	}
	return s.addOutput(cmp.Or[io.Writer](c.Stderr, s.theirs[1])) // one pipe keeps the order
}

func (s *streams) addInput(c Command) error {
	if c.Orders != nil {
		s.theirs = append(s.theirs, c.Orders)
		return nil
	}
	if c.Stdin == nil {
		null, err := os.Open(os.DevNull)
		s.theirs, s.spent = append(s.theirs, null), append(s.spent, null)
		return err
	}
	theirs, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	s.addPipe(theirs, feed, func() {
		_, _ = feed.Write(c.Stdin) // a process need not read it all
	})
	return nil
}

func (s *streams) addOutput(w io.Writer) error {
	if file, isFile := w.(*os.File); isFile { // whose size has its own limit
		s.theirs = append(s.theirs, file)
		return nil
	}
	drain, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	s.addPipe(theirs, drain, func() {
		_, _ = io.Copy(&meteredWriter{w, &s.allowance, s.exceeded}, drain) // our writers do not fail
	})
	return nil
}

func (s *streams) addPipe(theirs, ours *os.File, pump func()) {
	s.theirs, s.spent, s.ours = append(s.theirs, theirs), append(s.spent, theirs), append(s.ours, ours)
	s.copying.Go(func() {
		defer closeAll(ours)
		pump()
	})
}

// handedOver closes our copies of the process's ends.
func (s *streams) handedOver() { closeAll(s.spent...) }

// finish waits for the last output, but not for long: the process may have passed a pipe to one that outlives it.
func (s *streams) finish() {
	defer time.AfterFunc(time.Second, func() { closeAll(s.ours...) }).Stop()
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

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // none has writes to lose, and some are closed already
	}
}

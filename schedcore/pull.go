package schedcore

import "fmt"

// AppReply answers a pull. Its slices are read-only, and reused by later pulls.
type AppReply struct {
	// ResponseID is what the application must send with its next pull.
	ResponseID int
	Allocated  []*Container
	// Finished is ordered by container id.
	Finished []Completion
	// Preempting holds containers that will be killed unless the application
	// releases them first or the need passes.
	Preempting []*Container
}

// A Completion tells an application that one of its containers has finished.
type Completion struct {
	Container *Container
	Cause     Cause
	ExitCode  int
}

// Pull returns what has happened since the application's last pull. The
// response id is 0 at first, then the one in the latest reply. Sending it proves
// that the reply arrived, so nodes may forget the completions in it. Sending the
// id before it, after a lost reply, gets that reply again.
func (a *App) Pull(responseID int) (AppReply, error) {
	if err := a.checkPresent(); err != nil {
		return AppReply{}, err
	}
	switch expected := a.lastReply.ResponseID; {
	case responseID == expected:
		a.lastReply = AppReply{expected + 1, a.allocated.take(), a.finished.pull(), a.warned.take()}
	case responseID != expected-1 || expected == 0:
		return AppReply{}, a.fault(fmt.Errorf("response id %d is out of step: expected %d", responseID, expected))
	}
	return a.lastReply, nil
}

// An outbox collects items for the next reply. It alternates between two
// buffers, so that a steady flow allocates nothing.
type outbox[T any] struct {
	pending, sent []T
}

func (o *outbox[T]) add(item T) { o.pending = append(o.pending, item) }

// take returns the pending items, which stay intact until the next take.
func (o *outbox[T]) take() []T {
	clear(o.sent)
	o.pending, o.sent = o.sent[:0], o.pending
	return o.sent
}

package measure

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/runner/sandbox"
)

// machine hands out the cores: one each to several workers, or all to one.
type machine struct {
	// turn is held for reading by work on one core, and for writing by work on all.
	turn  sync.RWMutex
	seats []seat
}

// seat is one worker's place.
type seat struct {
	core sandbox.Core
	// pinned is false on a system that cannot pin, which has a single seat.
	pinned bool
}

func newMachine() *machine {
	m := &machine{}
	for _, core := range sandbox.Cores() {
		m.seats = append(m.seats, seat{core, true})
	}
	if len(m.seats) == 0 {
		m.seats = []seat{{}}
	}
	return m
}

// keepAlert gives the runtime a processor for each goroutine that waits in a
// system call, until relax is called. Otherwise they would queue to wake.
func (m *machine) keepAlert() (relax func()) {
	const perSeat = 5 // its own, and for each side one that reads and one that reaps
	runtime.GOMAXPROCS(sandbox.Procs + perSeat*len(m.seats))
	return func() { runtime.GOMAXPROCS(sandbox.Procs) }
}

// hold takes the caller's core, or all of them, until release is called.
func (m *machine) hold(allCores bool) (release func()) {
	if allCores {
		m.turn.Lock()
		return m.turn.Unlock
	}
	m.turn.RLock()
	return m.turn.RUnlock
}

// eachOn calls do for each index below n, from one worker per seat.
func eachOn(ctx context.Context, seats []seat, n int, do func(ctx context.Context, at seat, i int) error) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, at := range seats {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := do(ctx, at, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

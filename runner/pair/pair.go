// Package pair runs both sides of a benchmark, in turns, and returns samples.
//
// Only one side runs at any moment. The other is stopped, with all its threads
// and children, so that its collector cannot work for free or get in the way.
package pair

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/schedule"
)

// Pair is a process of each side. They stay alive from one benchmark to the next. Its owner must close it.
type Pair struct {
	processes [2]harness.Process
	// core is where both run if they are to have one, and start if they are to have all.
	core sandbox.Core
}

// Open starts nothing yet.
func Open(layouts [2]harness.Layout, procs int, core sandbox.Core) *Pair {
	return &Pair{processes: [2]harness.Process{layouts[0].Open(procs), layouts[1].Open(procs)}, core: core}
}

// Close ends both processes.
func (p *Pair) Close() {
	for _, process := range p.processes {
		process.Close()
	}
}

// Run takes one sample. A benchmark that gives none is a *schedule.Failure.
func (p *Pair) Run(ctx context.Context, target harness.Target, r schedule.Request) (schedule.Sample, error) {
	if r.OneCore {
		target.Core = p.core
	}
	if r.Apart {
		p.Close()
	}
	first := rand.N(2)
	var players [2]*player
	for _, side := range []int{first, 1 - first} {
		players[side] = &player{Process: p.processes[side], request: r, effort: r.Efforts[side], core: p.core}
	}
	order := [2]*player{players[first], players[1-first]}

	if r.Turn == 0 {
		for _, player := range order {
			if player.setUp(ctx, target); player.err == nil {
				player.finish(ctx)
			}
			if r.Apart {
				player.Close()
			}
		}
	} else {
		var group errgroup.Group
		for _, player := range order {
			group.Go(func() error { player.setUp(ctx, target); return player.err })
		}
		if group.Wait() == nil {
			takeTurns(ctx, order)
		} else {
			p.Close()
		}
	}

	var s schedule.Sample
	var errs [2]error
	for side, player := range players {
		if s[side], errs[side] = player.result(), player.err; player.err == nil {
			continue
		}
		failure, isFailure := errors.AsType[*harness.Failure](player.err)
		if !isFailure {
			return s, player.err
		}
		errs[side] = &schedule.Failure{Failure: *failure, Side: report.Side(side)}
	}
	if !busy(s) {
		s[0].Queued, s[1].Queued = 0, 0
	}
	return s, cmp.Or(errs[:]...)
}

// busy reports whether a side queued for a core because of another process. Threads also queue for a moment
// whenever they wake, and behind each other. Both sides are stopped by now, so whatever runs is not theirs.
func busy(s schedule.Sample) bool {
	const leastQueued, looks = 0.15, 10
	if max(s[0].Queued, s[1].Queued) < leastQueued {
		return false
	}
	for range looks {
		if sandbox.Sleep(time.Millisecond); !sandbox.OthersRunning() {
			return false
		}
	}
	return true
}

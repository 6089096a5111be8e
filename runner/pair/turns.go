package pair

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/schedule"
)

// pollEvery is how often a watched side is looked at.
const pollEvery = 2 * time.Millisecond

// side is one process during one sample.
type side struct {
	harness.Process
	request schedule.Request
	effort  harness.Effort
	warmUp  int
	core    sandbox.Core
	system  *sandbox.Process

	// done is nil until it starts, and is closed once ended, run and err are set.
	done  chan struct{}
	ended time.Time
	run   harness.Run
	err   error

	// started is when its first turn began, stopped when its last one ended, and pauses are the stretches between.
	started, stopped time.Time
	pauses           []harness.Interval
	polls            []poll
	// setup is how long it took to get ready, and queued how long its threads then waited for a core.
	setup, queued time.Duration
}

type poll struct {
	at   time.Time
	idle bool
}

// setUp leaves the side waiting, just before its timer starts.
func (s *side) setUp(ctx context.Context, target harness.Target) {
	if s.err = s.Seek(ctx, target); s.err == nil && s.warmUp > 0 {
		effort := s.effort
		effort.Iterations, effort.Expected = s.warmUp, effort.Expected/time.Duration(effort.Iterations)*time.Duration(s.warmUp)
		if s.err = s.Ready(ctx, effort); s.err == nil {
			s.Go(s.core)
			_, s.err = s.Wait(ctx)
		}
	}
	if started := time.Now(); s.err == nil {
		s.system = s.System()
		s.err, s.setup = s.Ready(ctx, s.effort), time.Since(started)
	}
	// Work that a long set-up has started must not go on while it waits for the other side.
	if s.err == nil && s.request.Turn > 0 && (!s.request.OneCore || s.setup > 2*pollEvery) {
		s.system.Pause()
	}
}

// takeTurns switches between sides that have all the cores, since the kernel would run them side by side.
func takeTurns(ctx context.Context, sides []*side) {
	usual := sides[0].request.Turn
	var length time.Duration
	for i := 0; ; i++ {
		if i%2 == 0 { // turns of one fixed length could fall into step with the benchmark
			length = usual/2 + rand.N(usual)
		}
		s := sides[i%2]
		s.resume(ctx)
		// A first turn of half the length has both start and end about together.
		for until := time.Now().Add(length / time.Duration(max(2-i, 1))); !s.finished() && time.Now().Before(until); s.poll() {
			sandbox.Sleep(min(time.Until(until), pollEvery))
		}
		if s.pause(); s.finished() {
			s.finish()
			sides[1-i%2].resume(ctx)
			sides[1-i%2].finish()
			return
		}
	}
}

// shareCore has the kernel switch between sides that are pinned to one core.
func shareCore(ctx context.Context, sides []*side) {
	sides[0].core.Alternate(sides[0].request.Turn, func() (done bool) {
		for _, s := range sides {
			if s.done == nil { // from the core itself, so that neither has a head start
				s.resume(ctx)
			}
			s.poll()
			done = done || s.finished()
		}
		return done
	})
	for _, s := range sides {
		s.finish()
	}
}

// finish waits for a side that has been let go.
func (s *side) finish() {
	var polls <-chan time.Time
	if s.request.Watch {
		polls = time.Tick(pollEvery)
	}
	for !s.finished() {
		select {
		case <-s.done:
		case <-polls:
			s.poll()
		}
	}
	if s.pause(); !s.request.OneCore {
		s.queued += s.system.Queued()
	}
}

func (s *side) resume(ctx context.Context) {
	if s.done != nil {
		s.pauses = append(s.pauses, harness.Interval{From: s.stopped, To: time.Now()})
		s.system.Resume()
		return
	}
	if !s.request.OneCore {
		s.queued = -s.system.Queued()
	}
	s.done, s.started = make(chan struct{}), time.Now()
	s.Go(s.core)
	s.system.Resume()
	go func() {
		defer close(s.done)
		s.run, s.err = s.Wait(ctx)
		s.ended = time.Now()
	}()
}

func (s *side) pause() {
	if !s.request.OneCore {
		s.system.Pause()
		s.stopped = time.Now()
	}
}

func (s *side) finished() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *side) poll() {
	if s.request.Watch && !s.finished() && (len(s.polls) == 0 || time.Since(s.polls[len(s.polls)-1].at) > pollEvery*3/4) {
		// The work may have passed between threads while we looked.
		idle := s.system.Idle()
		s.polls = append(s.polls, poll{idle: idle && s.system.Idle(), at: time.Now()})
	}
}

func (s *side) result() schedule.Run {
	r := schedule.Run{Run: s.run, Spent: s.run.Timed - overlap(s.run.Intervals, s.pauses)}
	r.Elapsed = s.setup + s.ended.Sub(s.started) - overlap([]harness.Interval{{From: s.started, To: s.ended}}, s.pauses)
	if r.Timed, r.Intervals = max(r.Timed, 1), nil; s.request.OneCore {
		r.Spent, r.Elapsed = r.Busy, r.Elapsed-r.Timed+r.Busy
	} else {
		const most = 0.9 // several threads can queue at once
		r.Queued = min(max(float64(s.queued)/float64(max(r.Spent, 1)), 0), most)
	}
	r.Spent = min(max(r.Spent, 1), r.Timed)
	for _, p := range s.polls {
		if p.at.After(r.Span.From.Add(pollEvery/2)) && p.at.Before(r.Span.To) {
			if r.Polls++; p.idle {
				r.Idle++
			}
		}
	}
	return r
}

// overlap sums the time that two lists have in common. Each is in order.
func overlap(a, b []harness.Interval) (total time.Duration) {
	for len(a) > 0 && len(b) > 0 {
		if a[0].To.After(b[0].To) {
			a, b = b, a
		}
		total += max(min(a[0].To.Sub(a[0].From), a[0].To.Sub(b[0].From)), 0)
		a = a[1:]
	}
	return total
}

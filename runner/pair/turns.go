package pair

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/schedule"
)

// glanceEvery is how often a watched side is looked at.
const glanceEvery = 2 * time.Millisecond

// player is one side during one sample.
type player struct {
	harness.Process
	request schedule.Request
	effort  harness.Effort
	core    sandbox.Core

	started bool
	// stopped is when its last turn ended, and pauses are the stretches between its turns.
	stopped time.Time
	pauses  []harness.Interval
	glances []glance
	// elapsed is its set-up and its turns, and queued how long its threads waited for a core in the turns.
	elapsed, queued time.Duration

	run harness.Run
	err error
}

type glance struct {
	at   time.Time
	idle bool
}

// setUp leaves the side stopped, just before its timer starts.
func (p *player) setUp(ctx context.Context, target harness.Target) {
	if p.err = p.Seek(ctx, target); p.err == nil && p.request.WarmUp > 0 {
		effort := p.effort
		effort.Iterations, effort.Expected = p.request.WarmUp, effort.Expected/time.Duration(effort.Iterations)*time.Duration(p.request.WarmUp)
		if p.err = p.Ready(ctx, effort); p.err == nil {
			p.Go(p.core)
			_, p.err = p.Wait(ctx)
		}
	}
	if started := time.Now(); p.err == nil {
		p.err, p.elapsed = p.Ready(ctx, p.effort), time.Since(started)
	}
	if p.err == nil {
		p.System().Pause()
	}
}

// takeTurns runs both to their end. We switch between them ourselves, since the
// kernel would let them run side by side, or else switch too seldom.
func takeTurns(ctx context.Context, players [2]*player) {
	// Turns of one fixed length could fall into step with the benchmark.
	var length time.Duration
	for i := 0; ctx.Err() == nil; i++ {
		if i%2 == 0 {
			length = players[0].request.Turn/2 + rand.N(players[0].request.Turn)
		}
		// A first turn of half the length has both start and end about together.
		if p := players[i%2]; p.play(length / time.Duration(max(2-i, 1))) {
			p.finish(ctx)
			players[1-i%2].finish(ctx)
			return
		}
	}
	players[0].err = context.Cause(ctx)
}

// play gives a stopped side one turn, and reports whether it has finished.
func (p *player) play(length time.Duration) (finished bool) {
	from := p.resume()
	for until := from.Add(length); !p.Finished() && time.Now().Before(until); {
		sandbox.Sleep(min(time.Until(until), glanceEvery))
		p.glance()
	}
	finished = p.Finished()
	p.stop(from)
	return finished
}

// finish lets a stopped side run to its end.
func (p *player) finish(ctx context.Context) {
	from := p.resume()
	for p.request.Watch && !p.Finished() && ctx.Err() == nil {
		sandbox.Sleep(glanceEvery)
		p.glance()
	}
	if p.run, p.err = p.Wait(ctx); p.err == nil {
		p.stop(from)
		p.queued += p.System().Queued()
	}
}

func (p *player) resume() (now time.Time) {
	if !p.started {
		p.queued = -p.System().Queued()
		p.Go(p.core)
	}
	if now = time.Now(); p.started {
		p.pauses = append(p.pauses, harness.Interval{From: p.stopped, To: now})
	}
	p.started = true
	p.System().Resume()
	return now
}

func (p *player) stop(from time.Time) {
	p.stopped = time.Now()
	p.System().Pause()
	p.elapsed += p.stopped.Sub(from)
}

func (p *player) glance() {
	if p.request.Watch {
		// The work may have passed between threads while we looked.
		idle := p.System().Idle()
		p.glances = append(p.glances, glance{idle: idle && p.System().Idle(), at: time.Now()})
	}
}

func (p *player) result() schedule.Run {
	r := schedule.Run{Run: p.run, Spent: p.run.Timed - overlap(p.run.Intervals, p.pauses), Elapsed: p.elapsed}
	if r.Timed = max(r.Timed, 1); p.request.OneCore {
		r.Spent = p.run.Busy
	} else {
		const most = 0.9 // several threads can queue at once
		r.Queued = min(float64(p.queued)/float64(max(r.Spent, 1)), most)
	}
	r.Spent = min(max(r.Spent, 1), r.Timed)
	for _, g := range p.glances {
		if g.at.After(r.Span.From.Add(glanceEvery/2)) && g.at.Before(r.Span.To) {
			if r.Glances++; g.idle {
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

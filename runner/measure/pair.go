package measure

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/sandbox"
)

const (
	// shortTurn is brief enough that both sides meet the same noise.
	shortTurn = 2 * time.Millisecond
	// longTurn is long enough that refilling the core's own caches hardly counts.
	longTurn = 16 * time.Millisecond
	// glanceEvery is how often a watched process's threads are looked at.
	glanceEvery = 2 * time.Millisecond
)

func inRandomOrder() [2]report.Side {
	first := report.Side(rand.N(2))
	return [2]report.Side{first, 1 - first}
}

// alternate runs one side and then the other. If both fail, it reports the base.
func alternate(runSide func(report.Side) (run, error)) (p pair, err error) {
	var errs [2]error
	for _, side := range inRandomOrder() {
		p[side], errs[side] = runSide(side)
	}
	return p, cmp.Or(errs[base], errs[candidate])
}

// runAlone runs one side undisturbed.
func runAlone(ctx context.Context, binary build.Binary, side report.Side, r request) (run, error) {
	p, err := start(ctx, binary, side, r)
	if err != nil {
		return run{}, err
	}
	return p.finish()
}

// runWatched runs one side alone, and notes what its threads and its collector do.
func runWatched(ctx context.Context, binary build.Binary, side report.Side, r request, scratch string) (_ run, err error) {
	// A pipe would wake us for each of the trace's many small writes.
	if r.gcTrace, err = os.CreateTemp(scratch, "gctrace-"); err != nil {
		return run{}, err
	}
	defer func() { _ = errors.Join(r.gcTrace.Close(), os.Remove(r.gcTrace.Name())) }()

	p, err := start(ctx, binary, side, r)
	if err != nil {
		return run{}, err
	}
	for from := time.Now(); p.timing(); from = p.turns[len(p.turns)-1].to {
		sandbox.Sleep(glanceEvery)
		p.glance()
		p.turns = append(p.turns, turn{from: from, to: time.Now()})
		p.settle(p.CPU())
	}
	result, err := p.finish()
	collections, rest := readGCTrace(r.gcTrace)
	if f := asFailure(err); f != nil {
		f.log += rest
		if crash := crashLine.FindString(rest); crash != "" {
			f.reason = causeOf(crash, nil)
		}
	}
	if err == nil {
		result.chatter = chatterIn(p.output.String() + rest)
		const startUp = 5 * time.Millisecond // our clock starts before the runtime's
		result.collector = collectorOf(collections, p.printed.Load().Sub(p.Started)-result.timed-startUp, result.timed)
	}
	return result, err
}

func (p *running) glance() {
	at := time.Now()
	runnable, known := p.Runnable()
	if known && runnable == 0 { // the work may have passed between threads while we counted
		runnable, known = p.Runnable()
	}
	if known {
		p.glances = append(p.glances, glance{at, runnable})
	}
	if len(p.glances)%8 == 0 {
		p.peak = max(p.peak, p.PeakMemory())
	}
}

// share runs both sides at once on one core, in turns. We switch between them
// ourselves: the kernel would too, but then nobody would know to the
// microsecond how long each had run, and short runs would be too coarse.
func share(ctx context.Context, binaries [2]build.Binary, r request, turnLength time.Duration) (p pair, err error) {
	var players []*running
	for _, side := range inRandomOrder() {
		player, err := start(ctx, binaries[side], side, r)
		if err != nil {
			for _, other := range players {
				other.Kill(err)
			}
			return p, err
		}
		player.Pause()
		player.noteHeadStart()
		players = append(players, player)
	}

	for players[0].timing() || players[1].timing() {
		// Turns of one fixed length could fall into step with the benchmark.
		length := turnLength/2 + rand.N(turnLength)
		for _, player := range players {
			switch {
			case !player.Ended():
				err = cmp.Or(err, player.play(length, turnLength > shortTurn))
			case players[0].timing() || players[1].timing():
				// We take the turns of a side that has ended. The other's share of the
				// clock then stays the same wherever its timed part lies, and it does not
				// pay for waking an idle core, which in a virtual machine adds several percent.
				err = cmp.Or(err, r.core.Occupy(length))
			}
		}
	}

	var errs [2]error
	for _, player := range players {
		player.settle(player.CPU())
		player.Resume()
	}
	for _, player := range players {
		p[player.side], errs[player.side] = player.finish()
		p[player.side].shared = true
		if errs[player.side] == nil && p[player.side].busy <= 0 {
			errs[player.side] = &failure{side: player.side, reason: timedPartLost}
		}
	}
	return p, cmp.Or(err, errs[base], errs[candidate])
}

// timedPartLost is our own failure: on a busy machine, a side can run to its end before we get to pause it.
const timedPartLost = "its timed part could not be found"

// noteHeadStart makes a turn of the time before the first pause. That can be
// milliseconds, above all in a sandbox, and the timed part may have begun in it.
func (p *running) noteHeadStart() {
	const toStop = 100 * time.Microsecond // after which its clock is exact
	paused := time.Now()
	sandbox.Sleep(toStop)
	used, _ := p.CPU()
	p.turns = append(p.turns, turn{from: paused.Add(-max(used, time.Microsecond)), to: paused})
}

// play gives a paused process one turn.
func (p *running) play(length time.Duration, watch bool) (err error) {
	p.settle(p.CPU())
	from := time.Now()
	p.Resume()
	const interval = 2 * glanceEvery // a glance takes time from the cores that are measuring
	for watch && p.timing() && time.Since(from) < length-interval {
		sandbox.Sleep(interval)
		p.glance()
	}
	if p.dozing() && !watch {
		err = p.core.Occupy(length) // or the other side would pay for waking the core
	}
	sandbox.Sleep(length - time.Since(from))
	p.Pause()
	p.turns = append(p.turns, turn{from: from, to: time.Now()})
	return err
}

package measure

import (
	"context"
	"time"

	"github.com/patchbench/patchbench/internal/report"
)

const (
	// shortRun is the usual timed part of a round. Layouts differ by more than
	// runs of this length do, so time is better spent on more of them.
	shortRun = 20 * time.Millisecond
	// longRun holds any cost that comes twice a second.
	longRun = 520 * time.Millisecond
	// fullRun is go test's default.
	fullRun = time.Second
	// maxIterations is the testing package's own limit.
	maxIterations = 1_000_000_000
)

// sizeInCompany sizes a benchmark while other cores do the same. What fails
// here may only mind the company, and is sized again by the pilot.
func (t *trial) sizeInCompany(ctx context.Context, _ seat) error {
	if t.suite.UsesService {
		return nil
	}
	err := t.size(func(n int) (pair, error) {
		return alternate(func(side report.Side) (run, error) { return runAlone(ctx, t.plain()[side], side, t.request(n)) })
	})
	if asFailure(err) != nil {
		return nil
	}
	return err
}

// size raises the count until the iterations outweigh the costs that come once.
func (t *trial) size(runPair func(iterations int) (pair, error)) error {
	first := max(t.FirstRun[base], t.FirstRun[candidate])
	if first >= fullRun { // go test would stop at one iteration too
		t.perOp, t.length, t.fixedIterations = [2]float64{t.FirstRun[base].Seconds(), t.FirstRun[candidate].Seconds()}, first, 1
		t.sized = true
		return nil
	}

	// Two is the least at which a b.N benchmark sets up as often as in a round.
	least, err := runPair(2)
	if err != nil {
		return err
	}
	last := least
	for n := 2; n < maxIterations; {
		timed := max(last[base].timed, last[candidate].timed)
		setup := max(least[base].wall, least[candidate].wall)
		growth := max(last[base].wall, last[candidate].wall) - setup
		if timed >= max(first*3/2, shortRun/4) && timed < 2*(setup+growth) || growth > 4*shortRun+setup {
			break
		}
		// A first iteration that is slow may be a slow operation or a one-off cost, so feel the way.
		factor := max(min(n, 16), int(shortRun/2/max(min(timed, setup+growth), 1)))
		n = min(n*min(factor, 100), maxIterations)
		if last, err = runPair(n); err != nil {
			return err
		}
	}
	t.fit(least, last)
	t.sized = true
	return nil
}

// fit splits the cost of the smallest and the largest run into a part per process and a part per iteration.
func (t *trial) fit(least, last pair) {
	var once [2]time.Duration
	n := last[base].iterations
	for _, side := range sides {
		small, large := least[side], last[side]
		// A cold first iteration counts as a cost that comes once.
		once[side] = min(t.FirstRun[side], small.timed)
		t.perOp[side] = max(large.timed-once[side], large.timed/4, 1).Seconds() / float64(n-1)
		if once[side] -= duration(2 * t.perOp[side]); once[side] < 0 {
			once[side] = 0
		}
		t.setup = max(t.setup, min(small.wall-small.timed, large.wall-large.timed)) // either may have stalled
		t.setupCPU[side] = small.cpu - small.timed

		t.untimedPerOp = max(t.untimedPerOp, (large.wall-large.timed-2*(small.wall-small.timed)).Seconds()/float64(n))
		if large.timed == 0 || large.timed > large.wall {
			t.alternateBecause("it reports a time of its own")
			t.perOp[side] = max(large.wall-small.wall, shortRun/4).Seconds() / float64(n)
		}
	}
	if n == maxIterations && max(last[base].timed, last[candidate].timed) < shortRun && t.method == report.SharedCore {
		t.alternateBecause("it ignores b.N, so one call is timed")
		t.fixedIterations = 1
		return
	}

	// A cost that comes once must weigh as little as it does in go test's long run.
	amortised := max(30*max(once[base], once[candidate]), 100*(once[base]-once[candidate]).Abs())
	// Where starting costs much, a longer run costs little more.
	t.length = min(max(shortRun, amortised, min(t.setup/3, longRun/3)), fullRun)
}

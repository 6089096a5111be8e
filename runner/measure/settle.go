package measure

import (
	"context"
	"math"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// settle fixes a benchmark's plan from what the long run showed. It has all the cores.
func (t *trial) settle(ctx context.Context, at seat) error {
	if t.Outcome == verdict.Added {
		t.chooseUnits()
		t.decided = true
		return nil
	}
	steps := []func(context.Context, seat) error{t.checkDistortion, t.makeLongRun, t.lookForRareWait, t.lengthen}
	for _, step := range steps {
		if err := step(ctx, at); err != nil {
			return err
		}
	}
	if t.chooseUnits(); len(t.units) == 0 {
		t.close(verdict.Skipped, "it reports no finite value")
	}
	return nil
}

// makeLongRun is for a benchmark that has had none yet by its present method.
func (t *trial) makeLongRun(ctx context.Context, at seat) error {
	if t.longRun != nil {
		return nil
	}
	if err := t.checkShared(ctx, at); err != nil || t.method == report.SharedCore {
		return err
	}
	const tolerance = 0.10 // unpaired runs are noisy
	return t.compareLengths(tolerance, func(iterations int, _ bool) (pair, error) { return t.alternate(ctx, t.plain(), iterations) })
}

// lookForRareWait follows up a wait that the short pilots missed. A shared
// core counts processor time, and would be blind to it.
func (t *trial) lookForRareWait(ctx context.Context, _ seat) error {
	if !t.mayWait || t.doubt != "" || t.longRun == nil {
		return nil
	}
	p, err := t.watch(ctx, t.iterations(longRun))
	if err == nil && (conductOf([]pair{p}, base).waits() || conductOf([]pair{p}, candidate).waits()) {
		t.alternateBecause("it sleeps or waits")
		t.doubt = "it waits only now and then"
	}
	return err
}

// lengthen makes every run as long as go test's, which overshoots its second by a fifth, if short ones are in doubt.
func (t *trial) lengthen(ctx context.Context, at seat) error {
	if t.doubt == "" {
		return nil
	}
	t.length, t.note = fullRun*6/5, joinNotes(t.note, "long runs, since "+t.doubt)
	if t.suite.UsesClock && t.longRun[base].shared && t.doubt != allocationsDependOnLength {
		// The clock runs on while a side is paused, so a cost that follows it would come twice as often.
		t.alternateBecause("a cost may follow the clock")
	}
	for _, side := range sides {
		if r := t.longRun[side]; r.timed > 0 && r.timed <= r.wall {
			t.perOp[side] = r.cost()
		}
	}
	if err := t.runPilots(ctx); err != nil {
		return err
	}
	return t.checkDistortion(ctx, at)
}

// checkDistortion compares each side's cost on a shared core with its cost
// alone. They differ if the sides crowd each other out of the cache, spin on
// the clock, or depend on the number of cores.
func (t *trial) checkDistortion(ctx context.Context, at seat) error {
	t.distortionChecked = true
	if t.method != report.SharedCore || len(t.rehearsals) > 0 && !distorted(t.pilots, t.rehearsals) {
		return nil
	}
	// Those runs were seconds apart, and the machine may have changed its pace. These are side by side.
	oldPilots, oldRehearsals := len(t.pilots), len(t.rehearsals)
	for range min(max(int(longRun/t.roundCost()), 4), 8) {
		alone, err := t.watch(ctx, t.iterations(t.length))
		if err != nil {
			return err
		}
		shared, err := t.share(ctx, t.plain(), at, alone[base].iterations, t.length)
		if asFailure(err) != nil {
			t.alternateBecause(failsWhenShared)
			return nil
		} else if err != nil {
			return err
		}
		t.notePilot(alone)
		t.rehearsals = append(t.rehearsals, shared)
		if !distorted(t.pilots[oldPilots:], t.rehearsals[oldRehearsals:]) {
			return nil
		}
	}
	t.alternateBecause("sharing a core changes its cost")
	return nil
}

func distorted(pilots, rehearsals []pair) bool {
	// Switching itself adds a few percent to both sides, which cancels.
	const lowest, highest, mostUneven = 0.80, 1.25, 0.08
	var factor [2]float64
	for _, side := range sides {
		shared := each(rehearsals, func(p pair) float64 { return p[side].cost() })
		alone := each(pilots, func(p pair) float64 { return p[side].unhinderedCost() })
		if factor[side] = verdict.Median(shared) / verdict.Median(alone); factor[side] < lowest || factor[side] > highest {
			return true
		}
	}
	return math.Abs(math.Log(factor[candidate]/factor[base])) > mostUneven
}

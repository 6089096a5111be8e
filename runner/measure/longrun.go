package measure

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// checkShared makes the long run of a benchmark that can share a core.
func (t *trial) checkShared(ctx context.Context, at seat) error {
	if t.method != report.SharedCore || t.Outcome == verdict.Added {
		return nil
	}
	// Paired runs agree closely, so a small gap between long and short means something.
	tolerance := 0.6 * t.policy(verdict.UnitTime).Threshold
	err := t.compareLengths(tolerance, func(iterations int, long bool) (pair, error) {
		if long {
			p, err := t.share(ctx, t.plain(), at, iterations, longRun)
			t.mayWait = t.mayWait || p[base].idle+p[candidate].idle > 0
			return p, err
		}
		p, err := t.share(ctx, t.plain(), at, iterations, t.length)
		if err == nil {
			t.rehearsals = append(t.rehearsals, p)
		}
		return p, err
	})
	if asFailure(err) != nil {
		t.alternateBecause(failsWhenShared)
		t.longRun = nil
		return nil
	}
	return err
}

const allocationsDependOnLength = "its allocations depend on how long it runs"

// failsWhenShared covers a fixed port or file, and code that needs a second core.
const failsWhenShared = "it fails when the sides share a core"

// compareLengths sets doubt if long runs disagree with the short runs around
// them. All are on one layout, so only length and noise can be the cause.
func (t *trial) compareLengths(tolerance float64, runPair func(iterations int, long bool) (pair, error)) error {
	const (
		mostLongRuns = 4
		// The machine's own speed wanders, so the cost itself must differ much more than the ratio.
		levelTolerance = 0.35
	)
	shortCount, longCount := t.iterations(t.length), t.iterations(longRun)
	if longCount < 2*shortCount {
		return nil
	}
	var shorts, longs []pair
	started := time.Now()
	add := func(long bool) error {
		list, count := &shorts, shortCount
		if long {
			list, count = &longs, longCount
		}
		p, err := runPair(count, long)
		*list = append(*list, p)
		return err
	}
	ratio := func() gap {
		// A gap matters less beside a change that is large anyway.
		change := math.Abs(math.Log(verdict.Median(each(shorts, pair.ratio))))
		return gapOf(shorts, longs, pair.ratio, max(tolerance, change/10))
	}
	level := func() gap {
		return gapOf(shorts, longs, func(p pair) float64 { return p[base].cost() }, levelTolerance)
	}
	agree := func() bool { return ratio().excess <= 0 && level().excess <= 0 }
	// A pool can be refilled in any one run, so every short run has to show it.
	memoryDisagrees := func() bool {
		return !slices.ContainsFunc(shorts, func(short pair) bool { return !t.memoryDependsOnLength(short, *t.longRun) })
	}

	if err := add(false); err != nil {
		return err
	}
	for {
		if err := add(true); err != nil {
			return err
		}
		t.longRun = &longs[len(longs)-1]
		// Short runs are cheap, so a few more get the first chance to clear things up.
		for extra := 0; extra == 0 || extra < 3 && (!agree() || memoryDisagrees()); extra++ {
			if err := add(false); err != nil {
				return err
			}
		}
		if memoryDisagrees() {
			t.doubt = allocationsDependOnLength
			return nil
		}
		// The first long run may have met a stall, and a spread from few runs may be too low.
		margin := [mostLongRuns]float64{math.Inf(1), 3, 2, 1.5}[len(longs)-1]
		switch {
		case agree():
			return nil
		case ratio().beyond(margin) || level().beyond(margin):
			// A cost that comes once fades as runs grow, so a middling length may do.
			if middling := 5 * t.length; middling < longRun/2 && dearerWhenShort(shorts, longs) {
				shorts, shortCount = nil, t.iterations(middling)
				if err := cmp.Or(add(false), add(false), add(false)); err != nil || agree() {
					t.length, t.note = middling, joinNotes(t.note, "longer runs, since a cost comes once in each")
					return err
				}
			}
			t.doubt = "some of its cost shows only in a long run"
			return nil
		case len(longs) == mostLongRuns, len(longs) > 1 && time.Since(started) > t.allowance()/3:
			return nil
		case t.longRun[base].shared && !t.distortionChecked && distorted(t.pilots, t.rehearsals):
			t.longRun = nil // sharing may be the cause, and settle looks into that first
			return nil
		}
	}
}

func dearerWhenShort(shorts, longs []pair) bool {
	return !slices.ContainsFunc(sides[:], func(side report.Side) bool {
		cost := func(p pair) float64 { return p[side].cost() }
		return verdict.Median(each(shorts, cost)) <= verdict.Median(each(longs, cost))
	})
}

// gap is how much further than a tolerance, in logs, the long runs' figure lies from the short runs'.
type gap struct{ excess, stderr float64 }

func gapOf(shorts, longs []pair, figure func(pair) float64, tolerance float64) gap {
	logged := func(p pair) float64 { return math.Log(figure(p)) }
	short, long := each(shorts, logged), each(longs, logged)
	// A long run is at least as steady as a short one, unless it shows otherwise.
	variance := stats.Variance(short)/float64(len(short)) + max(stats.Variance(short)/2, stats.Variance(long))/float64(len(long))
	return gap{math.Abs(stats.Mean(long)-verdict.Median(short)) - tolerance, math.Sqrt(variance)}
}

func (g gap) beyond(standardErrors float64) bool { return g.excess > standardErrors*g.stderr }

// memoryDependsOnLength reports whether the verdict on bytes or allocations
// would differ between the two lengths, as when a buffer grows once.
func (t *trial) memoryDependsOnLength(short, long pair) bool {
	for _, unit := range []string{verdict.UnitBytes, verdict.UnitAllocs} {
		// inSteps is the difference between the sides, as a multiple of the least that counts.
		inSteps := func(p pair) (steps, step float64) {
			onBase, _ := valueOf(p[base].values, unit)
			onCandidate, _ := valueOf(p[candidate].values, unit)
			step = max(verdict.SmallestStep(unit), t.policy(unit).Threshold*onBase)
			return (onCandidate - onBase) / step, step
		}
		inShort, step := inSteps(short)
		inLong, _ := inSteps(long)
		// The runtime's own stray allocations are spread over few iterations in a short run.
		stray := 64 * verdict.SmallestStep(unit) / float64(short[base].iterations) / step
		bothChanged := inShort*inLong > 0 && min(math.Abs(inShort), math.Abs(inLong)) >= 1
		if !bothChanged && math.Abs(inShort-inLong) > 1+stray {
			return true
		}
	}
	return false
}

package measure

import (
	"context"
	"math"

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
		return nil
	}
	return err
}

// failsWhenShared covers a fixed port or file, and code that needs a second core.
const failsWhenShared = "it fails when the sides share a core"

// compareLengths sets doubt if a long run keeps disagreeing with the short
// runs on either side of it. All are on one layout, so only length can be the cause.
func (t *trial) compareLengths(tolerance float64, runPair func(iterations int, long bool) (pair, error)) error {
	const (
		tries = 3
		// The machine's own speed wanders, so the cost itself must differ much more than the ratio.
		levelTolerance = 0.25
	)
	short, long := t.iterations(t.length), t.iterations(longRun)
	if long < 2*short {
		return nil
	}
	before, err := runPair(short, false)
	if err != nil {
		return err
	}
	var ratio, level streak
	for try := 1; try <= tries; try++ {
		between, err := runPair(long, true)
		if err != nil {
			return err
		}
		t.longRun = &between
		after, err := runPair(short, false)
		if err != nil {
			return err
		}
		if t.memoryDependsOnLength(after, between) {
			t.doubt = "its allocations depend on how long it runs"
			return nil
		}
		ratio.add(gap(between.ratio(), before.ratio(), after.ratio()), tolerance)
		level.add(gap(between[base].cost(), before[base].cost(), after[base].cost()), levelTolerance)
		if ratio.length < try && level.length < try {
			return nil
		}
		if ratio.length == try && try > 1 && ratio.least > 3*tolerance {
			break
		}
		before = after
	}
	t.doubt = "some of its cost shows only in a long run"
	return nil
}

// gap is how far, in logs, a long run's figure lies from those of two short runs.
func gap(long, before, after float64) float64 { return math.Log(long / math.Sqrt(before*after)) }

// streak counts gaps that have all passed a tolerance in one direction.
type streak struct {
	length      int
	sign, least float64
}

func (s *streak) add(gap, tolerance float64) {
	if s.length == 0 {
		s.sign, s.least = math.Copysign(1, gap), math.Inf(1)
	}
	if gap*s.sign > tolerance {
		s.length, s.least = s.length+1, min(s.least, gap*s.sign)
	}
}

// memoryDependsOnLength reports whether the sides' bytes or allocations differ
// at one length in a way that they do not at the other, as when a buffer grows once.
func (t *trial) memoryDependsOnLength(short, long pair) bool {
	for _, unit := range []string{verdict.UnitBytes, verdict.UnitAllocs} {
		difference := func(p pair) (amount, level float64) {
			onBase, _ := valueOf(p[base].values, unit)
			onCandidate, _ := valueOf(p[candidate].values, unit)
			return onCandidate - onBase, max(onBase, onCandidate)
		}
		inShort, shortLevel := difference(short)
		inLong, longLevel := difference(long)
		// The runtime's own stray allocations are spread over few iterations in a short run.
		stray := verdict.SmallestStep(unit) * (1 + 64/float64(short[base].iterations))
		if math.Abs(inShort-inLong) > max(stray, t.policy(unit).Threshold*max(shortLevel, longLevel)) {
			return true
		}
	}
	return false
}

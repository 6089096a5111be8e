package schedule

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/verdict"
)

// Layout is the arrangement of code that a trial's rounds run on.
type Layout struct {
	Number    int
	Placement verdict.Placement
	// Functions is how many the placement covers.
	Functions int
	// Cost is the trial's share of the time that it took to make.
	Cost time.Duration
	// Rows is how many share the report's false-alarm budget.
	Rows int
}

// evidence is what a trial's rounds have shown by its present plan, apart from the units' own.
type evidence struct {
	// spent is the time that they have taken, with their share of the layouts' cost.
	spent time.Duration
	// Each layout has its placement and its log ratio.
	placements []verdict.Placement
	logRatios  []float64
	// checked is set once the checks agree with the rounds, but for gap.
	checks  []check
	checked bool
	gap     float64
	// queued sums the layouts' doubt from a busy machine.
	queued verdict.Doubt
	// busy counts the last layouts in a row that met a busy machine, and wasBusy is set if any was kept.
	busy    int
	wasBusy bool
	// unaccounted is cleared by any layout in which the candidate's time outside the timer is not far above the base's.
	unaccounted bool
	// last is the newest layout, and aligned the functions whose placement was allowed for.
	last    Layout
	aligned []int
}

// variedIterations varies a round's count, so that no side is always just short of a collection or a flush.
func (p Plan) variedIterations() int {
	return p.iterations(time.Duration(float64(p.Length) * (0.85 + 0.3*rand.Float64())))
}

// roundsPerLayout is the classic allocation for two-stage sampling: repeat
// within a layout as far as repeats are noisy and cheap next to making another.
func roundsPerLayout(noise float64, layoutCost, roundCost time.Duration) int {
	return int(min(max(math.Round(noise/layoutNoise*math.Sqrt(float64(layoutCost)/float64(roundCost))), 1), mostRounds))
}

// Sample takes a trial's rounds on one layout, with a check if it needs one, and judges it if that is due.
func (t *Trial) Sample(run RunFunc, layout Layout) (err error) {
	t.mu.Lock()
	plan, earlier, checks := t.plan, t.logRatios, !t.checked && (!t.checking || len(t.checks) > 1) // one or two are mostly enough
	t.checking = t.checking || checks
	t.mu.Unlock()

	var samples []Sample
	run = insisting(run)
	round := func() error {
		r := plan.request(plan.variedIterations())
		if len(samples) == 0 {
			r.WarmUp = plan.warmUp()
		}
		s, err := t.guarded(run, plan)(r)
		samples = append(samples, s)
		return err
	}
	next, long := plan, Sample{}
	if checks {
		next, long, err = plan.runCheck(round, &samples, run, t.thresholdOf)
		defer func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.checking = false
		}()
	}
	for err == nil && next == plan && plan.wantsRound(samples, earlier, layout.Cost, t.thresholdOf(verdict.UnitTime)) {
		err = round()
	}

	return t.commit(plan, err, func() {
		t.spent += layout.Cost + time.Duration(len(samples))*plan.RoundCost()
		if checks && next == plan {
			next = t.recordCheck(samples, long)
		}
		if next != plan {
			t.replan(next)
		} else if t.record(samples, layout) && verdict.IsLook(len(t.logRatios)) {
			switch doubted := t.look(); {
			case doubted && len(t.checks) >= checksToFlag:
				t.replan(plan.lengthened(unresolved))
			case len(t.logRatios) == verdict.MaxLayouts || !t.anyUnit(unit.undecided) && t.checked:
				t.stage = Closed
			}
		}
	})
}

// wantsRound says whether to take another on a layout, given the log ratios of the earlier ones.
func (p Plan) wantsRound(samples []Sample, earlier []float64, layoutCost time.Duration, threshold float64) bool {
	noise := layoutNoise
	if len(earlier) >= verdict.MinLayouts {
		noise = spread(earlier)
	}
	if len(samples) < roundsPerLayout(noise, layoutCost, p.RoundCost()) {
		return true
	}
	// A layout that stands out is either slow or met a stall.
	return len(samples) < roundsToConfirm && len(earlier) >= 2 && p.RoundCost() < LongRun &&
		math.Abs(verdict.Pseudomedian(each(samples, logRatio))-verdict.Median(earlier)) > max(3*noise, threshold)
}

// recordCheck returns the plan to go on with.
func (t *Trial) recordCheck(shorts []Sample, long Sample) Plan {
	t.checks, t.dilution = append(t.checks, checkOf(shorts, long, t.thresholdOf)), t.plan.dilution(long)
	found, gap := weigh(t.checks, t.thresholdOf(verdict.UnitTime))
	if t.checked, t.gap = found == agree, gap; found == agree || found == open {
		return t.plan
	}
	return t.plan.lengthened(found)
}

// record adds a layout's rounds, unless it is given up to a busy machine.
func (t *Trial) record(samples []Sample, layout Layout) bool {
	queued := func(s Sample) bool { return s[base].Queued+s[candidate].Queued > 0 }
	if calm := slices.DeleteFunc(slices.Clone(samples), queued); len(calm) > 0 {
		samples, t.busy = calm, 0
	} else if t.busy++; t.busy <= busyStreak {
		return false
	}
	for _, s := range samples {
		t.wasBusy = t.wasBusy || queued(s)
		t.queued.Below -= math.Log1p(-s[candidate].Queued) / float64(len(samples))
		t.queued.Above -= math.Log1p(-s[base].Queued) / float64(len(samples))
	}
	for i, u := range t.units {
		t.units[i].rounds = append(u.rounds, u.roundsOf(samples, layout.Number)...)
	}
	untimed := func(r Run) time.Duration { return r.Elapsed - r.Spent }
	t.unaccounted = (t.unaccounted || len(t.logRatios) == 0) && untimed(samples[0][candidate]) > 2*untimed(samples[0][base])+samples[0][candidate].Spent/2
	t.placements, t.last = append(t.placements, layout.Placement), layout
	t.logRatios = append(t.logRatios, verdict.Pseudomedian(each(samples, logRatio)))
	return true
}

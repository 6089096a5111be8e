package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/settings"
)

// Stage is what a trial needs next.
type Stage int

// The stages, in order.
const (
	Preparing Stage = iota
	Sampling
	Closed
)

// Trial is one benchmark on its way to a verdict. Sample may be called for several layouts at once.
type Trial struct {
	Benchmark
	policyOf func(unit string) settings.Policy

	mu    sync.Mutex
	stage Stage
	plan  Plan
	// alone is a run of each side by itself, after the benchmarks before it.
	alone Sample
	units []unit
	evidence
	// dilution is that of the last long run on a shared core, and checking is set while another is under way.
	dilution verdict.Doubt
	checking bool
	// failure is the one that closed it.
	failure *Failure
	// verdict and reason are set if it closed with no measurement, and cutShort if it was given up as not worth more.
	verdict  verdict.Verdict
	reason   string
	cutShort bool
}

// NewTrial starts from the quickest method that the machine and the suite allow. The note says why that is not a shared core.
func NewTrial(b Benchmark, policyOf func(unit string) settings.Policy, method report.Method, note string) *Trial {
	return &Trial{Benchmark: b, policyOf: policyOf, plan: Plan{Method: method, MethodNote: note, InOrder: true}}
}

// State returns the stage, and the plan as it stands.
func (t *Trial) State() (Stage, Plan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stage, t.plan
}

// AsPredecessor is how many iterations to run for the sake of a later benchmark, which may use what
// this one leaves: a few, unless a short run's worth is known to be needed. It is false if this one may not run.
func (t *Trial) AsPredecessor(needed bool) (iterations int, runs bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.stage == Preparing || t.failure != nil:
		return 0, false
	case needed:
		return t.plan.iterations(shortRun), true
	}
	return t.plan.iterations(shortRun / 10), true
}

func (t *Trial) thresholdOf(unit string) float64 { return t.policyOf(unit).Threshold }

// Prepare needs the whole machine, and the trials of a suite in their order.
func (t *Trial) Prepare(run RunFunc) error {
	_, before := t.State()
	run = insisting(run)
	plan, alone, err := before.size(run)
	var inTurns []Sample
	if err == nil && t.Outcome != verdict.Added {
		plan, inTurns, err = plan.probe(run, alone, t.thresholdOf(verdict.UnitTime))
	}
	return t.commit(before, err, func() {
		t.alone, t.units = alone, unitsOf(alone, inTurns, t.policyOf)
		if i := slices.IndexFunc(t.units, func(u unit) bool { return u.garbled && u.votes() }); i >= 0 {
			plan = plan.atLeast(report.Alternating, "turns would garble "+t.units[i].name)
		}
		if plan.InOrder = plan.Apart; len(inTurns) > 0 {
			t.dilution = plan.dilution(inTurns[len(inTurns)-1])
		}
		t.replan(plan)
		if t.Outcome == verdict.Added || !slices.ContainsFunc(t.units, func(u unit) bool { return len(u.roundsOf([]Sample{alone}, 0)) > 0 }) {
			t.stage = Closed
		}
	})
}

var errOutOfOrder = errors.New("its cost depends on the benchmarks before it")

// guarded fails a run that costs far more or less than it did after the benchmarks before it.
func (t *Trial) guarded(run RunFunc, plan Plan) RunFunc {
	return func(r Request) (Sample, error) {
		s, err := run(r)
		strays := func(side report.Side) bool {
			level := s[side].cost() / plan.PerOp[side]
			return err == nil && !plan.InOrder && (level > mostLevel || level < 1.0/mostLevel)
		}
		if slices.ContainsFunc(sides[:], strays) { // a stall would not come twice
			if s, err = run(r); slices.ContainsFunc(sides[:], strays) {
				return s, errOutOfOrder
			}
		}
		return s, err
	}
}

// commit applies what a step found, unless another has changed the plan meanwhile. It passes on any error that is not the benchmark's.
func (t *Trial) commit(before Plan, err error, apply func()) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	failure, failed := errors.AsType[*Failure](err)
	switch {
	case err != nil && !failed && !errors.Is(err, errOutOfOrder):
		return err
	case t.plan != before || t.stage == Closed:
	case err == nil:
		apply()
	case !failed:
		before.InOrder = true
		t.replan(before)
	case !before.Apart: // as with a fixed port or file
		before = before.atLeast(report.Alternating, "it fails beside its twin, or when run again")
		before.Apart, before.InOrder = true, true
		before.Length = max(before.Length, min(time.Duration(float64(before.Cold)/onceShare), fullRun))
		t.replan(before)
	default:
		t.fail(failure)
	}
	return nil
}

// replan drops what was measured by the plan before.
func (t *Trial) replan(plan Plan) {
	if t.plan, t.evidence = plan, (evidence{checked: len(t.units) > 0 && !plan.needsCheck()}); len(t.units) > 0 {
		t.stage = Sampling
	}
	for i := range t.units {
		t.units[i].rounds, t.units[i].judgement = nil, verdict.Judgement{}
	}
}

// insisting repeats a run that fails even apart, since one flaky run is nobody's fault.
// The failure is the candidate's only if the base passed every time.
func insisting(run RunFunc) RunFunc {
	return func(r Request) (Sample, error) {
		var onBase error
		for strikes := 0; ; {
			s, err := run(r)
			failure, failed := errors.AsType[*Failure](err)
			if !failed || !r.Apart {
				return s, err
			}
			if strikes += failure.Strikes(); failure.Side == base {
				onBase = err
			}
			if strikes >= harness.MaxStrikes {
				return s, cmp.Or(onBase, err)
			}
		}
	}
}

func (t *Trial) fail(failure *Failure) {
	t.stage, t.failure = Closed, failure
	switch {
	case t.Outcome == verdict.Added && failure.Absent:
		t.verdict, t.reason = verdict.Skipped, "its name changes from run to run"
	case t.Outcome == verdict.Added || failure.Side == candidate:
		t.verdict, t.reason = verdict.Failed, failure.Reason
	default:
		t.verdict, t.reason = verdict.Skipped, OnTheBase(failure.Reason)
	}
}

// OnTheBase words the reason for a row that is skipped through no fault of the patch.
func OnTheBase(cause string) string { return "fails on the base: " + cause }

// Log has the output of a benchmark that failed, or the start of what it prints.
func (t *Trial) Log() (log string) {
	if t.verdict != "" {
		return fmt.Sprintf("%s, on the %s: %s\n%s", t.Name, t.failure.Side, t.failure.Reason, t.failure.Log)
	}
	for _, side := range sides {
		if printed := t.alone[side].Printed; printed != "" {
			log += fmt.Sprintf("%s prints, on the %s:\n%s\n", t.Name, side, printed)
		}
	}
	return log
}

package measure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

// trial is one benchmark on its way to a verdict.
type trial struct {
	Benchmark
	suite   *Suite
	options Options

	plan
	// sized is false until the plan has costs.
	sized bool
	// pilots are runs of each side alone at the plan's length, on the plain binaries.
	pilots []pair
	// rehearsals are runs on a shared core from before the rounds, also on the plain binaries.
	rehearsals []pair
	// longRun is the last run of the length that go test would make.
	longRun *pair
	// doubt says why short runs may mislead, until settle has acted on it.
	doubt string
	// distortionChecked is set once checkDistortion has had its say.
	distortionChecked bool
	// mayWait is set if the long run caught a side with nothing to do.
	mayWait bool
	units   []unit

	// rounds counts the pairs, and layouts the observations that they make up.
	rounds, layouts int
	// placements has one for each layout, and alignedFor names the functions whose placement matters.
	placements []verdict.Placement
	alignedFor []string
	// spent is the time that its rounds have taken.
	spent time.Duration
	// spread is the standard deviation of the rounds' log ratios at the last look.
	spread float64
	// generation rises when the method changes, which voids the rounds under way.
	generation int
	// decided ends the rounds, and cutShort is set if that left it unsure.
	decided, cutShort bool
	// dropped is set if it is to have no row.
	dropped bool
	// rowsAtLook is the number of noisy rows that the last look allowed for.
	rowsAtLook int

	// ending and why are set if there will be no measurement.
	ending verdict.Verdict
	why    string
	log    string
}

// plan is how a benchmark's rounds are run.
type plan struct {
	method report.Method
	// note gives the reason for anything but short runs on a shared core.
	note string
	// length is the timed part of one run.
	length time.Duration
	// perOp is each side's timed seconds per iteration, and untimedPerOp what the slower spends besides.
	perOp        [2]float64
	untimedPerOp float64
	// setup is the cost of a process apart from its iterations.
	setup time.Duration
	// setupCPU is the processor time that goes into that on each side.
	setupCPU [2]time.Duration
	// fixedIterations, if set, is used whatever the length.
	fixedIterations int
	// rampsUp is set if runs are asked for by their length, and not by their count.
	rampsUp bool
}

func newTrial(suite *Suite, b Benchmark, o Options) *trial {
	return &trial{Benchmark: b, suite: suite, options: o, plan: plan{method: report.SharedCore, length: shortRun}}
}

func (t *trial) open() bool { return t.ending == "" && !t.decided && !t.dropped }

func (t *trial) close(ending verdict.Verdict, why string) {
	if t.open() {
		t.ending, t.why = ending, why
	}
}

func (t *trial) policy(unit string) settings.Policy {
	return t.options.Settings.PolicyFor(t.suite.ImportPath, t.suite.Dir, ShortName(t.Name), unit)
}

// alternateBecause gives up on sharing a core. The first reason stands.
func (t *trial) alternateBecause(reason string) {
	if t.method == report.SharedCore {
		t.method, t.note = report.Alternating, joinNotes(reason, t.note)
	}
}

func joinNotes(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// iterations returns the count for a run of this length. Both sides get the
// same, so the quicker may fall short if they differ severalfold.
func (p plan) iterations(length time.Duration) int {
	if p.fixedIterations > 0 {
		return p.fixedIterations
	}
	quicker, slower := min(p.perOp[base], p.perOp[candidate]), max(p.perOp[base], p.perOp[candidate])
	patience := min(8*length, max(2*length, 2*fullRun))
	n := min(length.Seconds()/quicker, patience.Seconds()/(slower+p.untimedPerOp))
	return int(min(max(math.Round(n), 1), maxIterations))
}

// roundIterations varies the count, so that no side is always just short of a collection or a flush.
func (p plan) roundIterations() int {
	return p.iterations(time.Duration(float64(p.length) * (0.85 + 0.3*rand.Float64())))
}

// roundCost is roughly how long one round takes.
func (p plan) roundCost() time.Duration {
	perOp := p.perOp[base] + p.perOp[candidate] + 2*p.untimedPerOp
	return 2*p.setup + duration(perOp*float64(p.iterations(p.length)))
}

// procs is the GOMAXPROCS of a side that runs alone.
func (t *trial) procs() int { return cmp.Or(t.Procs, sandbox.Procs) }

func (t *trial) request(iterations int) request {
	// A shared core doubles the time, and a busy machine may do so several times more.
	timeout := 2*t.options.Settings.BenchmarkTimeout() + 10*(t.FirstRun[base]+t.FirstRun[candidate])
	r := request{name: t.Name, iterations: iterations, procs: t.procs(), timeout: timeout}
	if t.rampsUp {
		r.span = max(duration(float64(iterations)*min(t.perOp[base], t.perOp[candidate])), shortRun/2)
	}
	return r
}

func (t *trial) plain() [2]build.Binary {
	return [2]build.Binary{t.suite.Programs[base].Plain, t.suite.Programs[candidate].Plain}
}

func (t *trial) alternate(ctx context.Context, binaries [2]build.Binary, iterations int) (pair, error) {
	return t.insist(func() (pair, error) {
		return alternate(func(side report.Side) (run, error) { return runAlone(ctx, binaries[side], side, t.request(iterations)) })
	})
}

func (t *trial) watch(ctx context.Context, iterations int) (pair, error) {
	return t.insist(func() (pair, error) {
		return alternate(func(side report.Side) (run, error) {
			return runWatched(ctx, t.plain()[side], side, t.request(iterations), t.options.Scratch)
		})
	})
}

func (t *trial) share(ctx context.Context, binaries [2]build.Binary, at seat, iterations int, length time.Duration) (pair, error) {
	r := t.request(iterations)
	r.procs, r.core = 1, at.core
	turn := shortTurn
	if length >= longRun/2 {
		turn = longTurn
	}
	for tries := 1; ; tries++ {
		p, err := share(ctx, binaries, r, turn)
		if f := asFailure(err); f == nil || f.reason != timedPartLost || tries == maxStrikes {
			return p, err
		}
	}
}

// insist repeats a pair that fails by itself, since one flaky run is nobody's
// fault. The failure is the candidate's only if the base passed every time.
// The caller holds all the cores.
func (t *trial) insist(try func() (pair, error)) (p pair, err error) {
	var onBase error
	for strikes := 0; strikes < maxStrikes; {
		p, err = try()
		f := asFailure(err)
		if f == nil {
			return p, err
		}
		if strikes += strikesFor(f.hung); f.side == base {
			onBase = err
		}
	}
	return p, cmp.Or(onBase, err)
}

// maxStrikes is how often a benchmark may fail before it counts as failing.
const maxStrikes = 4

// strikesFor counts a hang double, since each is a long wait.
func strikesFor(hung bool) int {
	if hung {
		return 2
	}
	return 1
}

// absorb ends the trial on a failure, and passes any other error on.
func (t *trial) absorb(err error) error {
	f := asFailure(err)
	if f == nil {
		return err
	}
	t.log = fmt.Sprintf("# %s %s, on the %s: %s\n%s", t.suite.ImportPath, t.Name, f.side, f.reason, f.log)
	switch {
	case t.Outcome == verdict.Added && f.absent:
		t.close(verdict.Skipped, "its name changes from run to run")
	case t.Outcome == verdict.Added || f.side == candidate:
		t.close(verdict.Failed, f.reason)
	default:
		t.close(verdict.Skipped, OnTheBase(f.reason))
	}
	return nil
}

const basePrefix = "fails on the base: "

// OnTheBase words the reason for a row that is skipped through no fault of the patch.
func OnTheBase(cause string) string { return basePrefix + cause }

// BlamesBase reports whether a reason came from OnTheBase.
func BlamesBase(reason string) bool { return strings.HasPrefix(reason, basePrefix) }

// Package measure times benchmarks on both sides until each is decided.
// docs/method.md gives the reasons; this is the order of events.
//
//  1. [Discover] runs each benchmark once, to learn its sub-benchmarks.
//  2. [Run] sizes each one: how many iterations make a short run.
//  3. A pilot runs each side alone, and shows whether the two may share a core.
//  4. One long run shows whether short runs tell the same story.
//  5. Rounds follow, on a fresh code layout each, until the rule has a verdict.
package measure

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/settings"
)

// The sides, as indices.
const (
	base      = report.BaseSide
	candidate = report.CandidateSide
)

var sides = [2]report.Side{base, candidate}

// Suite is a set of benchmarks and the two programs that run them.
type Suite struct {
	ImportPath, Dir string
	Programs        [2]*build.Program
	Benchmarks      []Benchmark
	// UsesClock is whether a cost could be tied to the time of day and not to the work done.
	UsesClock bool
	// UsesService is whether part of the work is done by another process.
	UsesService bool
	// OnlyCodeDiffers is whether the sides are known to read the same files and start the same programs.
	OnlyCodeDiffers bool

	functions functionIndex
}

// Benchmark is one thing to time.
type Benchmark struct {
	// Name is the full name, with the "Benchmark" prefix.
	Name string
	// Procs is the GOMAXPROCS that was asked for, or 0.
	Procs int
	// FirstRun is the time that each side reported for a single iteration.
	FirstRun [2]time.Duration
	// Outcome, if set, replaces the verdict: Added runs the candidate only,
	// Removed and Skipped give way to a verdict of worse, and Unrated never does.
	Outcome verdict.Verdict
	Reason  string
	// IsNew is set if only the candidate declares it. It is then timed whatever it reaches.
	IsNew bool
	// AsEdited is set for the patch's version of a benchmark whose base version is measured too.
	AsEdited bool
}

// RowName is the benchmark's name in the report.
func (b Benchmark) RowName() string {
	if b.AsEdited {
		return ShortName(b.Name) + report.EditedSuffix
	}
	return ShortName(b.Name)
}

// Options steer a run.
type Options struct {
	Settings *settings.Settings
	// Scratch is a directory for temporary files.
	Scratch string
	// Progress is called from one goroutine at a time.
	Progress func(report.Progress)
}

// session is one call of Run.
type session struct {
	Options
	machine           *machine
	trials            []*trial
	started, deadline time.Time
	// noisyRows is the number of rows that share the false-alarm budget.
	// A trial counts as one until it has been prepared.
	noisyRows int
	// prepared counts the trials of the lots that are through their preparation.
	prepared int
	// layouts numbers the layouts, and enough is how many a trial may have for now.
	layouts, enough int
	// reported is when the rounds last showed their progress.
	reported time.Time

	// mu guards the trials once rounds have begun, and the calls of Progress.
	mu sync.Mutex
}

// Run measures every benchmark of the suites. It needs the machine to itself.
func Run(ctx context.Context, suites []*Suite, o Options) (*Result, error) {
	s := &session{Options: o, machine: newMachine()}
	defer s.machine.keepAlert()()
	for _, suite := range suites {
		for _, benchmark := range suite.Benchmarks {
			s.trials = append(s.trials, newTrial(suite, benchmark, o))
		}
	}
	all := s.trials
	if len(all) > FewBenchmarks {
		if err := s.excuseUnreached(ctx, all); err != nil {
			return nil, err
		}
		s.trials = slices.DeleteFunc(slices.Clone(all), func(t *trial) bool { return !t.open() })
	}
	s.noisyRows, s.started = len(s.trials), time.Now()
	s.setDeadline()

	// Each lot gets its first looks before the next is prepared, so that a short budget still decides some.
	for lot := range slices.Chunk(s.trials, lotSize) {
		if err := s.prepare(ctx, lot); err != nil {
			return nil, err
		}
		if s.prepared += len(lot); s.prepared < len(s.trials) {
			if err := s.sample(ctx, lot, verdict.MinLayouts); err != nil {
				return nil, err
			}
		}
	}
	if err := s.sample(ctx, s.trials, verdict.MaxLayouts); err != nil {
		return nil, err
	}
	return s.result(slices.DeleteFunc(slices.Clone(all), func(t *trial) bool { return t.dropped })), nil
}

const lotSize = 40

func (s *session) prepare(ctx context.Context, lot []*trial) error {
	// Steps that need every core come in separate passes, so that they do not hold up the rest.
	if err := s.takeThrough(ctx, lot, step{"sizing benchmarks", false, (*trial).sizeInCompany}, step{"piloting", true, (*trial).pilot}); err != nil {
		return err
	}
	s.dropIdleEdits(lot)
	if err := s.takeThrough(ctx, lot, step{"trying long runs", false, (*trial).checkShared}, step{"choosing methods", true, (*trial).settle}); err != nil {
		return err
	}
	for _, t := range lot {
		s.noisyRows += t.noisyRows() - 1
	}
	return nil
}

func (s *session) takeThrough(ctx context.Context, lot []*trial, steps ...step) error {
	for _, step := range steps {
		if err := s.forEach(ctx, lot, step); err != nil {
			return err
		}
		s.setDeadline()
	}
	return nil
}

// step is one pass of preparation.
type step struct {
	name      string
	exclusive bool
	do        func(*trial, context.Context, seat) error
}

// forEach takes every open trial through one step of preparation.
func (s *session) forEach(ctx context.Context, lot []*trial, step step) error {
	seats := s.machine.seats
	if step.exclusive {
		seats = seats[:1]
	}
	done := s.prepared
	s.Progress(report.Progress{Step: step.name, Done: done, Total: len(s.trials)})
	return eachOn(ctx, seats, len(lot), func(ctx context.Context, at seat, i int) error {
		t := lot[i]
		if s.outOfTime() {
			t.close(verdict.Unsure, "the time budget ended before it was measured")
		}
		var err error
		if t.open() {
			err = t.absorb(step.do(t, ctx, at))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		done++
		s.Progress(report.Progress{Step: step.name, Done: done, Total: len(s.trials)})
		return err
	})
}

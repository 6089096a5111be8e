package runner

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/measure"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/schedule"
)

// Within a package that the patch affects, there are two ways to excuse a benchmark. The
// linker shows that it cannot call the change, without running it. Traps show that it does
// not. Neither gives figures, and each costs as much as timing a few, so they are for suites of more than these.
const worthProving, worthWatching = 16, 2

const (
	cannotReach = "it cannot reach the code that changed"
	doesNotRun  = "it does not run the code that changed"
	findingUse  = "finding what the patch reaches"
)

// proveUnreached marks the top-level benchmarks that cannot reach the change.
func (s *survey) proveUnreached(ctx context.Context, all []*declared, mark func(*declared)) error {
	proofs := map[*declared][2]*build.Program{}
	for _, d := range all {
		if !s.needsListing(d) || !s.keepsItsTests(d) {
			continue
		}
		if onlyCode, err := s.onlyCodeDiffers(ctx, s.baseTests, d.topLevel); err != nil {
			return err
		} else if !onlyCode {
			continue
		}
		var programs [2]*build.Program
		for side, v := range s.baseTests {
			var err error
			if programs[side], _, err = s.runnableFor(ctx, v, d.topLevel); err != nil {
				return err
			}
		}
		if !slices.Contains(programs[:], nil) {
			proofs[d] = programs
		}
	}
	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sandbox.Procs)
	for d, programs := range proofs {
		s.Progress(report.Progress{Step: findingUse, Done: int(done.Load()), Total: len(proofs)})
		group.Go(func() error {
			same, err := build.SameCode(ctx, programs, d.name)
			if done.Add(1); same {
				mark(d)
			}
			return err
		})
	}
	return group.Wait()
}

// watch takes out of a suite the benchmarks that do not run the change.
func (s *survey) watch(ctx context.Context, key suiteKey, suite *measure.Suite) error {
	top := s.measuredIn[rowName{suite.ImportPath, suite.Benchmarks[0].RowName()}].top
	onlyCode, err := s.onlyCodeDiffers(ctx, key.matchup, top)
	if err != nil || !onlyCode || len(suite.Benchmarks) <= worthWatching || key.matchup[0] == key.matchup[1] {
		return err
	}
	s.Progress(report.Progress{Step: findingUse})
	trapped, err := s.reaches[key.matchup].Trap(ctx, s.programsOf[key])
	if trapped == nil {
		return err
	}
	names := s.namesIn[key]
	misses := map[string]int{}
	for _, procs := range s.procsList() {
		w := gotest.Watch{Binary: trapped.Binary, Selection: s.selection, Procs: procs, Length: schedule.LongRun, Patience: 2 * s.settings.BenchmarkTimeout()}
		unreached := names
		if trapped.Traps > 0 {
			if unreached, err = w.Unreached(ctx, names); err != nil {
				return err
			}
		}
		for _, name := range unreached {
			misses[name]++
		}
	}
	suite.Benchmarks = slices.DeleteFunc(suite.Benchmarks, func(b schedule.Benchmark) bool {
		if misses[b.Name] < len(s.procsList()) || b.Outcome == verdict.Unrated {
			return false
		}
		switch top := s.measuredIn[rowName{suite.ImportPath, b.RowName()}].top; {
		case b.AsEdited: // its base version has the row
		case b.Outcome != "":
			s.addRow(top, b.Name, b.Outcome, b.Reason, outOfReach)
		default:
			s.addRow(top, b.Name, verdict.Identical, doesNotRun, outOfReach)
		}
		return true
	})
	return nil
}

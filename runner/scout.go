package runner

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/measure"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// errand is what can be found out about one top-level benchmark while others run.
type errand struct {
	*declared
	// toCompare is set if a proof that it cannot reach the change is worth trying.
	toCompare [2]*build.Program
	toList    map[*version]*build.Program
}

// scout does the slow part of the survey on all cores. It sets aside the
// benchmarks that cannot reach the change, and lists the others' sub-benchmarks.
func (s *survey) scout(ctx context.Context, all []*declared) error {
	var errands []errand
	for _, d := range all {
		if d.same || s.whyBaseIsBroken(d.topLevel) != "" || s.services.neededBy(d.pkg) {
			continue
		}
		e, err := s.errandFor(ctx, d)
		if err != nil {
			return err
		}
		errands = append(errands, e)
	}

	var mu sync.Mutex
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sandbox.Procs)
	for _, e := range errands {
		group.Go(func() (err error) {
			if len(errands) > measure.FewBenchmarks && !slices.Contains(e.toCompare[:], nil) {
				e.same, err = build.SameCode(ctx, e.toCompare, e.name)
				e.whySame = measure.OutOfReach
			}
			listings := map[listingKey]measure.Listing{}
			for v, program := range e.toList {
				if err == nil && !e.same {
					listings[listingKey{v, v.dirOf(e.topLevel), e.name}], err = measure.DiscoverInCompany(ctx, program.Plain, s.selection, e.name, s.settings.BenchmarkTimeout())
				}
			}
			mu.Lock()
			defer mu.Unlock()
			for key, listing := range listings {
				if listing != nil {
					s.listings[key] = listing
				}
			}
			done++
			s.Progress(report.Progress{Step: findingBenchmarks, Done: done, Total: len(errands)})
			return err
		})
	}
	return group.Wait()
}

const findingBenchmarks = "finding benchmarks"

// errandFor builds what the survey is sure to need.
func (s *survey) errandFor(ctx context.Context, d *declared) (e errand, err error) {
	e = errand{declared: d, toList: map[*version]*build.Program{}}
	var versions []*version
	for side, v := range s.ownTests {
		if d.on[side] {
			versions = append(versions, v)
		}
	}
	if d.on[report.BaseSide] {
		versions = append(versions, s.baseTests[report.CandidateSide])
	}
	for _, v := range versions {
		if program, _, err := s.runnableFor(ctx, v, d.topLevel); err != nil {
			return e, err
		} else if program != nil {
			e.toList[v] = program
		}
	}
	if !s.keepsItsTests(d) {
		return e, nil
	}
	onlyCode, err := s.onlyCodeDiffers(ctx, s.baseTests, d.topLevel)
	if onlyCode {
		e.toCompare = [2]*build.Program{e.toList[s.baseTests[0]], e.toList[s.baseTests[1]]}
	}
	return e, err
}

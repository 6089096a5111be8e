package runner

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/sandbox"
)

const findingBenchmarks = "finding benchmarks"

// needsListing is false if a benchmark's row is known without running it.
func (s *survey) needsListing(d *declared) bool {
	return !d.same && s.whyBaseIsBroken(d.topLevel) == ""
}

// listAhead makes on all cores the listings that triage is sure to ask for. Any with trouble is left for it to make alone.
func (s *survey) listAhead(ctx context.Context, all []*declared) error {
	programs := map[listingKey]*build.Program{}
	for _, d := range all {
		if !s.needsListing(d) || s.services.neededBy(d.pkg) {
			continue
		}
		needed := map[*version]bool{s.baseTests[report.CandidateSide]: d.on[report.BaseSide]}
		for side, v := range s.ownTests {
			needed[v] = needed[v] || d.on[side]
		}
		for v, isNeeded := range needed {
			if !isNeeded {
				continue
			}
			if program, _, err := s.runnableFor(ctx, v, d.topLevel); err != nil {
				return err
			} else if program != nil {
				programs[listingKey{v, v.dirOf(d.topLevel), d.name}] = program
			}
		}
	}

	var mu sync.Mutex
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sandbox.Procs)
	for key, program := range programs {
		group.Go(func() error {
			listing, err := gotest.DiscoverInCompany(ctx, program.Plain, s.selection, key.name, s.settings.BenchmarkTimeout())
			mu.Lock()
			defer mu.Unlock()
			if done++; listing != nil {
				s.listings[key] = listing
			}
			s.Progress(report.Progress{Step: findingBenchmarks, Done: done, Total: len(programs)})
			return err
		})
	}
	return group.Wait()
}

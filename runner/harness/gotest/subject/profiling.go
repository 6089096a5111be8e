package subject

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/harness/gotest/profile"
	"github.com/patchbench/patchbench/runner/plan"
)

// profileTime gives about 150 samples of each side.
const profileTime = 1500 * time.Millisecond

// Profile says where a benchmark's time goes on each side, and its bytes if it has a row for them.
// The error may be [profile.ErrUnusable].
func (s *Subject) Profile(ctx context.Context, suite *plan.Suite, name string, timeRow report.Row, bytesRow *report.Row) ([]report.Profile, error) {
	programs, err := s.programsOf(ctx, suite)
	if err != nil {
		return nil, err
	}
	var cpu, allocations [2]profile.Taken
	var group errgroup.Group
	if timeRow.Method != report.SharedCore { // it may need every core, or mind company
		group.SetLimit(1)
	}
	for side, program := range programs {
		group.Go(func() (err error) {
			cpu[side], allocations[side], err = profile.Take(ctx, program.Plain, 2*s.Settings.BenchmarkTimeout(),
				"-test.bench="+gotest.Exactly(name), "-test.benchtime="+profileTime.String())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	sources := profile.NewSources([2]*checkout.Tree{s.versions[suite.Matchup[0]].tree, s.versions[suite.Matchup[1]].tree})
	profiles := []report.Profile{profile.Compare(timeRow, cpu, sources)}
	if bytesRow != nil {
		profiles = append(profiles, profile.Compare(*bytesRow, allocations, sources))
		if bytesRow.Verdict.Changed() && !timeRow.Verdict.Changed() {
			slices.Reverse(profiles)
		}
	}
	return profiles, nil
}

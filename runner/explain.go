package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/profile"
)

const (
	// maxProfiled bounds the wait. The worst benchmarks come first.
	maxProfiled = 8
	// profileTime gives about 150 samples of each side.
	profileTime = 1500 * time.Millisecond
)

// explain adds profiles of the benchmarks that changed to a finished report.
func (s *survey) explain(ctx context.Context) error {
	var changed []rowName
	for _, row := range s.report.Notable() {
		if name := (rowName{row.Package, row.Name}); row.Verdict.Changed() && !slices.Contains(changed, name) && len(changed) < maxProfiled {
			changed = append(changed, name)
		}
	}
	if len(changed) > 0 && s.Voted != nil {
		if err := s.Voted(*s.report); err != nil {
			return err
		}
	}
	for i, name := range changed {
		s.Progress(report.Progress{Step: "profiling", Done: i, Total: len(changed)})
		if err := s.profile(ctx, name); errors.Is(err, profile.ErrUnusable) {
			s.note(fmt.Sprintf("%s has %v.", name.name, err))
		} else if err != nil {
			return err
		}
	}
	s.report.Conclude() // which cleans the names in the profiles
	return nil
}

func (s *survey) profile(ctx context.Context, name rowName) error {
	key := s.measuredIn[name]
	rowOf := func(unit string) (row report.Row, ok bool) {
		i := slices.IndexFunc(s.report.Benchmarks, func(r report.Row) bool {
			return r.Package == name.pkg && r.Name == name.name && r.Unit == unit && r.Base != nil && r.Candidate != nil && *r.Base+*r.Candidate > 0
		})
		if i < 0 {
			return row, false
		}
		return s.report.Benchmarks[i], true
	}
	timeRow, ok := rowOf(verdict.UnitTime)
	if !ok {
		return nil
	}

	var cpu, allocations [2]profile.Taken
	var group errgroup.Group
	if timeRow.Method != report.SharedCore { // it may need every core, or mind company
		group.SetLimit(1)
	}
	for side, program := range s.programsOf[key.suiteKey] {
		group.Go(func() (err error) {
			cpu[side], allocations[side], err = profile.Take(ctx, program.Plain, 2*s.settings.BenchmarkTimeout(),
				"-test.bench="+gotest.Exactly(key.name), "-test.benchtime="+profileTime.String())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	sources := profile.NewSources([2]*checkout.Tree{key.matchup[0].tree, key.matchup[1].tree})
	profiles := []report.Profile{profile.Compare(timeRow, cpu, sources)}
	if bytesRow, ok := rowOf(verdict.UnitBytes); ok {
		profiles = append(profiles, profile.Compare(bytesRow, allocations, sources))
		if bytesRow.Verdict.Changed() && !timeRow.Verdict.Changed() {
			slices.Reverse(profiles)
		}
	}
	s.report.Profiles = append(s.report.Profiles, profiles...)
	return nil
}

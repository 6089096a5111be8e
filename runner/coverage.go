package runner

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/tools/cover"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/checks"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// coverage finds which of the changed functions the benchmarks run, and makes the coverage row.
func (s *survey) coverage(ctx context.Context) (report.Check, error) {
	var changed []checks.ChangedFunction
	var importPaths []string
	for _, pkg := range s.change.Packages {
		old := s.change.Base.Packages[s.change.BaseDir(pkg.Dir)]
		for _, f := range build.ChangedFunctions(s.change.Base, s.change.Candidate, old, pkg, s.changed) {
			if !s.changedSupport[f.File] {
				changed = append(changed, checks.ChangedFunction{Function: f, ProfileName: pkg.ImportPath + "/" + path.Base(f.File)})
				importPaths = append(importPaths, pkg.ImportPath)
			}
		}
	}
	importPaths = slices.Compact(importPaths)

	var profiles []*cover.Profile
	for _, key := range s.suiteKeys {
		more, err := s.coverSuite(ctx, key, importPaths)
		if _, failed := errors.AsType[*harness.Failure](err); failed || sandbox.IsFailure(err) {
			comment := fmt.Sprintf("What the benchmarks of %s run could not be found out.", key.pkg.ImportPath)
			return report.Check{Vote: verdict.Warn, Subsystem: report.Coverage, Comment: comment, Log: err.Error() + "\n"}, nil
		} else if err != nil {
			return report.Check{}, err
		}
		profiles = append(profiles, more...)
	}
	check, functions := checks.Coverage(changed, profiles)
	s.report.Functions = functions
	return check, nil
}

// coverSuite also runs the benchmarks that were excused, since an edit need not change the machine code.
func (s *survey) coverSuite(ctx context.Context, key suiteKey, importPaths []string) ([]*cover.Profile, error) {
	program := s.programsOf[key][report.CandidateSide]
	importPaths = slices.DeleteFunc(slices.Clone(importPaths), func(importPath string) bool { return !program.Links(importPath) })
	if len(importPaths) == 0 {
		return nil, nil
	}
	binary, err := program.WithCoverage(ctx, importPaths)
	if err != nil {
		return nil, err
	}
	return gotest.Cover(ctx, binary, s.selection, s.namesIn[key], 2*s.settings.BenchmarkTimeout())
}

// noteUnmeasuredChange keeps a +1 from reading as if the change had been timed.
func noteUnmeasuredChange(r *report.Report) {
	isRun := func(f report.ChangedFunction) bool { return len(f.Run) > 0 }
	i := slices.IndexFunc(r.Checks, func(c report.Check) bool { return c.Subsystem == report.Bench && c.Vote == verdict.Pass })
	if i >= 0 && len(r.Functions) > 0 && !slices.ContainsFunc(r.Functions, isRun) {
		r.Checks[i].Comment = "No benchmark runs the functions that the patch changes. " + r.Checks[i].Comment
	}
}

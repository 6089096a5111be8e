package subject

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/tools/cover"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/harness/gotest/checks"
	"github.com/patchbench/patchbench/runner/plan"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// Coverage finds which of the changed functions the benchmarks run, and makes the coverage row.
func (s *Subject) Coverage(ctx context.Context, p *plan.Plan) (report.Check, []report.ChangedFunction, error) {
	var changed []checks.ChangedFunction
	var importPaths []string
	for _, pkg := range s.change.Packages {
		old := s.change.Base.Packages[s.change.BaseDir(pkg.Dir)]
		for _, f := range build.ChangedFunctions(s.change.Base, s.change.Candidate, old, pkg, s.Changed) {
			if !s.changedSupport[f.File] {
				changed = append(changed, checks.ChangedFunction{Function: f, ProfileName: pkg.ImportPath + "/" + path.Base(f.File)})
				importPaths = append(importPaths, pkg.ImportPath)
			}
		}
	}
	importPaths = slices.Compact(importPaths)

	var profiles []*cover.Profile
	for _, suite := range p.Suites {
		more, err := s.coverSuite(ctx, suite, importPaths)
		if _, failed := errors.AsType[*harness.Failure](err); failed || sandbox.IsFailure(err) {
			comment := fmt.Sprintf("What the benchmarks of %s run could not be found out.", suite.ImportPath)
			return report.Check{Vote: verdict.Warn, Subsystem: report.Coverage, Comment: comment, Log: err.Error() + "\n"}, nil, nil
		} else if err != nil {
			return report.Check{}, nil, err
		}
		profiles = append(profiles, more...)
	}
	check, functions := checks.Coverage(changed, profiles)
	return check, functions, nil
}

// coverSuite also runs the benchmarks that were excused, since an edit need not change the machine code.
func (s *Subject) coverSuite(ctx context.Context, suite *plan.Suite, importPaths []string) ([]*cover.Profile, error) {
	programs, err := s.programsOf(ctx, suite)
	if err != nil {
		return nil, err
	}
	program := programs[report.CandidateSide]
	importPaths = slices.DeleteFunc(slices.Clone(importPaths), func(importPath string) bool { return !program.Links(importPath) })
	if len(importPaths) == 0 {
		return nil, nil
	}
	binary, err := program.WithCoverage(ctx, importPaths)
	if err != nil {
		return nil, err
	}
	return gotest.Cover(ctx, binary, s.Selection, suite.Names, 2*s.Settings.BenchmarkTimeout())
}

package subject

import (
	"context"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/harness/gotest/checks"
)

// Unit runs the affected packages' own tests, and makes the unit row.
func (s *Subject) Unit(ctx context.Context) (report.Check, error) {
	var suites []checks.TestSuite
	for _, pkg := range s.change.Packages {
		candidate, err := s.testsOf(ctx, report.CandidateSide, pkg.Dir)
		if err != nil {
			return report.Check{}, err
		}
		if candidate == nil {
			continue
		}
		suites = append(suites, checks.TestSuite{ImportPath: pkg.ImportPath, Candidate: candidate, Base: func() (*build.Program, bool, error) {
			program, err := s.testsOf(ctx, report.BaseSide, s.change.BaseDir(pkg.Dir))
			return program, s.change.BaseErrors(s.change.BaseDir(pkg.Dir)) != "", err
		}})
	}
	return checks.Unit(ctx, suites)
}

// testsOf leaves out a service that will not start, since some of the tests may not need it.
func (s *Subject) testsOf(ctx context.Context, side report.Side, dir string) (*build.Program, error) {
	program, whyNot, err := s.runnable(ctx, s.own(side), dir)
	if whyNot == "" {
		return program, err
	}
	if program, err = s.programOf(ctx, s.own(side), dir); program == nil {
		return nil, err
	}
	alone := *program
	return &alone, s.fitFlags(ctx, &alone, dir)
}

// Package checks makes the gofmt, compile, vet, unit and coverage rows of a report.
// Each holds against the patch only what the patch made worse.
package checks

import (
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
)

// Change is what the checks look at.
type Change struct {
	Base, Candidate *build.Source
	// Moves lead from the base's directories to the candidate's.
	Moves build.Moves
	// Packages are the candidate's packages that the patch can affect.
	Packages []*build.Package
}

// built returns the affected packages that compile.
func (c Change) built() []*build.Package {
	var packages []*build.Package
	for _, pkg := range c.Packages {
		if pkg.Errors == "" {
			packages = append(packages, pkg)
		}
	}
	return packages
}

// BaseDir returns where the base has the package that is in a directory of the candidate.
func (c Change) BaseDir(dir string) string { return c.Moves.Reversed().Dir(dir) }

// OnBase returns the base's versions of the candidate's packages, where it has them.
func (c Change) OnBase(packages []*build.Package) []*build.Package {
	var found []*build.Package
	for _, pkg := range packages {
		if old := c.Base.Packages[c.BaseDir(pkg.Dir)]; old != nil {
			found = append(found, old)
		}
	}
	return found
}

func passed(subsystem report.Subsystem, comment string) report.Check {
	return report.Check{Vote: verdict.Pass, Subsystem: subsystem, Comment: comment}
}

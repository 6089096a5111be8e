package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/settings"
)

// SetupHint is for a package that builds on neither side.
const SetupHint = "If the build needs generated files, give the command as setup in " + settings.FileName + "."

// Compile reads the outcome of building both sides. It abstains if the runner
// cannot build the candidate, and returns an error if the disk is full.
func Compile(c Change) (report.Check, error) {
	var broken, brokenOnBase, logs []string
	var runnerFault, fullDisk, hint string
	weigh := func(name, onCandidate, onBase string) {
		fullDisk += build.FullDisk(onCandidate + onBase)
		switch {
		case build.RunnerFault(onCandidate) != "":
			runnerFault = build.RunnerFault(onCandidate)
		case onBase != "":
			brokenOnBase = append(brokenOnBase, name)
			if onCandidate != "" {
				hint = " " + SetupHint
			}
			onCandidate = "On the base:\n" + onBase
		case onCandidate != "":
			broken = append(broken, name)
		}
		if !slices.Contains(logs, onCandidate) { // importers repeat a package's errors
			logs = append(logs, onCandidate)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(c.Candidate.BrokenModules)) {
		weigh("the module in "+dir+"/", c.Candidate.BrokenModules[dir], c.Base.BrokenModules[dir])
	}
	for _, pkg := range c.Packages {
		weigh(pkg.ImportPath, pkg.Errors, c.BaseErrors(c.BaseDir(pkg.Dir)))
	}
	if fullDisk != "" {
		return report.Check{}, fmt.Errorf("the disk is full: %s", fullDisk)
	}

	check := report.Check{Subsystem: report.Compile, Log: strings.Join(logs, "")}
	switch {
	case len(broken) > 0:
		check.Vote, check.Comment = verdict.Fail, "The patch breaks the build of "+report.List(broken)+"."
	case runnerFault != "":
		check.Vote, check.Comment = verdict.Abstain, "This machine cannot build the patch: "+runnerFault
	case len(brokenOnBase) > 0:
		check.Vote, check.Comment = verdict.Warn, "The base does not build, so the patch is not blamed: "+report.List(brokenOnBase)+"."+hint
	case len(c.Packages) == 0:
		check.Vote, check.Comment = verdict.Pass, "The patch affects no package."
	default:
		check.Vote, check.Comment = verdict.Pass, "Built "+report.Count(len(c.Packages), "affected package")+"."
	}
	return check, nil
}

// BaseErrors returns what is known to keep the base from building the package in one of its directories.
func (c Change) BaseErrors(dir string) string {
	if old := c.Base.Packages[dir]; old != nil {
		return old.Errors
	}
	for module, log := range c.Base.BrokenModules {
		if checkout.IsUnder(dir, module) {
			return log
		}
	}
	return ""
}

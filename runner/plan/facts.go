package plan

import (
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness"
)

// Version is one side's code with one side's tests.
type Version struct {
	Code, Tests report.Side
	// Helpers counts as tests the packages that may be either helpers or the thing measured.
	Helpers bool
}

// Matchup is two versions to measure against each other.
type Matchup [2]Version

// Own has each side with its own tests.
var Own = Matchup{{Code: report.BaseSide, Tests: report.BaseSide}, {Code: report.CandidateSide, Tests: report.CandidateSide}}

// Matchups are the other ways to measure a benchmark, best first. If the patch leaves the tests alone, the first two are [Own].
type Matchups struct {
	// BaseTests keeps a patch from loosening its own gate.
	BaseTests Matchup
	// CandidateTests serves for new and edited benchmarks, and when the base's no longer build.
	CandidateTests Matchup
	// CandidateHelpers is that with Helpers, so that a cheaper helper cannot make up for slower code.
	CandidateHelpers Matchup
}

// Package is where benchmarks are declared.
type Package struct {
	// ImportPath is the candidate's, if it has the package. Rows are named after it.
	ImportPath string
	// Dirs are where each side has it, or would.
	Dirs [2]string
}

// TopLevel is a benchmark with all its sub-benchmarks.
type TopLevel struct {
	Package
	Name string
}

// Declared is a top-level benchmark, and what the patch does to it.
type Declared struct {
	TopLevel
	// On says which sides declare it.
	On [2]bool
	// Edited is set if both do, and its code differs. SupportChanged is for its helpers and embedded
	// files, HelperMayHaveChanged for packages that may be helpers, and DataChanged for any test data.
	Edited, SupportChanged, HelperMayHaveChanged, DataChanged bool
	// Moved is set if it went to another package.
	Moved bool
	// Same is set if it provably behaves alike on both sides. WhySame is for when its package does not.
	Same    bool
	WhySame string
	// Unreached is set if that is so, but it is run all the same, to show why it does not.
	Unreached bool
}

func (d Declared) rewritten() bool { return d.Edited || d.SupportChanged || d.Moved }

// KeepsItsTests reports whether the base's tests can speak for both sides.
func (d Declared) KeepsItsTests() bool {
	return d.On == [2]bool{true, true} && !d.rewritten() && !d.DataChanged
}

// Facts are what a harness finds out, when asked. It keeps its answers.
type Facts interface {
	// List runs a top-level benchmark once. A version that does not build lists nothing.
	List(Version, TopLevel) (harness.Listing, error)
	// Builds reports whether a version has a program with the benchmark. If only the benchmark's own code is at fault, whyNot says how.
	Builds(Version, TopLevel) (ok bool, whyNot string, err error)
	// Identical reports whether two versions of a package provably behave alike.
	Identical(Matchup, Package) (bool, error)
	// WhyBaseIsBroken is empty unless the base is known not to build a package.
	WhyBaseIsBroken(Package) string
}

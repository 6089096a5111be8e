package subject

import (
	"cmp"
	"maps"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/plan"
)

// declared is a top-level benchmark, with the code that one side has for it.
type declared struct {
	plan.Declared
	code build.BenchmarkCode
}

// declaredBenchmarks pairs the selected benchmarks of the two sides, wherever the patch moves them.
func (s *Subject) declaredBenchmarks() []*declared {
	baseDirs := map[string]string{} // by the candidate's
	for _, pkg := range s.selected(s.change.Base) {
		baseDirs[s.change.Moves.Dir(pkg.Dir)] = pkg.Dir
	}
	for _, pkg := range s.selected(s.change.Candidate) {
		baseDirs[pkg.Dir] = s.change.BaseDir(pkg.Dir)
	}
	var all []*declared
	for _, dir := range slices.Sorted(maps.Keys(baseDirs)) {
		all = append(all, s.declaredIn([2]string{baseDirs[dir], dir})...)
	}
	all = pairAcrossPackages(all)
	dataChanged := slices.ContainsFunc(s.Changed, checkout.InTestdata)
	for _, d := range all {
		d.SupportChanged, d.HelperMayHaveChanged, d.DataChanged = s.isBuiltFrom(d.Package, s.changedSupport), s.isBuiltFrom(d.Package, s.changedEither), dataChanged
		d.Moved = s.change.Moves.Dir(d.Dirs[report.BaseSide]) != d.Dirs[report.CandidateSide]
	}
	return all
}

func (s *Subject) isBuiltFrom(pkg plan.Package, names map[string]bool) bool {
	return slices.ContainsFunc([]*build.Package{s.change.Base.Packages[pkg.Dirs[report.BaseSide]], s.change.Candidate.Packages[pkg.Dirs[report.CandidateSide]]},
		func(p *build.Package) bool { return p != nil && p.IsBuiltFrom(names) })
}

// packageAt returns the candidate's package, if it has one, or else the base's.
func (s *Subject) packageAt(dirs [2]string) *build.Package {
	return cmp.Or(s.change.Candidate.Packages[dirs[report.CandidateSide]], s.change.Base.Packages[dirs[report.BaseSide]])
}

func (s *Subject) declaredIn(dirs [2]string) (all []*declared) {
	pkg := plan.Package{ImportPath: s.packageAt(dirs).ImportPath, Dirs: dirs}
	byName := map[string]*declared{}
	for side, source := range [2]*build.Source{s.change.Base, s.change.Candidate} {
		for _, code := range s.benchmarksOf(source, dirs[side]) {
			if byName[code.Name] == nil {
				byName[code.Name] = &declared{Declared: plan.Declared{TopLevel: plan.TopLevel{Package: pkg, Name: code.Name}}, code: code}
				all = append(all, byName[code.Name])
			}
			d := byName[code.Name]
			d.On[side], d.Edited = true, code != d.code
		}
	}
	return all
}

// pairAcrossPackages takes a name that leaves one package and appears in one other for the same benchmark.
func pairAcrossPackages(all []*declared) []*declared {
	left, appeared := map[string][]*declared{}, map[string][]*declared{}
	for _, d := range all {
		switch d.On {
		case [2]bool{true, false}:
			left[d.Name] = append(left[d.Name], d)
		case [2]bool{false, true}:
			appeared[d.Name] = append(appeared[d.Name], d)
		}
	}
	for name, from := range left {
		if to := appeared[name]; len(from) == 1 && len(to) == 1 {
			old, d := from[0], to[0]
			d.On[report.BaseSide], d.Dirs[report.BaseSide], d.Edited = true, old.Dirs[report.BaseSide], old.code != d.code
			all = slices.DeleteFunc(all, func(other *declared) bool { return other == old })
		}
	}
	return all
}

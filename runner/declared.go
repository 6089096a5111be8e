package runner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/build"
)

// declared is a top-level benchmark, and what the patch does to its code.
type declared struct {
	topLevel
	// on says which sides declare it.
	on [2]bool
	// edited is set if both do, and its code differs.
	edited bool
	code   build.BenchmarkCode
	// same is set if it provably behaves alike on both. whySame is for when its package does not.
	same    bool
	whySame string
	// unreached is set if that is so, but it is run all the same, to show why it does not.
	unreached bool
}

// declaredBenchmarks pairs the selected benchmarks of the two sides, wherever the patch moves them.
func (c *comparison) declaredBenchmarks() []*declared {
	baseDirs := map[string]string{} // by the candidate's
	for _, pkg := range c.selected(c.change.Base) {
		baseDirs[c.change.Moves.Dir(pkg.Dir)] = pkg.Dir
	}
	for _, pkg := range c.selected(c.change.Candidate) {
		baseDirs[pkg.Dir] = c.change.BaseDir(pkg.Dir)
	}
	var all []*declared
	for _, dir := range slices.Sorted(maps.Keys(baseDirs)) {
		all = append(all, c.declaredIn([2]string{baseDirs[dir], dir})...)
	}
	return pairAcrossPackages(all)
}

func (c *comparison) declaredIn(dirs [2]string) (all []*declared) {
	pkg := cmp.Or(c.change.Candidate.Packages[dirs[report.CandidateSide]], c.change.Base.Packages[dirs[report.BaseSide]])
	byName := map[string]*declared{}
	for side, source := range [2]*build.Source{c.change.Base, c.change.Candidate} {
		for _, code := range c.benchmarksOf(source, dirs[side]) {
			if byName[code.Name] == nil {
				byName[code.Name] = &declared{topLevel: topLevel{pkg, dirs, code.Name}, code: code}
				all = append(all, byName[code.Name])
			}
			d := byName[code.Name]
			d.on[side], d.edited = true, code != d.code
		}
	}
	return all
}

// pairAcrossPackages takes a name that leaves one package and appears in one other for the same benchmark.
func pairAcrossPackages(all []*declared) []*declared {
	left, appeared := map[string][]*declared{}, map[string][]*declared{}
	for _, d := range all {
		switch d.on {
		case [2]bool{true, false}:
			left[d.name] = append(left[d.name], d)
		case [2]bool{false, true}:
			appeared[d.name] = append(appeared[d.name], d)
		}
	}
	for name, from := range left {
		if to := appeared[name]; len(from) == 1 && len(to) == 1 {
			old, d := from[0], to[0]
			d.on[report.BaseSide], d.dirs[report.BaseSide], d.edited = true, old.dirs[report.BaseSide], old.code != d.code
			all = slices.DeleteFunc(all, func(other *declared) bool { return other == old })
		}
	}
	return all
}

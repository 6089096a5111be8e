package runner

import (
	"bytes"
	"context"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/checkout"
)

// version is one side's code with one side's tests.
type version struct {
	// side is whose code it has.
	side report.Side
	tree *checkout.Tree
	// source is nil until the tree is first needed.
	source *build.Source
}

// matchup is two versions to measure against each other.
type matchup [2]*version

// matchups are the ways to measure a benchmark, best first. If the patch leaves
// the tests alone, they are all the same.
type matchups struct {
	// baseTests keeps a patch from loosening its own gate.
	baseTests matchup
	// candidateTests serves for new benchmarks, and when the base's no longer build.
	candidateTests matchup
	// candidateBenchmarks serves if the base's code cannot build the candidate's unit
	// tests, as when they call something new. It is unset unless the patch edits both kinds of file.
	candidateBenchmarks matchup
	ownTests            matchup
}

// mixTrees must come before any benchmark runs, since that may write to its tree.
func (c *comparison) mixTrees() (matchups, error) {
	base := &version{report.BaseSide, c.change.Base.Tree, c.change.Base}
	candidate := &version{report.CandidateSide, c.change.Candidate.Tree, c.change.Candidate}
	own := matchup{base, candidate}
	changed := checkout.Changed(base.tree, candidate.tree)
	tests := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !checkout.IsTestFile(name) })
	switch m := (matchups{baseTests: own, candidateTests: own, ownTests: own}); len(tests) {
	case 0:
		return m, nil
	case len(changed):
		m.baseTests, m.candidateTests = matchup{base, base}, matchup{candidate, candidate}
		return m, nil
	}
	patchedCode, err := c.mix(candidate, base, checkout.IsTestFile, patchedCodeTree)
	if err != nil {
		return matchups{}, err
	}
	baseCode, err := c.mix(base, candidate, checkout.IsTestFile, baseCodeTree)
	m := matchups{baseTests: matchup{base, patchedCode}, candidateTests: matchup{baseCode, candidate}, ownTests: own}

	forBenchmarks := slices.DeleteFunc(slices.Clone(tests), func(name string) bool {
		if checkout.InTestdata(name) {
			return false
		}
		content, _ := candidate.tree.ReadFile(name) // a deleted file has none
		return !bytes.Contains(content, []byte("testing.B"))
	})
	if err == nil && len(forBenchmarks) > 0 && len(forBenchmarks) < len(tests) {
		m.candidateBenchmarks[report.CandidateSide] = candidate
		m.candidateBenchmarks[report.BaseSide], err = c.mix(base, candidate, func(name string) bool {
			_, found := slices.BinarySearch(forBenchmarks, name)
			return found
		}, benchmarksTree)
	}
	return m, err
}

func (c *comparison) mix(code, tests *version, taken func(name string) bool, name string) (*version, error) {
	tree, err := checkout.Mix(code.tree, tests.tree, taken, c.workspace.path(name))
	if err != nil {
		return nil, err
	}
	return &version{side: code.side, tree: tree}, c.workspace.box.Adopt(tree.Dir)
}

func (c *comparison) sourceOf(ctx context.Context, v *version) (source *build.Source, err error) {
	if v.source == nil {
		v.source, err = c.toolchain.Load(ctx, v.tree)
	}
	return v.source, err
}

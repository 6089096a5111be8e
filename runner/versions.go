package runner

import (
	"context"
	"maps"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/checkout"
)

// version is one side's code with one side's tests.
type version struct {
	// side is whose code it has, and tests whose tests.
	side, tests report.Side
	// moves says where those tests had to go, to be with their code.
	moves build.Moves
	tree  *checkout.Tree
	// source is nil until the tree is first needed.
	source *build.Source
}

// dirOf returns the directory in which the version has a benchmark.
func (v *version) dirOf(top topLevel) string { return v.moves.Dir(top.dirs[v.tests]) }

// matchup is two versions to measure against each other.
type matchup [2]*version

func (m matchup) dirsOf(top topLevel) [2]string { return [2]string{m[0].dirOf(top), m[1].dirOf(top)} }

// matchups are the ways to measure a benchmark, best first. If the patch leaves
// the tests alone, the first three are the same.
type matchups struct {
	// baseTests keeps a patch from loosening its own gate.
	baseTests matchup
	// candidateTests serves for new and edited benchmarks, and when the base's no longer build.
	candidateTests matchup
	ownTests       matchup
	// candidateHelpers is candidateTests, with the packages that may be helpers counted as tests.
	// If one is, a cheaper helper cannot make up for slower code there.
	candidateHelpers matchup

	// changedSupport has the changed helpers and data of the tests, and changedEither
	// the changed files that may be such, each under all its names.
	changedSupport, changedEither map[string]bool
}

// mixTrees must come before any benchmark runs, since that may write to its tree.
func (c *comparison) mixTrees() (m matchups, err error) {
	base := &version{side: report.BaseSide, tests: report.BaseSide, tree: c.change.Base.Tree, source: c.change.Base}
	candidate := &version{side: report.CandidateSide, tests: report.CandidateSide, tree: c.change.Candidate.Tree, source: c.change.Candidate}
	own := matchup{base, candidate}
	m = matchups{own, own, own, matchup{candidate, candidate}, map[string]bool{}, map[string]bool{}}

	roles, changed := build.NewRoles(base.source, candidate.source), checkout.Changed(base.tree, candidate.tree)
	count, links := map[build.Role]int{}, candidate.tree.Links()
	maps.Copy(links, base.tree.Links())
	for _, name := range changed {
		role := roles.Of(name)
		count[role]++
		for _, alias := range links.Aliases(name) {
			m.changedSupport[alias] = role == build.Test && !strings.HasSuffix(alias, "_test.go")
			m.changedEither[alias] = role == build.Either
		}
	}

	isTest := func(name string) bool { return roles.Of(name) == build.Test }
	switch count[build.Test] {
	case 0:
	case len(changed):
		m.baseTests, m.candidateTests = matchup{base, base}, matchup{candidate, candidate}
	default:
		if m.baseTests[report.CandidateSide], err = c.mix(candidate, base, isTest, patchedCodeTree); err != nil {
			return m, err
		}
		m.candidateTests[report.BaseSide], err = c.mix(base, candidate, isTest, baseCodeTree)
	}
	if err == nil && count[build.Either] > 0 && count[build.Test]+count[build.Either] < len(changed) {
		mayBeTest := func(name string) bool { return isTest(name) || roles.Of(name) == build.Either }
		m.candidateHelpers[report.BaseSide], err = c.mix(base, candidate, mayBeTest, helpersTree)
	}
	return m, err
}

func (c *comparison) mix(code, tests *version, taken func(name string) bool, name string) (*version, error) {
	moves := c.change.Moves
	if tests.side == report.CandidateSide {
		moves = moves.Reversed()
	}
	tree, err := checkout.Mix(code.tree, tests.tree, taken, moves.File, c.workspace.path(name))
	if err == nil {
		err = build.Retarget(tree, taken, tests.source, code.source, moves)
	}
	if err != nil {
		return nil, err
	}
	return &version{side: code.side, tests: tests.side, moves: moves, tree: tree}, c.workspace.box.Adopt(tree.Dir)
}

func (c *comparison) sourceOf(ctx context.Context, v *version) (source *build.Source, err error) {
	if v.source == nil {
		v.source, err = c.toolchain.Load(ctx, v.tree)
	}
	return v.source, err
}

// programOf returns a version's linked tests, or nil if the package is absent, has none or does not build.
func (c *comparison) programOf(ctx context.Context, v *version, dir string) (*build.Program, error) {
	source, err := c.sourceOf(ctx, v)
	if err != nil || source.Packages[dir] == nil {
		return nil, err
	}
	pkg := source.Packages[dir]
	if v.side != v.tests {
		if err := source.Prune(ctx, pkg); err != nil {
			return nil, err
		}
	}
	err = source.Build(ctx, []*build.Package{pkg})
	return pkg.Program, err
}

// whyPruned gives the compiler's message if a benchmark does not build with a version's code. The version has been built.
func (v *version) whyPruned(top topLevel) string {
	if v.source == nil || v.source.Packages[v.dirOf(top)] == nil {
		return ""
	}
	return v.source.Packages[v.dirOf(top)].Pruned[top.name]
}

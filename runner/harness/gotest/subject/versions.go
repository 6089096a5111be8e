package subject

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/plan"
)

// MixedTrees are the directories of the versions that mix the sides. Their names are as
// long as those of the sides' own, because paths end up in binaries and environments.
var MixedTrees = map[plan.Version]string{baseCode: "mixb", patchedCode: "mixc", baseCodeAndHelpers: "mixd"}

var (
	baseCode           = plan.Version{Code: report.BaseSide, Tests: report.CandidateSide}
	patchedCode        = plan.Version{Code: report.CandidateSide, Tests: report.BaseSide}
	baseCodeAndHelpers = plan.Version{Code: report.BaseSide, Tests: report.CandidateSide, Helpers: true}
)

// version is a [plan.Version] on disk.
type version struct {
	plan.Version
	// moves says where its tests had to go, to be with their code.
	moves build.Moves
	tree  *checkout.Tree
	// source is nil until the tree is first needed.
	source *build.Source
}

func (s *Subject) own(side report.Side) *version { return s.versions[plan.Own[side]] }

// dirOf returns the directory in which the version has a package's benchmarks.
func (v *version) dirOf(pkg plan.Package) string { return v.moves.Dir(pkg.Dirs[v.Tests]) }

// mixTrees must come before any benchmark runs, since that may write to its tree.
func (s *Subject) mixTrees() (err error) {
	s.versions = map[plan.Version]*version{}
	for side, source := range [2]*build.Source{s.change.Base, s.change.Candidate} {
		s.versions[plan.Own[side]] = &version{Version: plan.Own[side], tree: source.Tree, source: source}
	}
	base, candidate := s.own(report.BaseSide), s.own(report.CandidateSide)
	m := &s.matchups
	*m = plan.Matchups{BaseTests: plan.Own, CandidateTests: plan.Own, CandidateHelpers: plan.Matchup{candidate.Version, candidate.Version}}

	roles, changed := build.NewRoles(base.source, candidate.source), checkout.Changed(base.tree, candidate.tree)
	count, links := map[build.Role]int{}, candidate.tree.Links()
	maps.Copy(links, base.tree.Links())
	for _, name := range changed {
		role := roles.Of(name)
		count[role]++
		for _, alias := range links.Aliases(name) {
			s.changedSupport[alias] = role == build.Test && !strings.HasSuffix(alias, "_test.go")
			s.changedEither[alias] = role == build.Either
		}
	}

	isTest := func(name string) bool { return roles.Of(name) == build.Test }
	switch count[build.Test] {
	case 0:
	case len(changed):
		m.BaseTests, m.CandidateTests = plan.Matchup{base.Version, base.Version}, plan.Matchup{candidate.Version, candidate.Version}
	default:
		m.BaseTests[report.CandidateSide], m.CandidateTests[report.BaseSide] = patchedCode, baseCode
		err = cmp.Or(s.mix(patchedCode, isTest), s.mix(baseCode, isTest))
	}
	if err == nil && count[build.Either] > 0 && count[build.Test]+count[build.Either] < len(changed) {
		m.CandidateHelpers[report.BaseSide] = baseCodeAndHelpers
		err = s.mix(baseCodeAndHelpers, func(name string) bool { return isTest(name) || roles.Of(name) == build.Either })
	}
	return err
}

func (s *Subject) mix(v plan.Version, taken func(name string) bool) error {
	code, tests := s.own(v.Code), s.own(v.Tests)
	moves := s.change.Moves
	if v.Tests == report.CandidateSide {
		moves = moves.Reversed()
	}
	tree, err := checkout.Mix(code.tree, tests.tree, taken, moves.File, filepath.Join(s.Dir, MixedTrees[v]))
	if err == nil {
		err = build.Retarget(tree, taken, tests.source, code.source, moves)
	}
	if err != nil {
		return err
	}
	s.versions[v] = &version{Version: v, moves: moves, tree: tree}
	return s.Toolchain.Box.Adopt(tree.Dir)
}

func (s *Subject) sourceOf(ctx context.Context, v *version) (source *build.Source, err error) {
	if v.source == nil {
		v.source, err = s.toolchain.Load(ctx, v.tree)
	}
	return v.source, err
}

// programOf returns a version's linked tests, or nil if the package is absent, has none or does not build.
func (s *Subject) programOf(ctx context.Context, v *version, dir string) (*build.Program, error) {
	source, err := s.sourceOf(ctx, v)
	if err != nil || source.Packages[dir] == nil {
		return nil, err
	}
	pkg := source.Packages[dir]
	if v.Code != v.Tests {
		if err := source.Prune(ctx, pkg); err != nil {
			return nil, err
		}
	}
	err = source.Build(ctx, []*build.Package{pkg})
	return pkg.Program, err
}

// whyPruned gives the compiler's message if a benchmark does not build with a version's code. The version has been built.
func (v *version) whyPruned(top plan.TopLevel) string {
	if v.source == nil || v.source.Packages[v.dirOf(top.Package)] == nil {
		return ""
	}
	return v.source.Packages[v.dirOf(top.Package)].Pruned[top.Name]
}

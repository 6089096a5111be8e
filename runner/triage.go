package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/measure"
)

// declared is a top-level benchmark, and what the patch does to its code.
type declared struct {
	topLevel
	// on says which sides declare it.
	on [2]bool
	// edited is set if both do, and its code differs; rewritten, if that is not only the code that all share.
	edited, rewritten bool
	candidateCode     build.BenchmarkCode
	// same is set if it provably behaves alike on both. whySame is for when its package does not.
	same    bool
	whySame string
}

// surveyPackages decides how each of their benchmarks is to be compared.
func (s *survey) surveyPackages(ctx context.Context, dirs []string) (err error) {
	s.Progress(report.Progress{Step: findingBenchmarks})
	var all []*declared
	for _, dir := range dirs {
		all = append(all, s.declaredIn(dir)...)
	}
	for _, d := range all {
		if d.edited {
			s.edited = append(s.edited, measure.ShortName(d.name))
		}
		d.same, err = s.identical(ctx, s.ownTests, d.pkg.Dir)
		if err == nil && !d.same && s.keepsItsTests(d) {
			d.same, err = s.identical(ctx, s.baseTests, d.pkg.Dir)
		}
		if err != nil {
			return err
		}
	}
	if err := s.scout(ctx, all); err != nil {
		return err
	}
	for _, d := range all {
		if err := s.surveyTopLevel(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// keepsItsTests reports whether the base's tests can speak for both sides.
func (s *survey) keepsItsTests(d *declared) bool {
	return d.on == [2]bool{true, true} && !d.edited && !s.testdataChanged()
}

func (s *survey) declaredIn(dir string) []*declared {
	pkg := cmp.Or(s.change.Candidate.Packages[dir], s.change.Base.Packages[dir])
	var all []*declared
	onBase := map[string]build.BenchmarkCode{}
	index := map[string]int{}
	for i, code := range s.benchmarksOf(s.change.Base, dir) {
		onBase[code.Name], index[code.Name] = code, i
		all = append(all, &declared{topLevel: topLevel{pkg, code.Name}, on: [2]bool{true, false}})
	}
	for _, code := range s.benchmarksOf(s.change.Candidate, dir) {
		if i, known := index[code.Name]; known {
			all[i].on[report.CandidateSide], all[i].edited = true, code != onBase[code.Name]
			all[i].rewritten, all[i].candidateCode = code.OwnDigest != onBase[code.Name].OwnDigest, code
		} else {
			all = append(all, &declared{topLevel: topLevel{pkg, code.Name}, on: [2]bool{false, true}, candidateCode: code})
		}
	}
	return all
}

func (s *survey) surveyTopLevel(ctx context.Context, d *declared) (err error) {
	switch {
	case s.change.BaseErrors(d.pkg.Dir) != "":
		s.addRow(d.topLevel, d.name, verdict.Skipped, measure.OnTheBase("the package does not build"))
		return nil
	case d.same:
		s.addRow(d.topLevel, d.name, verdict.Identical, d.whySame)
		s.unproven = append(s.unproven, d.topLevel)
		return nil
	}

	var own [2]measure.Listing
	for side, v := range s.ownTests {
		if d.on[side] {
			if own[side], err = s.list(ctx, v, d.topLevel); err != nil {
				return err
			}
		}
	}
	// An edit that adds or drops cases most likely leaves the others as they were.
	d.rewritten = d.rewritten && slices.EqualFunc(own[0], own[1], func(a, b measure.Found) bool { return a.Name == b.Name })
	for _, name := range leafNames(own) {
		if err := s.triage(ctx, d, name, own); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) testdataChanged() bool { return slices.ContainsFunc(s.changed, checkout.InTestdata) }

// leafNames lists both sides' names, less any parent whose trouble its children will show.
func leafNames(own [2]measure.Listing) []string {
	all := slices.Concat(own[:]...)
	var names []string
	seen := map[string]bool{}
	for _, found := range all {
		isChild := func(other measure.Found) bool { return strings.HasPrefix(other.Name, found.Name+"/") }
		ranLast := found.Trouble == verdict.Failed && slices.ContainsFunc(own[report.CandidateSide], isChild)
		if !seen[found.Name] && (found.Trouble == "" || ranLast || !slices.ContainsFunc(all, isChild)) {
			seen[found.Name], names = true, append(names, found.Name)
		}
	}
	return names
}

// triage settles one benchmark, given what each side did with its own tests.
func (s *survey) triage(ctx context.Context, d *declared, name string, own [2]measure.Listing) error {
	onBase, baseHas := own[report.BaseSide].Lookup(name)
	onCandidate, candidateHas := own[report.CandidateSide].Lookup(name)
	candidateRuns := candidateHas && onCandidate.Trouble == ""
	switch {
	case onBase.Trouble != "" && !candidateRuns && (onBase.Trouble == verdict.Failed || onCandidate.Trouble != verdict.Failed):
		s.addTrouble(d.topLevel, name, onBase, report.BaseSide)
	case onCandidate.Trouble == verdict.Failed, !baseHas && !candidateRuns:
		s.addTrouble(d.topLevel, name, onCandidate, report.CandidateSide)
	case !baseHas || onBase.Trouble != "":
		return s.triageNew(ctx, d, name)
	case !candidateHas:
		s.removed = append(s.removed, measure.ShortName(name))
		return s.triageDropped(ctx, d, measure.Benchmark{Name: name, Outcome: verdict.Removed})
	case !candidateRuns:
		s.skipped = append(s.skipped, measure.ShortName(name))
		return s.triageDropped(ctx, d, measure.Benchmark{Name: name, Outcome: verdict.Skipped, Reason: onCandidate.Reason})
	default:
		return s.triageKept(ctx, d, name)
	}
	return nil
}

// triageKept takes the best matchup that can run a benchmark which both sides have.
func (s *survey) triageKept(ctx context.Context, d *declared, name string) error {
	// A patch may change what a benchmark checks. It may not shrink one that it has brought to a halt.
	withBaseTests, err := s.list(ctx, s.baseTests[report.CandidateSide], d.topLevel)
	if found, _ := withBaseTests.Lookup(name); err != nil || found.Hung {
		s.addTrouble(d.topLevel, name, found, report.CandidateSide)
		return err
	}
	if placed, err := s.try(ctx, s.baseTests, d, measure.Benchmark{Name: name}, verdict.Identical); placed || err != nil {
		if err == nil && d.rewritten {
			// An author often edits a benchmark so that it shows the gain, which the base's version then misses.
			_, err = s.tryPatchsTests(ctx, d, measure.Benchmark{Name: name, Reason: "as the patch edits it, on both sides", AsEdited: true})
		}
		return err
	}
	placed, err := s.try(ctx, s.candidateTests, d, measure.Benchmark{Name: name, Reason: "measured with the patch's tests, since the base's no longer run"}, verdict.Identical)
	if placed || err != nil {
		return err
	}
	lastResort := measure.Benchmark{Name: name, Reason: "each side ran its own tests"}
	if d.edited || s.testdataChanged() {
		lastResort.Outcome, lastResort.Reason = verdict.Unrated, "each side ran its own, different benchmark"
	}
	_, err = s.try(ctx, s.ownTests, d, lastResort, verdict.Identical) // which always runs
	return err
}

// triageDropped still measures a benchmark that the patch removes or skips, in case that hides a slowdown.
func (s *survey) triageDropped(ctx context.Context, d *declared, b measure.Benchmark) error {
	placed, err := s.try(ctx, s.baseTests, d, b, b.Outcome)
	if !placed {
		s.addRow(d.topLevel, b.Name, b.Outcome, b.Reason)
	}
	return err
}

// triageNew compares a new benchmark if the base's code can run it and differs, and otherwise only times it.
func (s *survey) triageNew(ctx context.Context, d *declared, name string) error {
	placed, err := s.tryPatchsTests(ctx, d, measure.Benchmark{Name: name, Reason: "new in this patch", IsNew: true})
	if err == nil && !placed {
		candidate := s.ownTests[report.CandidateSide]
		_, err = s.try(ctx, matchup{candidate, candidate}, d, measure.Benchmark{Name: name, Outcome: verdict.Added}, "")
	}
	return err
}

// tryPatchsTests places a benchmark as the patch wrote it, if the base's code can run that and differs.
func (s *survey) tryPatchsTests(ctx context.Context, d *declared, b measure.Benchmark) (placed bool, err error) {
	if same, err := s.identical(ctx, s.candidateTests, d.pkg.Dir); same || err != nil {
		return false, err
	}
	if placed, err = s.try(ctx, s.candidateTests, d, b, ""); placed || err != nil || s.candidateBenchmarks == (matchup{}) {
		return placed, err
	}
	source, err := s.sourceOf(ctx, s.candidateBenchmarks[report.BaseSide])
	// It may use a helper that the patch edits among the unit tests, and then the sides would differ.
	if err != nil || !slices.Contains(s.benchmarksOf(source, d.pkg.Dir), d.candidateCode) {
		return false, err
	}
	return s.try(ctx, s.candidateBenchmarks, d, b, "")
}

// try places a benchmark if both of a matchup's versions run it. If they are
// identical, and ifIdentical is set, it gets that verdict with no measuring.
func (s *survey) try(ctx context.Context, m matchup, d *declared, b measure.Benchmark, ifIdentical verdict.Verdict) (placed bool, err error) {
	for side, v := range m {
		listing, err := s.list(ctx, v, d.topLevel)
		found, has := listing.Lookup(b.Name)
		if err != nil || !has || found.Trouble != "" {
			return false, err
		}
		b.FirstRun[side] = found.FirstRun
	}
	if ifIdentical != "" {
		if same, err := s.identical(ctx, m, d.pkg.Dir); same || err != nil {
			s.addRow(d.topLevel, b.Name, ifIdentical, b.Reason)
			return true, err
		}
	}
	return true, s.addToSuite(ctx, m, d.topLevel, b)
}

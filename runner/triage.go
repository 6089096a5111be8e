package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/schedule"
)

// surveyBenchmarks decides how each is to be compared.
func (s *survey) surveyBenchmarks(ctx context.Context) (err error) {
	s.Progress(report.Progress{Step: findingBenchmarks})
	all := s.declaredBenchmarks()
	for _, d := range all {
		if d.edited {
			s.edited = append(s.edited, harness.ShortName(d.name))
		}
		d.same, err = s.identical(ctx, s.ownTests, d.topLevel)
		if err == nil && !d.same && s.keepsItsTests(d) {
			d.same, err = s.identical(ctx, s.baseTests, d.topLevel)
		}
		if err != nil {
			return err
		}
	}
	open := slices.DeleteFunc(slices.Clone(all), func(d *declared) bool { return !s.needsListing(d) })
	if len(open) > worthProving {
		err = s.proveUnreached(ctx, open, func(d *declared) { d.same, d.whySame = true, cannotReach })
	}
	if err == nil {
		err = s.listAhead(ctx, open)
	}
	// One that does not run stands in the way of a +1, so a proof is always worth trying.
	if err == nil && len(open) <= worthProving {
		runs := func(d *declared) bool {
			return s.listings[listingKey{s.ownTests[report.BaseSide], d.dirs[report.BaseSide], d.name}] != nil
		}
		err = s.proveUnreached(ctx, slices.DeleteFunc(open, runs), func(d *declared) { d.unreached = true })
	}
	for _, d := range all {
		if err == nil {
			err = s.surveyTopLevel(ctx, d)
		}
	}
	for _, key := range s.suiteKeys {
		if err == nil {
			err = s.watch(ctx, key, s.suiteOf[key])
		}
	}
	return err
}

// keepsItsTests reports whether the base's tests can speak for both sides.
func (s *survey) keepsItsTests(d *declared) bool {
	return d.on == [2]bool{true, true} && !s.isEdited(d) && !s.testdataChanged()
}

// isEdited also counts the helper packages and the embedded files of a benchmark's tests, and a move to another package.
func (s *survey) isEdited(d *declared) bool {
	return d.edited || s.isBuiltFrom(d, s.changedSupport) || s.change.Moves.Dir(d.dirs[report.BaseSide]) != d.dirs[report.CandidateSide]
}

func (s *survey) isBuiltFrom(d *declared, names map[string]bool) bool {
	return slices.ContainsFunc(s.ownTests[:], func(v *version) bool {
		pkg := v.source.Packages[v.dirOf(d.topLevel)]
		return pkg != nil && pkg.IsBuiltFrom(names)
	})
}

func (s *survey) surveyTopLevel(ctx context.Context, d *declared) (err error) {
	switch {
	case s.whyBaseIsBroken(d.topLevel) != "":
		s.addRow(d.topLevel, d.name, verdict.Skipped, s.whyBaseIsBroken(d.topLevel), exposure(!d.same))
		return nil
	case d.same:
		s.addRow(d.topLevel, d.name, verdict.Identical, d.whySame, outOfReach)
		s.unproven = append(s.unproven, d.topLevel)
		return nil
	}

	var own [2]gotest.Listing
	for side, v := range s.ownTests {
		if d.on[side] {
			if own[side], err = s.list(ctx, v, d.topLevel); err != nil {
				return err
			}
		}
	}
	for _, name := range leafNames(own) {
		if err := s.triage(ctx, d, name, own); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) testdataChanged() bool { return slices.ContainsFunc(s.changed, checkout.InTestdata) }

// leafNames lists both sides' names, less any parent whose trouble its children will show.
func leafNames(own [2]gotest.Listing) []string {
	all := slices.Concat(own[:]...)
	var names []string
	seen := map[string]bool{}
	for _, found := range all {
		isChild := func(other gotest.Found) bool { return strings.HasPrefix(other.Name, found.Name+"/") }
		ranLast := found.Trouble == verdict.Failed && slices.ContainsFunc(own[report.CandidateSide], isChild)
		if !seen[found.Name] && (found.Trouble == "" || ranLast || !slices.ContainsFunc(all, isChild)) {
			seen[found.Name], names = true, append(names, found.Name)
		}
	}
	return names
}

// triage settles one benchmark, given what each side did with its own tests.
func (s *survey) triage(ctx context.Context, d *declared, name string, own [2]gotest.Listing) error {
	onBase, baseHas := own[report.BaseSide].Lookup(name)
	onCandidate, candidateHas := own[report.CandidateSide].Lookup(name)
	candidateRuns := candidateHas && onCandidate.Trouble == ""
	switch {
	case onBase.Trouble != "" && !candidateRuns && (onBase.Trouble == verdict.Failed || onCandidate.Trouble != verdict.Failed):
		s.addTrouble(d.topLevel, name, onBase, report.BaseSide, exposure(!d.unreached))
	case !baseHas && onCandidate.Absent: // TestMain may skip the whole package so, and unit blames a patch that makes it
		s.addRow(d.topLevel, name, verdict.Skipped, onCandidate.Reason, inReach)
	case onCandidate.Trouble == verdict.Failed, !baseHas && !candidateRuns:
		s.addTrouble(d.topLevel, name, onCandidate, report.CandidateSide, exposure(baseHas))
	case !baseHas || onBase.Trouble != "":
		return s.triageNew(ctx, d, name)
	case !candidateHas:
		return s.triageMissing(ctx, d, name, own)
	case !candidateRuns:
		s.skipped = append(s.skipped, harness.ShortName(name))
		return s.triageDropped(ctx, d, schedule.Benchmark{Name: name, Outcome: verdict.Skipped, Reason: onCandidate.Reason})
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
		s.addTrouble(d.topLevel, name, found, report.CandidateSide, inReach)
		return err
	}
	if placed, err := s.try(ctx, s.baseTests, d, schedule.Benchmark{Name: name}, verdict.Identical); placed || err != nil {
		if err == nil {
			err = s.addEdited(ctx, d, name)
		}
		return err
	}
	placed, err := s.try(ctx, s.candidateTests, d, schedule.Benchmark{Name: name, Reason: "measured with the patch's tests, since the base's no longer run"}, verdict.Identical)
	if placed || err != nil {
		return err
	}
	lastResort := schedule.Benchmark{Name: name, Reason: "each side ran its own tests"}
	if d.edited || s.isBuiltFrom(d, s.changedSupport) || s.testdataChanged() {
		lastResort.Outcome, lastResort.Reason = verdict.Unrated, "each side ran its own, different benchmark"
	}
	_, err = s.try(ctx, s.ownTests, d, lastResort, verdict.Identical) // which always runs
	return err
}

// addEdited gives a second row to a benchmark that was measured as the base has it. An author often edits one
// so that it shows the gain, and an edited one may also show a loss, which the base's version misses.
func (s *survey) addEdited(ctx context.Context, d *declared, name string) error {
	if s.isBuiltFrom(d, s.changedEither) {
		b := schedule.Benchmark{Name: name, Reason: "on both sides with the patch's version of the packages that only tests import", AsEdited: true}
		if placed, err := s.tryIfDifferent(ctx, s.candidateHelpers, d, b); placed || err != nil {
			return err
		}
	}
	if !s.isEdited(d) {
		return nil
	}
	_, err := s.tryIfDifferent(ctx, s.candidateTests, d, schedule.Benchmark{Name: name, Reason: "as the patch edits it, on both sides", AsEdited: true})
	return err
}

// triageMissing is for a benchmark that runs on the base, and of which the candidate shows no trace.
func (s *survey) triageMissing(ctx context.Context, d *declared, name string, own [2]gotest.Listing) error {
	patched := s.baseTests[report.CandidateSide]
	program, _, err := s.runnableFor(ctx, patched, d.topLevel)
	if err != nil {
		return err
	}
	withBaseTests, err := s.list(ctx, patched, d.topLevel)
	if err != nil {
		return err
	}
	if len(withBaseTests)+len(own[report.CandidateSide]) == 0 && (program != nil || d.on[report.CandidateSide]) {
		s.addRow(d.topLevel, name, verdict.Failed, "it runs on the base, but the candidate's test program ends without running it", inReach)
		return nil
	}
	// A case that takes its name from the code under test may live on under another.
	isNew := func(f gotest.Found) bool {
		_, old := own[report.BaseSide].Lookup(f.Name)
		return !old
	}
	if _, kept := withBaseTests.Lookup(name); !kept && slices.ContainsFunc(withBaseTests, isNew) {
		s.renamed = append(s.renamed, harness.ShortName(name))
	}
	s.removed = append(s.removed, harness.ShortName(name))
	return s.triageDropped(ctx, d, schedule.Benchmark{Name: name, Outcome: verdict.Removed})
}

// triageDropped still measures a benchmark that the patch removes or skips, in case that hides a slowdown.
func (s *survey) triageDropped(ctx context.Context, d *declared, b schedule.Benchmark) error {
	placed, err := s.try(ctx, s.baseTests, d, b, b.Outcome)
	if !placed {
		s.addRow(d.topLevel, b.Name, b.Outcome, b.Reason, inReach)
	}
	return err
}

// triageNew compares a new benchmark if the base's code can run it and differs, and otherwise only times it.
func (s *survey) triageNew(ctx context.Context, d *declared, name string) error {
	placed, err := s.tryIfDifferent(ctx, s.candidateTests, d, schedule.Benchmark{Name: name, Reason: "new in this patch"})
	if err != nil || placed {
		return err
	}
	added, candidate := schedule.Benchmark{Name: name, Outcome: verdict.Added}, s.ownTests[report.CandidateSide]
	if why := s.candidateTests[report.BaseSide].whyPruned(d.topLevel); why != "" {
		added.Reason = "it does not build with the base's code: " + why
	}
	_, err = s.try(ctx, matchup{candidate, candidate}, d, added, "")
	return err
}

// tryIfDifferent is try for a benchmark that needs no row if the matchup's versions are identical.
func (s *survey) tryIfDifferent(ctx context.Context, m matchup, d *declared, b schedule.Benchmark) (placed bool, err error) {
	if same, err := s.identical(ctx, m, d.topLevel); same || err != nil {
		return false, err
	}
	return s.try(ctx, m, d, b, "")
}

// try places a benchmark if both of a matchup's versions run it. If they are
// identical, and ifIdentical is set, it gets that verdict with no measuring.
func (s *survey) try(ctx context.Context, m matchup, d *declared, b schedule.Benchmark, ifIdentical verdict.Verdict) (placed bool, err error) {
	for side, v := range m {
		listing, err := s.list(ctx, v, d.topLevel)
		found, has := listing.Lookup(b.Name)
		if err != nil || !has || found.Trouble != "" {
			return false, err
		}
		b.FirstRun[side] = found.FirstRun
	}
	if ifIdentical != "" {
		if same, err := s.identical(ctx, m, d.topLevel); same || err != nil {
			s.addRow(d.topLevel, b.Name, ifIdentical, b.Reason, outOfReach)
			return true, err
		}
	}
	return true, s.addToSuite(ctx, m, d.topLevel, b)
}

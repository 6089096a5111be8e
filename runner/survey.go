package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/checks"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/measure"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/schedule"
)

// survey finds out which benchmarks each version can run, and sorts them into
// suites to measure and rows that need no measuring.
type survey struct {
	*comparison
	matchups
	services *services

	rows []report.Row
	log  strings.Builder
	// order is each benchmark's place in the report.
	order                             map[rowName]int
	removed, skipped, edited, renamed []string
	// unproven are the identical benchmarks that have not been run.
	unproven []topLevel

	// suiteKeys has those of the suites, in order.
	suiteKeys  []suiteKey
	suiteOf    map[suiteKey]*measure.Suite
	programsOf map[suiteKey][2]*build.Program
	// namesIn has each suite's benchmarks, with those that are then excused.
	namesIn map[suiteKey][]string
	// measuredIn finds a row's benchmark again.
	measuredIn map[rowName]measured
	reaches    map[matchup]*build.Reach
	listings   map[listingKey]gotest.Listing
	// unknownFlags names, by a test binary's path, the settings' flags that it does not define.
	unknownFlags map[string][]string
}

type rowName struct{ pkg, name string }

// topLevel is one benchmark function.
type topLevel struct {
	// pkg is the candidate's, if it has the package. Rows are named after it.
	pkg *build.Package
	// dirs are where each side declares the function, or would.
	dirs [2]string
	name string
}

type suiteKey struct {
	matchup
	dirs [2]string
	// pkg names the rows.
	pkg *build.Package
}

// measured is a benchmark, by its full name, in a suite.
type measured struct {
	suiteKey
	top  topLevel
	name string
}

type listingKey struct {
	*version
	dir, name string
}

func (c *comparison) newSurvey() (*survey, error) {
	m, err := c.mixTrees()
	return &survey{
		comparison: c, matchups: m, services: newServices(c.settings.Services, c.change.Base, c.change.Candidate),
		order: map[rowName]int{}, measuredIn: map[rowName]measured{}, unknownFlags: map[string][]string{},
		suiteOf: map[suiteKey]*measure.Suite{}, programsOf: map[suiteKey][2]*build.Program{}, namesIn: map[suiteKey][]string{},
		reaches: map[matchup]*build.Reach{}, listings: map[listingKey]gotest.Listing{},
	}, err
}

// identical reports whether a matchup's two versions of a package provably behave alike.
func (s *survey) identical(ctx context.Context, m matchup, top topLevel) (bool, error) {
	dirs := m.dirsOf(top)
	reach, err := s.reachOf(ctx, m)
	return err == nil && dirs[0] == dirs[1] && !reach.Affects(dirs[0]) && !s.serviceMayDiffer(reach, m[0].source.Packages[dirs[0]]), err
}

// onlyCodeDiffers reports whether they read the same files and start the same programs.
func (s *survey) onlyCodeDiffers(ctx context.Context, m matchup, top topLevel) (bool, error) {
	dirs := m.dirsOf(top)
	reach, err := s.reachOf(ctx, m)
	return err == nil && dirs[0] == dirs[1] && reach.OnlyThroughCode(dirs[0]) && !s.serviceMayDiffer(reach, top.pkg), err
}

func (s *survey) serviceMayDiffer(reach *build.Reach, pkg *build.Package) bool {
	return reach.ChangesPrograms && s.services.neededBy(pkg)
}

func (s *survey) reachOf(ctx context.Context, m matchup) (*build.Reach, error) {
	if s.reaches[m] == nil {
		a, err := s.sourceOf(ctx, m[0])
		if err != nil {
			return nil, err
		}
		b, err := s.sourceOf(ctx, m[1])
		if err != nil {
			return nil, err
		}
		s.reaches[m] = build.NewReach(a, b)
	}
	return s.reaches[m], nil
}

// runnable returns a version's tests with their services and flags. If it cannot, the string says why.
func (s *survey) runnable(ctx context.Context, v *version, dir string) (program *build.Program, whyNot string, err error) {
	if program, whyNot, err = s.connected(ctx, v, dir); program != nil {
		err = s.fitFlags(ctx, program, dir)
	}
	return program, whyNot, err
}

func (s *survey) connected(ctx context.Context, v *version, dir string) (program *build.Program, whyNot string, err error) {
	if program, err = s.programOf(ctx, v, dir); program == nil {
		return nil, "", err
	}
	program, err = s.services.connect(ctx, v.side, v.source.Packages[dir], *program)
	if errors.Is(err, sandbox.ErrServiceFailed) {
		return nil, err.Error(), nil
	}
	return program, "", err
}

// runnableFor is runnable for one benchmark, which a mixed version may have lost.
func (s *survey) runnableFor(ctx context.Context, v *version, top topLevel) (program *build.Program, whyNot string, err error) {
	if program, whyNot, err = s.runnable(ctx, v, v.dirOf(top)); v.whyPruned(top) != "" {
		return nil, "", err
	}
	return program, whyNot, err
}

// list runs one top-level benchmark once on a version. A version that does not build lists nothing.
func (s *survey) list(ctx context.Context, v *version, top topLevel) (listing gotest.Listing, err error) {
	key := listingKey{v, v.dirOf(top), top.name}
	if listing, known := s.listings[key]; known {
		return listing, nil
	}
	program, whyNot, err := s.runnableFor(ctx, v, top)
	switch {
	case err != nil:
		return nil, err
	case whyNot != "":
		listing = gotest.Listing{{Name: top.name, Trouble: verdict.Skipped, Failure: harness.Failure{Reason: whyNot}}}
		if v.side == report.CandidateSide && s.services.runOnBase(top.pkg) {
			listing[0].Trouble = verdict.Failed
		}
	case program != nil:
		listing, err = gotest.Discover(ctx, program.Plain, s.selection, top.name, s.settings.BenchmarkTimeout())
	}
	s.listings[key] = listing
	return listing, err
}

// exposure says whether the patch can affect a benchmark that is not measured.
type exposure bool

const inReach, outOfReach exposure = true, false

// addRow records a benchmark that will not be measured.
func (s *survey) addRow(top topLevel, name string, v verdict.Verdict, reason string, e exposure) {
	for _, procs := range s.procsList() {
		s.rows = append(s.rows, report.Row{
			Package: top.pkg.ImportPath, Name: s.place(top, harness.ShortName(name)), Procs: procs,
			Unit: verdict.UnitTime, Better: verdict.LowerIsBetter, Verdict: v, Reason: reason, Cleared: e == outOfReach,
		})
	}
}

// addTrouble records a benchmark that skipped itself or failed.
func (s *survey) addTrouble(top topLevel, name string, found gotest.Found, side report.Side, e exposure) {
	v, reason := found.Trouble, found.Reason
	if found.Trouble == verdict.Failed {
		fmt.Fprintf(&s.log, "# %s %s, on the %s\n%s", top.pkg.ImportPath, name, side, found.Log)
		if side == report.BaseSide {
			v, reason = verdict.Skipped, schedule.OnTheBase(reason)
		}
	}
	s.addRow(top, name, v, reason, e)
}

// addToSuite queues a benchmark that both of a matchup's versions have been seen to run.
func (s *survey) addToSuite(ctx context.Context, m matchup, top topLevel, b schedule.Benchmark) (err error) {
	key := suiteKey{m, m.dirsOf(top), top.pkg}
	if s.suiteOf[key] == nil {
		suite := &measure.Suite{
			ImportPath: top.pkg.ImportPath, Dir: top.dirs[report.BaseSide], // the rules are the base's
			UsesService: s.services.neededBy(top.pkg),
		}
		var programs [2]*build.Program
		for side, v := range m {
			if programs[side], _, err = s.runnable(ctx, v, key.dirs[side]); err != nil {
				return err
			}
			suite.Programs[side] = &gotest.Program{Built: programs[side], Selection: s.selection}
		}
		s.suiteOf[key], s.programsOf[key], s.suiteKeys = suite, programs, append(s.suiteKeys, key)
	}
	s.measuredIn[rowName{top.pkg.ImportPath, s.place(top, b.RowName())}] = measured{key, top, b.Name}
	if len(s.measuredIn)*len(s.procsList()) > harness.MaxBenchmarks {
		return harness.ErrTooMany
	}
	s.namesIn[key] = append(s.namesIn[key], b.Name)
	s.suiteOf[key].Benchmarks = append(s.suiteOf[key].Benchmarks, b)
	return nil
}

// place gives a row the next place in the report, unless it has one, and returns its name.
func (s *survey) place(top topLevel, name string) string {
	if _, has := s.order[rowName{top.pkg.ImportPath, name}]; !has {
		s.order[rowName{top.pkg.ImportPath, name}] = len(s.order)
	}
	return name
}

// procsList holds the CPU counts that were asked for, or else the one that go test would use.
func (s *survey) procsList() []int {
	var list []int
	for _, procs := range s.settings.CPU {
		if !slices.Contains(list, int(procs)) {
			list = append(list, int(procs))
		}
	}
	if list == nil {
		return []int{sandbox.Procs}
	}
	return list
}

// whyBaseIsBroken is empty unless the base is known not to build a benchmark's package.
func (s *survey) whyBaseIsBroken(top topLevel) string {
	errs := s.change.BaseErrors(top.dirs[report.BaseSide])
	if errs == "" {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(errs), "\n")
	first := max(slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") }), 0)
	reason := "the package does not build: " + lines[first]
	if pkg := s.change.Candidate.Packages[top.dirs[report.CandidateSide]]; pkg != nil && (pkg.Errors != "" || !slices.Contains(s.change.Packages, pkg)) {
		reason += ". " + strings.TrimSuffix(checks.SetupHint, ".")
	}
	return schedule.OnTheBase(reason)
}

// confirmIdentical is for a report in which nothing was measured. Its +1 would
// rest on identical rows alone, so one of them must be seen to run.
func (s *survey) confirmIdentical(ctx context.Context) error {
	for _, top := range s.unproven {
		listing, err := s.list(ctx, s.ownTests[report.BaseSide], top)
		if err != nil || slices.ContainsFunc(listing, func(f gotest.Found) bool { return f.Trouble == "" }) {
			return err
		}
		reason := "it does not run"
		switch {
		case s.whyBaseIsBroken(top) != "":
			reason = s.whyBaseIsBroken(top)
		case len(listing) > 0 && listing[0].Reason != "":
			reason = listing[0].Reason
		}
		for i, row := range s.rows {
			if row.Package == top.pkg.ImportPath && row.Name == harness.ShortName(top.name) {
				s.rows[i].Verdict, s.rows[i].Reason = verdict.Skipped, reason
			}
		}
	}
	return nil
}

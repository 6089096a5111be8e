package subject

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/harness/gotest/checks"
	"github.com/patchbench/patchbench/runner/plan"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// facts answers a plan's questions, by building and running.
type facts struct {
	*Subject
	ctx context.Context
}

// Facts serves until ctx ends.
func (s *Subject) Facts(ctx context.Context) plan.Facts { return facts{s, ctx} }

type listingKey struct {
	*version
	dir, name string
}

func (s *Subject) listingKey(v plan.Version, top plan.TopLevel) listingKey {
	return listingKey{s.versions[v], s.versions[v].dirOf(top.Package), top.Name}
}

func (f facts) Identical(m plan.Matchup, pkg plan.Package) (bool, error) {
	base, dir := f.versions[m[0]], f.versions[m[1]].dirOf(pkg)
	reach, err := f.reachOf(f.ctx, m)
	return err == nil && base.dirOf(pkg) == dir && !reach.Affects(dir) && !f.serviceMayDiffer(reach, base.source.Packages[dir]), err
}

// onlyCodeDiffers reports whether two versions of a package read the same files and start the same programs.
func (s *Subject) onlyCodeDiffers(ctx context.Context, m plan.Matchup, pkg plan.Package) (bool, error) {
	dir := s.versions[m[1]].dirOf(pkg)
	reach, err := s.reachOf(ctx, m)
	return err == nil && s.versions[m[0]].dirOf(pkg) == dir && reach.OnlyThroughCode(dir) && !s.serviceMayDiffer(reach, s.packageAt(pkg.Dirs)), err
}

func (s *Subject) serviceMayDiffer(reach *build.Reach, pkg *build.Package) bool {
	return reach.ChangesPrograms && s.services.neededBy(pkg)
}

func (s *Subject) reachOf(ctx context.Context, m plan.Matchup) (*build.Reach, error) {
	if s.reaches[m] == nil {
		a, err := s.sourceOf(ctx, s.versions[m[0]])
		if err != nil {
			return nil, err
		}
		b, err := s.sourceOf(ctx, s.versions[m[1]])
		if err != nil {
			return nil, err
		}
		s.reaches[m] = build.NewReach(a, b)
	}
	return s.reaches[m], nil
}

// runnable returns a version's tests with their services and flags. If it cannot, the string says why.
func (s *Subject) runnable(ctx context.Context, v *version, dir string) (program *build.Program, whyNot string, err error) {
	if program, whyNot, err = s.connected(ctx, v, dir); program != nil {
		err = s.fitFlags(ctx, program, dir)
	}
	return program, whyNot, err
}

func (s *Subject) connected(ctx context.Context, v *version, dir string) (program *build.Program, whyNot string, err error) {
	if program, err = s.programOf(ctx, v, dir); program == nil {
		return nil, "", err
	}
	program, err = s.services.connect(ctx, v.Code, v.source.Packages[dir], *program)
	if errors.Is(err, sandbox.ErrServiceFailed) {
		return nil, err.Error(), nil
	}
	return program, "", err
}

// runnableFor is runnable for one benchmark, which a mixed version may have lost.
func (s *Subject) runnableFor(ctx context.Context, v *version, top plan.TopLevel) (program *build.Program, whyNot string, err error) {
	if program, whyNot, err = s.runnable(ctx, v, v.dirOf(top.Package)); v.whyPruned(top) != "" {
		return nil, "", err
	}
	return program, whyNot, err
}

func (f facts) Builds(v plan.Version, top plan.TopLevel) (ok bool, whyNot string, err error) {
	program, _, err := f.runnableFor(f.ctx, f.versions[v], top)
	return program != nil, f.versions[v].whyPruned(top), err
}

func (f facts) List(v plan.Version, top plan.TopLevel) (listing harness.Listing, err error) {
	key := f.listingKey(v, top)
	if listing, known := f.listings[key]; known {
		return listing, nil
	}
	program, whyNot, err := f.runnableFor(f.ctx, key.version, top)
	switch {
	case err != nil:
		return nil, err
	case whyNot != "":
		listing = harness.Listing{{Name: top.Name, Trouble: verdict.Skipped, Failure: harness.Failure{Reason: whyNot}}}
		if v.Code == report.CandidateSide && f.services.runOnBase(f.packageAt(top.Dirs)) {
			listing[0].Trouble = verdict.Failed
		}
	case program != nil:
		listing, err = gotest.Discover(f.ctx, program.Plain, f.Selection, top.Name, f.Settings.BenchmarkTimeout())
	}
	f.listings[key] = listing
	return listing, err
}

func (f facts) WhyBaseIsBroken(pkg plan.Package) string {
	errs := f.change.BaseErrors(pkg.Dirs[report.BaseSide])
	if errs == "" {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(errs), "\n")
	first := max(slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") }), 0)
	reason := "the package does not build: " + lines[first]
	if p := f.change.Candidate.Packages[pkg.Dirs[report.CandidateSide]]; p != nil && (p.Errors != "" || !slices.Contains(f.change.Packages, p)) {
		reason += ". " + strings.TrimSuffix(checks.SetupHint, ".")
	}
	return reason
}

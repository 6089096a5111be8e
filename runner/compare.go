// Package runner compares two versions of a Go repository: it checks them out,
// builds, checks and measures them, and returns the report. The compare command
// and the service's workers both call [Compare].
package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/harness/gotest/checks"
	"github.com/patchbench/patchbench/runner/harness/gotest/subject"
	"github.com/patchbench/patchbench/runner/plan"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

// Request says what to compare.
type Request struct {
	// Repo is a checkout, any directory in one, or a bare repository. It is only read.
	Repo string
	// Base is a ref. The default is the branch that the patch's name asks for, or else the default branch.
	Base string
	// Head is a ref, which is compared with its merge base. With neither Head
	// nor Patch the candidate is the working tree.
	Head  string
	Patch *patch.Patch
	// Exact compares the candidate with Base itself, and not with their merge base.
	Exact bool

	// These replace the base's settings where they are set. Directories in Packages start from Repo.
	Packages  settings.Packages
	Bench     string
	CPU       []settings.Procs
	Threshold settings.Percent
	Budget    settings.Duration

	// Skip leaves out checks whose weight a project may choose.
	Skip []report.Subsystem

	// Profile asks for profiles of the benchmarks that changed.
	Profile bool
	// Voted, if set, gets the finished report before its profiles are taken, so
	// that nobody waits for them. It is not called if there are none to take.
	Voted func(report.Report) error

	// CacheDir holds the trees while they are compared, and a sandbox's build
	// and module caches for good. Projects that do not trust each other need one each.
	CacheDir string
	// SharedCacheDir, if set, is an absolute path at which sandboxed comparisons of all projects keep the compiled standard library.
	SharedCacheDir string
	// Sandbox confines every step that touches the repository's code, within Limits.
	Sandbox bool
	Limits  sandbox.Limits
	// ModuleProxy is a GOPROXY list to try first, and PrivateModules are
	// GONOSUMDB patterns. Only the sandbox's download step sees them.
	ModuleProxy, PrivateModules string

	// Progress, if set, is called from one goroutine at a time.
	Progress func(report.Progress)
}

// A RepositoryError lies in what was to be compared, so another attempt would only repeat it.
type RepositoryError struct{ error }

func (e RepositoryError) Unwrap() error { return e.error }

// comparison is one call of Compare.
type comparison struct {
	Request
	report    *report.Report
	origin    origin
	forecast  forecast
	workspace *workspace
	settings  *settings.Settings
	selection gotest.Selection
	// changed lists the files that the patch touches.
	changed []string
	gaps    gaps
	// doubts are reasons why the benchmarks, however well they do, cannot earn a +1.
	doubts []string
	// subject is nil until both trees are checked out, and plan until the benchmarks have been looked for.
	subject *subject.Subject
	plan    *plan.Plan
}

// Compare waits until no other comparison runs on this host, and then runs
// one. What is wrong with the patch is in the report. An error means that the
// request or this machine is at fault.
func Compare(ctx context.Context, r Request) (*report.Report, error) {
	if r.Progress == nil {
		r.Progress = func(report.Progress) {}
	}
	c := &comparison{Request: r, report: &report.Report{}, forecast: forecast{send: r.Progress}}
	c.Progress = func(p report.Progress) {
		p.Failing = c.failing(p)
		c.forecast.update(p)
	}
	var err error
	if c.origin, err = c.resolve(ctx); err != nil {
		return nil, err
	}
	if c.workspace, err = openWorkspace(ctx, r); err != nil {
		return nil, err
	}
	defer c.close()
	defer c.forecast.countDown()()

	c.report.Started = time.Now()
	err = c.run(ctx)
	// A full disk comes first, since git does not always name it as the cause.
	if err = cmp.Or(c.workspace.checkSpace(), err); err == nil {
		c.finishReport()
		if c.forecast.begin(""); c.plan != nil {
			remember(c.report, c.timesFile(), c.timesFile(c.subject.Affected()...))
			err = c.explain(ctx)
		}
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return c.report, nil
}

// failing says why the vote is certain to be -1, if it is. Missing content could still take that back.
func (c *comparison) failing(p report.Progress) string {
	soFar := report.Report{Checks: slices.Clone(c.report.Checks), Benchmarks: p.Decided}
	soFar.AddBench(report.BenchOutcome{})
	i := slices.IndexFunc(soFar.Checks, func(c report.Check) bool { return c.Vote == verdict.Fail })
	if i < 0 || len(c.gaps.names) > 0 {
		return ""
	}
	soFar.Checks = soFar.Checks[i : i+1]
	soFar.Conclude() // which cleans its text
	return soFar.Summary
}

func (c *comparison) close() {
	if c.subject != nil {
		c.subject.Close()
	}
	c.workspace.close()
}

// run stops early, with no error, at a check that leaves nothing more to find out.
func (c *comparison) run(ctx context.Context) error {
	var trees [2]*checkout.Tree
	err := c.check(report.Patch, "checking out", func() (check report.Check, err error) {
		trees, check, err = c.checkOut(ctx, c.origin)
		return check, err
	})
	if err != nil || c.report.Checks[0].Vote == verdict.Fail {
		return err
	}
	if c.subject = c.newSubject(); !c.lastPassed() {
		return c.subject.CheckPatterns(ctx, trees)
	}
	wanted := slices.DeleteFunc(slices.Clone(steps), func(step report.Subsystem) bool {
		return c.settings.WeightOf(step) == settings.Off || slices.Contains(c.Skip, step)
	})
	c.forecast.recall(c.timesFile(), wanted)
	err = c.weighted(report.Gofmt, "checking format", func() (report.Check, error) { return checks.Gofmt(trees[0], trees[1], c.changed), nil })
	if err != nil {
		return err
	}
	if err = c.check(report.Compile, "building", func() (report.Check, error) { return c.subject.Build(ctx, trees) }); err != nil || !c.lastPassed() {
		return err
	}
	c.forecast.recall(c.timesFile(c.subject.Affected()...), wanted)
	if err = c.weighted(report.Vet, "vetting", func() (report.Check, error) { return c.subject.Vet(ctx) }); err != nil {
		return err
	}
	// Tests run on the candidate only, and may leave files behind. So they come after the benchmarks.
	if err = c.bench(ctx); err != nil {
		return err
	}
	err = c.weighted(report.Coverage, "finding what the benchmarks run", func() (check report.Check, err error) {
		check, c.report.Functions, err = c.subject.Coverage(ctx, c.plan)
		return check, err
	})
	if err != nil {
		return err
	}
	return c.weighted(report.Unit, "testing", func() (report.Check, error) { return c.subject.Unit(ctx) })
}

func (c *comparison) newSubject() *subject.Subject {
	w := c.workspace
	return subject.New(subject.Config{
		Settings: c.settings, Selection: c.selection, Typed: c.Packages, Changed: c.changed, Dir: w.dir,
		Progress: c.Progress, Note: c.note, Doubt: c.doubt,
		Toolchain: build.Config{
			Box: w.box, CacheDir: filepath.Dir(w.dir), SharedCacheDir: c.SharedCacheDir, HooksDir: w.path("hooks"),
			Tags: c.settings.Tags, Env: settings.Environ(c.settings.Env), Flags: c.settings.Flags,
			ModuleProxy: c.ModuleProxy, PrivateModules: c.PrivateModules,
		},
	})
}

func (c *comparison) doubt(text string) { c.doubts = append(c.doubts, text) }

// check runs one step, and adds its row to the vote table.
func (c *comparison) check(subsystem report.Subsystem, step string, run func() (report.Check, error)) error {
	c.forecast.begin(subsystem)
	c.Progress(report.Progress{Step: step})
	started := time.Now()
	check, err := run()
	if err != nil {
		return fmt.Errorf("%s: %w", step, err)
	}
	check.Seconds = time.Since(started).Seconds()
	c.report.Checks = append(c.report.Checks, check)
	return nil
}

// weighted runs a check whose weight the project may choose.
func (c *comparison) weighted(subsystem report.Subsystem, step string, run func() (report.Check, error)) error {
	weight := c.settings.WeightOf(subsystem)
	if weight == settings.Off {
		return nil
	}
	if slices.Contains(c.Skip, subsystem) {
		c.note("The " + string(subsystem) + " check was skipped.")
		return nil
	}
	return c.check(subsystem, step, func() (report.Check, error) {
		check, err := run()
		if check.Vote == verdict.Fail && weight == settings.Warn {
			check.Vote = verdict.Warn
		}
		return check, err
	})
}

func (c *comparison) lastPassed() bool {
	vote := c.report.Checks[len(c.report.Checks)-1].Vote
	return vote == verdict.Pass || vote == verdict.Warn
}

// withholdPass gives each doubt a row. They take the place of a +1, and leave any other vote as it is.
func (c *comparison) withholdPass() {
	r := c.report
	for _, doubt := range c.doubts {
		if i := slices.IndexFunc(r.Checks, func(c report.Check) bool { return c.Subsystem == report.Bench && c.Vote == verdict.Pass }); i >= 0 {
			r.Checks[i].Vote = verdict.Warn
		}
		r.Checks = append(r.Checks, report.Check{Vote: verdict.Abstain, Subsystem: report.Bench, Comment: doubt})
	}
}

func (c *comparison) finishReport() {
	r := c.report
	if last := r.Checks[len(r.Checks)-1]; last.Vote == verdict.Abstain && (last.Subsystem == report.Patch || last.Subsystem == report.Compile) {
		r.AddBench(report.BenchOutcome{WhyNothing: strings.ToLower(last.Comment[:1]) + strings.TrimSuffix(last.Comment[1:], ".")})
	}
	if c.subject != nil {
		c.subject.Describe(&r.Machine)
	}
	if c.plan != nil {
		c.withholdPass()
	}
	c.gaps.qualify(r)
	noteUnmeasuredChange(r)
	order := []report.Subsystem{report.Patch, report.Gofmt, report.Compile, report.Vet, report.Unit, report.Coverage, report.Bench}
	slices.SortStableFunc(r.Checks, func(a, b report.Check) int {
		return slices.Index(order, a.Subsystem) - slices.Index(order, b.Subsystem)
	})
	for i := range r.Checks {
		r.Checks[i].Log, r.Checks[i].Comment = c.workspace.hidePaths(r.Checks[i].Log), c.workspace.hidePaths(r.Checks[i].Comment)
	}
	for i := range r.Benchmarks {
		r.Benchmarks[i].Reason = c.workspace.hidePaths(r.Benchmarks[i].Reason)
	}
	r.Threshold = c.settings.DefaultThreshold()
	r.Machine.Cores, r.Machine.Sandboxed = sandbox.Procs, c.Sandbox
	r.Seconds = time.Since(r.Started).Seconds()
	r.Conclude()
}

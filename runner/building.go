package runner

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/checks"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

const setupTimeout = 30 * time.Minute

// build compiles what the patch can affect, and makes the compile row.
func (c *comparison) build(ctx context.Context, trees [2]*checkout.Tree) (check report.Check, err error) {
	sources, err := c.load(ctx, trees)
	if err == nil {
		err = c.toolchain.SeedCache(ctx, sources[report.BaseSide])
	}
	if err != nil {
		return check, err
	}
	if c.settings.Setup != "" {
		if check, err = c.setUp(ctx, &trees, sources); err != nil || check.Vote != "" {
			return check, err
		}
		if sources, err = c.load(ctx, trees); err != nil {
			return check, err
		}
	}
	if err := c.checkPatterns(sources); err != nil {
		return check, err
	}

	c.change = checks.Change{Base: sources[0], Candidate: sources[1], Moves: build.FindMoves(sources[0], sources[1])}
	c.describeToolchains()
	reach := build.NewReach(sources[0], sources[1])
	c.change.Packages = slices.DeleteFunc(c.selected(sources[1]), func(pkg *build.Package) bool {
		// There is no telling what a package that does not load would be built from.
		return !reach.Affects(pkg.Dir) && (pkg.Errors == "" || len(c.benchmarksOf(sources[1], pkg.Dir)) == 0)
	})
	c.doubtBrokenModules()
	// Of the base we need only what is timed, and what may excuse the candidate.
	timed := slices.DeleteFunc(c.change.OnBase(c.change.Packages), func(pkg *build.Package) bool { return len(c.benchmarksOf(sources[0], pkg.Dir)) == 0 })
	// Side by side, since one large package keeps only one core busy.
	var group errgroup.Group
	group.Go(func() error { return sources[0].Build(ctx, timed) })
	group.Go(func() error { return sources[1].Build(ctx, c.change.Packages) })
	if err := group.Wait(); err != nil {
		return check, err
	}
	broken := slices.DeleteFunc(slices.Clone(c.change.Packages), func(pkg *build.Package) bool { return pkg.Errors == "" })
	if err := sources[0].Build(ctx, c.change.OnBase(broken)); err != nil {
		return check, err
	}
	return checks.Compile(c.change)
}

func (c *comparison) load(ctx context.Context, trees [2]*checkout.Tree) (sources [2]*build.Source, err error) {
	if c.toolchain == nil {
		c.toolchain, err = build.NewToolchain(ctx, build.Config{
			Box: c.workspace.box, CacheDir: filepath.Dir(c.workspace.dir), SharedCacheDir: c.SharedCacheDir,
			Tags: c.settings.Tags, Env: settings.Environ(c.settings.Env),
			Flags: c.settings.Flags, HooksDir: c.workspace.path("hooks"), ModuleProxy: c.ModuleProxy, PrivateModules: c.PrivateModules,
		})
		if err != nil {
			return sources, err
		}
	}
	var group errgroup.Group
	for i, tree := range trees {
		group.Go(func() (err error) {
			sources[i], err = c.toolchain.Load(ctx, tree)
			return err
		})
	}
	return sources, group.Wait()
}

// setUp runs the project's set-up command in each tree. It returns a row only if that fails.
func (c *comparison) setUp(ctx context.Context, trees *[2]*checkout.Tree, sources [2]*build.Source) (check report.Check, err error) {
	for i, source := range sources {
		if err := source.DownloadRequirements(ctx); err != nil {
			return check, err
		}
		log, err := source.RunBox().Run(ctx, sandbox.Command{Args: []string{"sh", "-c", c.settings.Setup}, Dir: source.Dir, Timeout: setupTimeout})
		if sandbox.IsFailure(err) {
			check = report.Check{Vote: verdict.Abstain, Subsystem: report.Compile, Comment: "The set-up command fails on the base.", Log: log + err.Error() + "\n"}
			if fault := build.RunnerFault(log); fault != "" {
				check.Comment = "This machine cannot run the set-up command: " + fault
			} else if report.Side(i) == report.CandidateSide {
				check.Vote, check.Comment = verdict.Fail, "The patch breaks the set-up command."
			}
			return check, nil
		}
		if err == nil {
			trees[i], err = checkout.Scan(source.Dir)
		}
		if err != nil {
			return check, err
		}
	}
	return check, nil
}

// checkPatternsOnly is for equal trees, which are not built. A wrong request is an error all the same.
func (c *comparison) checkPatternsOnly(ctx context.Context, trees [2]*checkout.Tree) error {
	if len(c.Packages) == 0 || c.settings.Setup != "" { // which may write packages
		return nil
	}
	sources, err := c.load(ctx, trees)
	if err != nil {
		return err
	}
	return c.checkPatterns(sources)
}

// checkPatterns refuses a mistyped package on the command line.
func (c *comparison) checkPatterns(sources [2]*build.Source) error {
	all := slices.Concat(sources[0].Sorted(), sources[1].Sorted())
	for i, typed := range c.Packages {
		matches := func(pkg *build.Package) bool { return c.settings.Packages[i:i+1].Match(pkg.ImportPath, pkg.Dir) }
		if len(all) > 0 && !slices.ContainsFunc(all, matches) {
			return fmt.Errorf("no package matches %q", typed)
		}
	}
	return nil
}

// selected keeps a package that the patch moves or renames out of the patterns.
func (c *comparison) selected(source *build.Source) []*build.Package {
	matches := func(pkg *build.Package) bool { return c.settings.Packages.Match(pkg.ImportPath, pkg.Dir) }
	return slices.DeleteFunc(source.Sorted(), func(pkg *build.Package) bool {
		return !matches(pkg) && (source == c.change.Base || !slices.ContainsFunc(c.change.OnBase([]*build.Package{pkg}), matches))
	})
}

// doubtBrokenModules is for benchmarks that get no row, as their module loads on neither side.
func (c *comparison) doubtBrokenModules() {
	if len(c.settings.Packages) > 0 {
		return // they may not be wanted
	}
	for _, dir := range slices.Sorted(maps.Keys(c.change.Candidate.BrokenModules)) {
		touched := slices.ContainsFunc(c.changed, func(name string) bool { return checkout.IsUnder(name, dir) && !build.IsDocumentation(name) })
		if touched && build.HasBenchmarks(c.change.Candidate.Tree, dir) {
			c.doubts = append(c.doubts, "The patch changes the module in "+dir+"/, which does not build, so its benchmarks were not compared.")
		}
	}
}

// benchmarksOf lists the selected top-level benchmarks of the package in a directory.
func (c *comparison) benchmarksOf(source *build.Source, dir string) []build.BenchmarkCode {
	if source.Packages[dir] == nil {
		return nil
	}
	return slices.DeleteFunc(source.Benchmarks(source.Packages[dir]), func(b build.BenchmarkCode) bool { return !c.selection.Includes(b.Name) })
}

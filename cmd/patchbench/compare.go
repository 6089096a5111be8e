package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

type compareCommand struct {
	Packages []string `arg:"" optional:"" help:"Packages to compare, such as ./sort/... (default: all of every module)."`

	Repo  string `default:"." placeholder:"DIR" help:"The repository. It is only read."`
	Base  string `placeholder:"REF" help:"What to compare with (default: the default branch)."`
	Head  string `placeholder:"REF" xor:"candidate" help:"A branch or commit, compared with its merge base."`
	Patch string `placeholder:"FILE" xor:"candidate" help:"A patch file, or - for standard input. With neither this nor --head, the working tree."`
	Exact bool   `help:"Compare the two trees as they are, and not the head with its merge base."`

	Bench     string             `placeholder:"REGEXP" help:"Benchmarks to run, as for go test -bench."`
	CPU       []settings.Procs   `name:"cpu" placeholder:"LIST" help:"Values of GOMAXPROCS to measure with, such as 1,4."`
	Threshold settings.Percent   `placeholder:"5%" help:"The smallest change that must not be missed."`
	Budget    settings.Duration  `placeholder:"TIME" help:"The most time to spend measuring, such as 5m."`
	Skip      []report.Subsystem `enum:"gofmt,vet,unit,coverage" placeholder:"CHECKS" help:"Checks to leave out, of ${enum}."`
	Profile   bool               `help:"Profile the benchmarks that changed, and name the functions that moved."`
	Sandbox   bool               `help:"Build and run under bubblewrap, as the service does. For a patch that you do not trust."`

	formatFlag
}

func (c *compareCommand) Run(ctx context.Context, std streams) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return fmt.Errorf("finding a place to build: %w", err)
	}
	if err := c.takeCIJob(ctx); err != nil {
		return err
	}
	request := runner.Request{
		Repo: c.Repo, Base: c.Base, Head: c.Head, Exact: c.Exact,
		Packages: c.Packages, Bench: c.Bench, CPU: c.CPU, Threshold: c.Threshold, Budget: c.Budget, Skip: c.Skip, Profile: c.Profile,
		CacheDir: filepath.Join(cache, "patchbench", "compare"), Sandbox: c.Sandbox,
	}
	if c.Patch != "" {
		data, err := readPatchFile(std, c.Patch)
		if err != nil {
			return err
		}
		if request.Patch, err = patch.Parse(c.Patch, data); err != nil {
			return err
		}
	}
	if c.Sandbox {
		if err := sandbox.Probe(ctx); err != nil {
			return err
		}
	}

	display := newProgressDisplay(std.err)
	request.Progress = display.update
	r, err := runner.Compare(ctx, request)
	display.clear()
	if err != nil {
		return err
	}
	return c.printAndSummarize(std, r)
}

package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/patchbench/patchbench/internal/benchout"
	"github.com/patchbench/patchbench/internal/unpaired"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/settings"
)

type diffCommand struct {
	Old string `arg:"" help:"The base's results: the output of go test -bench, plain or -json."`
	New string `arg:"" help:"The candidate's results, or - for standard input."`

	Threshold settings.Percent `placeholder:"5%" help:"The smallest change that must not be missed."`
	formatFlag
}

func (c *diffCommand) Run(std streams) error {
	files := [2]unpaired.File{{Name: c.Old}, {Name: c.New}}
	var group errgroup.Group
	for i := range files {
		group.Go(func() (err error) {
			files[i].Output, err = readResults(std, files[i].Name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	threshold := float64(c.Threshold)
	if threshold == 0 {
		threshold = verdict.DefaultThreshold
	}
	return c.printReport(std, unpaired.Compare(files, threshold))
}

func readResults(std streams, name string) (*benchout.Output, error) {
	var data []byte
	var err error
	if name == "-" {
		data, err = io.ReadAll(std.in)
	} else {
		data, err = os.ReadFile(name)
	}
	if err != nil {
		return nil, err
	}
	output, err := benchout.ParseFile(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(output.Results)+len(output.LeftOut)+len(output.Failed) == 0:
		return nil, fmt.Errorf("%s holds no benchmark results; make it with go test -bench=. -count=10", name)
	}
	return output, nil
}

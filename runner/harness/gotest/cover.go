package gotest

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/tools/cover"

	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
	"github.com/patchbench/patchbench/runner/sandbox"
	"github.com/patchbench/patchbench/runner/settings"
)

// coverRun is how long each benchmark has to show what it runs.
const coverRun = 50 * time.Millisecond

// Cover runs benchmarks, in their order, in a binary with coverage counters, and returns its profile.
// If one of them fails the error is a *harness.Failure, since what the others ran is lost with it.
func Cover(ctx context.Context, binary build.Binary, selection Selection, names []string, patience time.Duration) ([]*cover.Profile, error) {
	dir, err := os.MkdirTemp(binary.Box.Scratch, "cover-")
	if err == nil {
		err = binary.Box.Adopt(dir)
	}
	if err != nil {
		return nil, err
	}
	// Each life of the binary adds its counters to the directory, and writes the sum to the profile.
	binary.Box.Writable = append(slices.Clip(binary.Box.Writable), dir)
	binary.Flags = slices.Concat([]settings.Flag{settings.Flag("-test.gocoverdir=" + dir), settings.Flag("-test.coverprofile=" + filepath.Join(dir, "profile"))}, binary.Flags)
	p := &process{layout: layout{&Program{Selection: selection}, binary}, procs: sandbox.Procs}
	for _, name := range names {
		if err == nil {
			err = p.Seek(ctx, harness.Target{Name: name, Patience: patience, Before: func(string) (int, bool) { return 0, false }})
		}
		if err == nil {
			_, err = p.runFor(ctx, coverRun)
		}
	}
	if p.Close(); err != nil {
		return nil, err
	}

	// The code under test could have put anything in its place.
	const largest = 64 << 20
	if info, err := os.Lstat(filepath.Join(dir, "profile")); err != nil || info.Mode()&fs.ModeType != 0 || info.Size() > largest {
		return nil, &harness.Failure{Reason: "it left no coverage profile"}
	}
	profiles, err := cover.ParseProfiles(filepath.Join(dir, "profile"))
	if err != nil {
		return nil, &harness.Failure{Reason: "its coverage profile cannot be read"}
	}
	return profiles, nil
}

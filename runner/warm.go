package runner

import (
	"context"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
)

// Warm fills a [Request.SharedCacheDir] ahead of need, in the sandbox. Like a comparison, it waits to have the machine to itself.
func Warm(ctx context.Context, dir string) error {
	w, err := openWorkspace(ctx, Request{CacheDir: dir, Sandbox: true, Progress: func(report.Progress) {}})
	if err != nil {
		return err
	}
	defer w.close()
	toolchain, err := build.NewToolchain(ctx, build.Config{Box: w.box, CacheDir: dir, SharedCacheDir: dir, HooksDir: w.path("hooks")})
	if err != nil {
		return err
	}
	return toolchain.BuildStandard(ctx)
}

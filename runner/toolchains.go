package runner

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/build"
)

// goVersions names the versions of Go that build some packages.
func goVersions(packages []*build.Package) string {
	var versions []string
	for _, pkg := range packages {
		versions = append(versions, pkg.GoVersion())
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(versions))), ", ")
}

// describeToolchains records what built each side, and what of GOFLAGS was left out.
func (c *comparison) describeToolchains() {
	onBase, onCandidate := goVersions(c.selected(c.change.Base)), goVersions(c.selected(c.change.Candidate))
	c.report.Machine.GoVersion = onCandidate
	if onBase != onCandidate && onBase != "" && onCandidate != "" {
		c.note(fmt.Sprintf("The base was built with %s, and the candidate with %s.", onBase, onCandidate))
	}
	if dropped := c.change.Candidate.DroppedFlags(); len(dropped) > 0 {
		c.note("patchbench decides how tests and benchmarks run, so it leaves out of GOFLAGS: " + report.List(dropped) + ".")
	}
	for _, name := range c.changed {
		if base := path.Base(name); base != "go.mod" && base != "go.work" {
			continue
		}
		was, is := c.change.Base.ToolchainIn(name), c.change.Candidate.ToolchainIn(name)
		// The go command drops a toolchain line that the go line has caught up with.
		tidied := is.Toolchain == "" && is.Go != was.Go
		if was.Used != "" && was.Used == is.Used && was.Toolchain != is.Toolchain && !tidied {
			c.doubts = append(c.doubts, fmt.Sprintf("The patch changes the toolchain line of %s, but both sides were built with %s. "+
				"The go command follows that line only to a newer version, with GOTOOLCHAIN=auto, and never in the sandbox.", name, is.Used))
		}
	}
}

package subject

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
)

// goVersions names the versions of Go that build some packages.
func goVersions(packages []*build.Package) string {
	var versions []string
	for _, pkg := range packages {
		versions = append(versions, pkg.GoVersion())
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(versions))), ", ")
}

// describeToolchains says if different versions built the sides, and what of GOFLAGS was left out.
func (s *Subject) describeToolchains() {
	onBase, onCandidate := goVersions(s.selected(s.change.Base)), goVersions(s.selected(s.change.Candidate))
	if onBase != onCandidate && onBase != "" && onCandidate != "" {
		s.Note(fmt.Sprintf("The base was built with %s, and the candidate with %s.", onBase, onCandidate))
	}
	if dropped := s.change.Candidate.DroppedFlags(); len(dropped) > 0 {
		s.Note("patchbench decides how tests and benchmarks run, so it leaves out of GOFLAGS: " + report.List(dropped) + ".")
	}
	for _, name := range s.Changed {
		if base := path.Base(name); base != "go.mod" && base != "go.work" {
			continue
		}
		was, is := s.change.Base.ToolchainIn(name), s.change.Candidate.ToolchainIn(name)
		// The go command drops a toolchain line that the go line has caught up with.
		tidied := is.Toolchain == "" && is.Go != was.Go
		if was.Used != "" && was.Used == is.Used && was.Toolchain != is.Toolchain && !tidied {
			s.Doubt(fmt.Sprintf("The patch changes the toolchain line of %s, but both sides were built with %s. "+
				"The go command follows that line only to a newer version, with GOTOOLCHAIN=auto, and never in the sandbox.", name, is.Used))
		}
	}
}

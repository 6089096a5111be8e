package runner

import (
	"maps"
	"slices"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
)

// gaps are the submodules and Git LFS files whose content the trees lack.
type gaps struct {
	names []string
	// unseen is set if they can mislead without making anything fail: the patch
	// moves a submodule, or code may read a pointer file in place of its data.
	unseen bool
}

// findGaps takes each side's missing submodules with their commits.
func findGaps(trees [2]*checkout.Tree, onBase, onCandidate map[string]string) gaps {
	pointers := slices.DeleteFunc(append(trees[0].LFSPointers(), trees[1].LFSPointers()...), func(name string) bool {
		return build.IsDocumentation(name) && !checkout.InTestdata(name)
	})
	g := gaps{unseen: len(pointers) > 0 || !maps.Equal(onBase, onCandidate)}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(onBase)), slices.Collect(maps.Keys(onCandidate))) {
		g.names = append(g.names, "submodule "+name)
	}
	for _, name := range pointers {
		g.names = append(g.names, "LFS file "+name)
	}
	g.names = slices.Compact(slices.Sorted(slices.Values(g.names)))
	return g
}

// qualify names the gaps in the report, and takes back a vote that they may have caused.
func (g gaps) qualify(r *report.Report) {
	if len(g.names) == 0 {
		return
	}
	lack := "repository lacks the content of " + report.List(g.names) + "."
	broken := slices.ContainsFunc(r.Benchmarks, func(row report.Row) bool { return row.Verdict == verdict.Failed })
	for i, check := range r.Checks {
		if check.Vote == verdict.Fail && slices.Contains([]report.Subsystem{report.Compile, report.Vet, report.Unit}, check.Subsystem) {
			r.Checks[i].Vote, broken = verdict.Abstain, true
		}
	}
	if !broken && !g.unseen {
		r.Checks = append(r.Checks, report.Check{Vote: verdict.Warn, Subsystem: report.Patch, Comment: "The " + lack + " What needs it was not compared."})
		return
	}
	for i, check := range r.Checks {
		if check.Subsystem == report.Bench {
			r.Checks[i].Vote = verdict.Warn
		}
	}
	r.Checks = append(r.Checks, report.Check{
		Vote: verdict.Abstain, Subsystem: report.Bench, Comment: "No verdict, because the " + lack + " Run patchbench compare in a checkout that has it.",
	})
}

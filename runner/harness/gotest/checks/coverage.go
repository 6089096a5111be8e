package checks

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/tools/cover"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
)

// ChangedFunction has the name of its file in coverage profiles.
type ChangedFunction struct {
	build.Function
	ProfileName string
}

// Coverage fails if there is a changed function that no benchmark runs.
func Coverage(changed []ChangedFunction, profiles []*cover.Profile) (check report.Check, functions []report.ChangedFunction) {
	byFile := map[string][]cover.ProfileBlock{}
	for _, p := range profiles {
		byFile[p.FileName] = append(byFile[p.FileName], p.Blocks...)
	}
	var names, places []string
	for _, f := range changed {
		found := report.ChangedFunction{File: f.File, Name: f.Name}
		for _, block := range byFile[f.ProfileName] {
			lines := [2]int{block.StartLine, block.EndLine}
			switch {
			case block.StartLine < f.First || block.EndLine > f.Last:
			case block.Count > 0:
				found.Run = append(found.Run, lines)
			default:
				found.NotRun = append(found.NotRun, lines)
			}
		}
		// Several programs may have the same block.
		found.NotRun = slices.DeleteFunc(distinct(found.NotRun), func(lines [2]int) bool { return slices.Contains(found.Run, lines) })
		if found.Run = distinct(found.Run); len(found.Run) == 0 {
			found.NotRun = [][2]int{{f.First, f.Last}}
			names, places = append(names, f.Name), append(places, fmt.Sprintf("%s:%d: %s\n", f.File, f.First, f.Name))
		}
		functions = append(functions, found)
	}
	switch {
	case len(changed) == 0:
		return passed(report.Coverage, "The patch changes no Go function."), nil
	case len(names) == 0:
		return passed(report.Coverage, "Benchmarks run the "+report.Count(len(changed), "changed function")+"."), functions
	}
	return report.Check{
		Vote: verdict.Fail, Subsystem: report.Coverage, Log: strings.Join(places, ""),
		Comment: fmt.Sprintf("No benchmark runs %d of %s: %s.", len(names), report.Count(len(changed), "changed function"), report.List(names)),
	}, functions
}

func distinct(ranges [][2]int) [][2]int {
	slices.SortFunc(ranges, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(ranges)
}

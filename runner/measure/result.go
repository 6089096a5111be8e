package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

// Result is what a run found.
type Result struct {
	Rows []report.Row
	// Log has the output of the benchmarks that failed, and then of those that print.
	Log string
	CPU string
	// Unaccounted names the benchmarks in which only the candidate used far more time than it reported.
	Unaccounted []string
	// LeftOut names the values that were not finite.
	LeftOut []string
}

func (s *session) result(trials []*trial) *Result {
	var result Result
	var log, chatter strings.Builder
	for _, t := range trials {
		result.Rows = append(result.Rows, t.rows(s.noisyRows)...)
		log.WriteString(t.log)
		for _, side := range sides {
			if len(t.pilots) > 0 && t.pilots[0][side].chatter != "" {
				fmt.Fprintf(&chatter, "# %s %s prints, on the %s:\n%s", t.suite.ImportPath, t.Name, side, t.pilots[0][side].chatter)
			}
		}
		for _, p := range t.pilots {
			result.LeftOut = append(append(result.LeftOut, p[base].output.LeftOut...), p[candidate].output.LeftOut...)
		}
		if len(t.pilots) > 0 && t.Outcome != verdict.Added && t.hidesWork() {
			result.Unaccounted = append(result.Unaccounted, t.RowName())
		}
	}
	if i := slices.IndexFunc(s.trials, func(t *trial) bool { return len(t.pilots) > 0 }); i >= 0 {
		result.CPU = s.trials[i].pilots[0][base].output.CPU
	}
	result.Log, result.LeftOut = log.String()+chatter.String(), slices.Compact(slices.Sorted(slices.Values(result.LeftOut)))
	return &result
}

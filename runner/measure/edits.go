package measure

import (
	"math"
	"slices"
)

// dropIdleEdits gives up the edited version of a benchmark if the pilots show
// that it costs what the base's version does, as after most edits. It gets no row.
func (s *session) dropIdleEdits(lot []*trial) {
	const leastRatio = 1.25
	for _, edited := range lot {
		if !edited.AsEdited || !edited.open() {
			continue
		}
		alike := func(t *trial) bool {
			apart := func(a, b float64) bool { return !(math.Abs(math.Log(a/b)) < math.Log(leastRatio)) }
			return !t.AsEdited && t.ending == "" && t.Name == edited.Name && t.Procs == edited.Procs && t.suite.Dir == edited.suite.Dir &&
				!apart(t.perOp[base], edited.perOp[base]) && !apart(t.perOp[candidate], edited.perOp[candidate])
		}
		edited.dropped = slices.ContainsFunc(s.trials, alike)
	}
}

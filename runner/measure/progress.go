package measure

import (
	"time"

	"github.com/patchbench/patchbench/internal/report"
)

// reportRounds passes on the rows decided so far and a guess at the time left. The caller holds mu.
func (s *session) reportRounds() {
	// Going through every trial after every look would be quadratic in a large suite.
	if time.Since(s.reported) < time.Duration(len(s.trials))*time.Millisecond {
		return
	}
	s.reported = time.Now()

	// A row that has lasted longer than most is likely to last as long again.
	const typicalLayouts = 15
	p := report.Progress{Step: "measuring", Total: len(s.trials)}
	var left time.Duration
	for _, t := range s.trials {
		if t.open() {
			work := t.roundCost() * time.Duration(max(2*t.layouts, typicalLayouts)-t.layouts)
			if t.method == report.SharedCore {
				work /= time.Duration(len(s.machine.seats))
			}
			left += work
			continue
		}
		if p.Done++; t.dropped {
			continue
		}
		row := t.rows(s.noisyRows)[0]
		row.Samples = report.Samples{}
		row.CleanText()
		p.Decided = append(p.Decided, row)
	}
	p.SecondsLeft = max(min(left, time.Until(s.deadline)), 0).Seconds()
	s.Progress(p)
}

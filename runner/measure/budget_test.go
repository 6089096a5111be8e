package measure

import (
	"math"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/settings"
)

func judged(v verdict.Verdict, low, high float64) *trial {
	look := verdict.Judgement{Verdict: v, Low: low, Change: (low + high) / 2, High: high}
	policy := settings.Policy{Threshold: 0.05, Better: verdict.LowerIsBetter}
	return &trial{decided: v != verdict.Unsure, spent: time.Minute, units: []unit{{name: verdict.UnitTime, Policy: policy, lastLook: look}}}
}

func TestOnlyARowThatCannotChangeTheVoteIsCutShort(t *testing.T) {
	same, worse := judged(verdict.Same, -0.01, 0.01), judged(verdict.Worse, 0.1, 0.2)
	advisory, unrated := judged(verdict.Worse, 0.1, 0.2), judged(verdict.Worse, 0.1, 0.2)
	advisory.units[0].ReportOnly, unrated.Outcome = true, verdict.Unrated
	harmless, open := judged(verdict.Unsure, -0.08, 0.02), judged(verdict.Unsure, -0.08, 0.06)
	sameAdvisory := judged(verdict.Same, -0.01, 0.01)
	sameAdvisory.units[0].ReportOnly = true
	young := judged(verdict.Unsure, -0.08, 0.02)
	young.spent = time.Second

	for name, c := range map[string]struct {
		trials []*trial
		budget settings.Duration
		cut    bool
	}{
		"a slowdown is ruled out":       {trials: []*trial{harmless, same, same}, cut: true},
		"another row is worse":          {trials: []*trial{harmless, worse}, cut: true},
		"it may be a second regression": {trials: []*trial{open, worse}},
		"it may be worse":               {trials: []*trial{open, same, same}},
		"it leans worse":                {trials: []*trial{judged(verdict.Unsure, 0.02, 0.04), same, same}},
		"it has no interval":            {trials: []*trial{judged(verdict.Unsure, math.NaN(), math.NaN()), same, same}},
		"half the rows are unsure":      {trials: []*trial{harmless, open, same, same}},
		"the worse rows do not vote":    {trials: []*trial{harmless, advisory, unrated}},
		"the decided rows do not vote":  {trials: []*trial{harmless, sameAdvisory, sameAdvisory}},
		"it has time of its own":        {trials: []*trial{young, worse}},
		"a budget was asked for":        {trials: []*trial{harmless, worse}, budget: settings.Duration(time.Hour)},
	} {
		s := &session{Options: Options{Settings: &settings.Settings{Budget: c.budget}}, trials: c.trials}
		if cut := s.notWorthMore(c.trials[0]); cut != c.cut {
			t.Errorf("%s: cut short is %t", name, cut)
		}
	}
}

package schedule

import (
	"time"

	"github.com/patchbench/patchbench/internal/verdict"
)

// Allowance is roughly what benchstat's recipe would spend on the benchmark, by what is known so far of its cost.
func (t *Trial) Allowance() time.Duration {
	stage, plan := t.State()
	if stage == Preparing {
		return max(allowedTime, allowedRounds*(t.FirstRun[base]+t.FirstRun[candidate]))
	}
	return max(allowedTime, allowedRounds*plan.RoundCost())
}

// Blames reports whether the trial already gives the patch a -1.
func (t *Trial) Blames() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.verdict == verdict.Failed || t.Outcome != verdict.Unrated && t.anyUnit(unit.blames)
}

// StopIfNotWorthMore closes a trial that has had its time and can no longer change the vote,
// since it is cleared or since another is to blame. It acts only just after a look.
func (t *Trial) StopIfNotWorthMore(blamed bool) {
	allowance := t.Allowance()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Outcome == verdict.Unrated || !t.anyUnit(func(u unit) bool { return u.undecided() && !u.judgement.Cleared && !u.ReportOnly }) {
		allowance = time.Duration(clearedShare * float64(allowance))
	} else if !blamed {
		return
	}
	if t.stage == Sampling && verdict.IsLook(len(t.logRatios)) && t.spent >= allowance {
		t.stage, t.cutShort = Closed, true
	}
}

// TimeLeft is a guess: a row that has lasted longer than most is likely to last half as long again.
func (t *Trial) TimeLeft() time.Duration {
	const typicalLayouts = 24
	t.mu.Lock()
	defer t.mu.Unlock()
	done := len(t.logRatios)
	switch {
	case t.stage == Closed:
		return 0
	case done == 0:
		return 2*LongRun + typicalLayouts*t.plan.RoundCost()
	}
	return t.spent / time.Duration(done) * time.Duration(max(done*3/2, typicalLayouts)-done)
}

package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/patchbench/patchbench/internal/verdict"
)

// allowance is roughly what benchstat's recipe would spend on a benchmark, by what is known so far of its cost.
func (t *trial) allowance() time.Duration {
	const perBenchmark, slowRounds = 20 * time.Second, 30
	round := t.FirstRun[base] + t.FirstRun[candidate]
	if t.sized {
		round = t.roundCost()
	}
	return max(perBenchmark, slowRounds*round)
}

// setDeadline allows the project's budget, or else pools the benchmarks' allowances.
// Few comparisons come near it, since a decided row takes no more.
func (s *session) setDeadline() {
	var total time.Duration
	for _, t := range s.trials {
		if !t.dropped {
			total += t.allowance()
		}
	}
	s.deadline = s.started.Add(cmp.Or(time.Duration(s.Settings.Budget), min(max(total, 2*time.Minute), 2*time.Hour)))
}

func (s *session) outOfTime() bool { return time.Now().After(s.deadline) }

// notWorthMore reports whether an undecided trial has had its own allowance, hides no
// regression, and can no longer change the vote. A budget that was asked for is spent whole.
// The caller holds mu.
func (s *session) notWorthMore(t *trial) bool {
	if s.Settings.Budget != 0 || t.spent < t.allowance() || slices.ContainsFunc(t.units, unit.mayBeWorse) {
		return false
	}
	voting, settled := 0, 0
	for _, other := range s.trials {
		if other.decided && other.blames() {
			return true
		}
		if other.dropped || other.Outcome != "" || len(other.units) > 0 && other.units[0].ReportOnly {
			continue
		}
		if voting++; other.decided && !slices.ContainsFunc(other.units, unit.undecided) {
			settled++
		}
	}
	// If most rows stayed unsure, the vote would be 0.
	return 2*settled > voting
}

// blames reports whether the last look found the candidate worse, in a way that gives a -1.
func (t *trial) blames() bool {
	return t.Outcome != verdict.Unrated && slices.ContainsFunc(t.units, func(u unit) bool { return !u.ReportOnly && u.lastLook.Verdict == verdict.Worse })
}

func (u unit) undecided() bool { return u.lastLook.Verdict == verdict.Unsure }

// mayBeWorse reports whether an undecided unit leans worse, or could be so by the threshold.
func (u unit) mayBeWorse() bool {
	loss := func(change float64) float64 { return -float64(u.Better) * change }
	j := u.lastLook
	return u.undecided() && !(loss(j.Change) <= u.Threshold/2 && max(loss(j.Low), loss(j.High)) < u.Threshold)
}

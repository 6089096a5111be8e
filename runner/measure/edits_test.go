package measure

import "testing"

func TestAnEditThatCostsTheSameIsDropped(t *testing.T) {
	version := func(name string, edited bool, onBase, onCandidate float64) *trial {
		return &trial{Benchmark: Benchmark{Name: name, AsEdited: edited}, suite: &Suite{}, plan: plan{perOp: [2]float64{onBase, onCandidate}}}
	}
	s := &session{trials: []*trial{
		version("Idle", false, 10, 5), version("Idle", true, 11, 5.5),
		version("Gain", false, 10, 10), version("Gain", true, 10, 5),
		version("Untimed", false, 0, 0), version("Untimed", true, 10, 5),
	}}
	s.dropIdleEdits(s.trials)
	for i, trial := range s.trials {
		if trial.dropped != (i == 1) {
			t.Errorf("%s: dropped is %t", trial.RowName(), trial.dropped)
		}
	}
}

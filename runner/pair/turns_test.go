package pair

import (
	"testing"
	"time"

	"github.com/patchbench/patchbench/runner/harness"
)

func TestOverlap(t *testing.T) {
	intervals := func(ends ...int64) (list []harness.Interval) {
		for i := 0; i < len(ends); i += 2 {
			list = append(list, harness.Interval{From: time.Unix(0, ends[i]), To: time.Unix(0, ends[i+1])})
		}
		return list
	}
	for name, c := range map[string]struct {
		timed, pauses []harness.Interval
		want          time.Duration
	}{
		"no pause":                      {intervals(0, 10), nil, 0},
		"pauses within":                 {intervals(0, 100), intervals(10, 20, 50, 55), 15},
		"a pause at each end":           {intervals(10, 100), intervals(0, 20, 90, 200), 20},
		"a pause with the timer off":    {intervals(0, 10, 50, 60), intervals(20, 30, 52, 58), 6},
		"a pause across several pieces": {intervals(0, 10, 20, 30, 40, 50), intervals(5, 45), 20},
	} {
		if got := overlap(c.timed, c.pauses); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

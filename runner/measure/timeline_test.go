package measure

import (
	"testing"
	"time"
)

var epoch = time.Unix(0, 0)

func at(ms float64) time.Time { return epoch.Add(duration(ms / 1000)) }

// everyOtherTwoMilliseconds runs from 0 to 2, 4 to 6 and so on, using this much of each turn.
func everyOtherTwoMilliseconds(turns int, used time.Duration) *timeline {
	l := &timeline{}
	l.settle(time.Second, true) // what it used before it was first paused is no turn's
	for i := range turns {
		l.turns = append(l.turns, turn{from: at(float64(4 * i)), to: at(float64(4*i + 2))})
		l.settle(time.Second+time.Duration(i+1)*used, i < turns-1)
	}
	return l
}

func TestTimelineTakesOutTheOtherSidesTurns(t *testing.T) {
	for name, c := range map[string]struct {
		used                 time.Duration
		seen, length, wantMS float64
	}{
		"from 1 to 17":                  {2 * time.Millisecond, 17.3, 16, 8},
		"within one turn":               {2 * time.Millisecond, 17.5, 1, 1},
		"the result is read in a pause": {2 * time.Millisecond, 19, 13, 7},
		"a neighbour takes half":        {time.Millisecond, 17.3, 16, 4},
		"printed a turn after it was timed, from 0.9 to 13.9": {2 * time.Millisecond, 16.2, 13, 7},
		"printed slowly, as only its start shows":             {2 * time.Millisecond, 16.45, 13, 7},
		"printed quickly, as only its start shows":            {2 * time.Millisecond, 16.25, 15, 7},
	} {
		got := everyOtherTwoMilliseconds(5, c.used).before(at(c.seen), duration(c.length/1000)).busy
		if (got - duration(c.wantMS/1000)).Abs() > time.Microsecond {
			t.Errorf("%s: busy for %v, want %v ms", name, got, c.wantMS)
		}
	}
}

func TestTimelineIgnoresWaitsInTheSetUp(t *testing.T) {
	l := everyOtherTwoMilliseconds(5, 2*time.Millisecond)
	l.glances = []glance{{at(1), 0}, {at(5), 0}, {at(9), 1}, {at(12.5), 3}, {at(13), 0}, {at(17.9), 0}}
	if a := l.before(at(17), 11*time.Millisecond); a.glances != 3 || a.idle != 1 || a.extra != 2 {
		t.Errorf("got %+v, want 3 glances, 1 idle and 2 extra threads", a)
	}
}

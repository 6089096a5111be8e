package measure

import (
	"slices"
	"time"
)

// timeline records what a process did and when. The benchmark says how long
// its timed part was, and we see when it ended, so the timeline can tell how
// much of that stretch the process really ran.
type timeline struct {
	turns   []turn
	glances []glance
	// counted is the processor time at the end of the last turn.
	counted time.Duration
	peak    int64
}

// turn is a stretch in which the process was allowed to run.
type turn struct {
	from, to time.Time
	cpu      time.Duration
	// read is false if the process ended before its clock could be read.
	read bool
}

// glance is a count of the threads that wanted a core at one moment.
type glance struct {
	at       time.Time
	runnable int
}

// activity sums up the timed part of a run.
type activity struct {
	// busy is the processor time used.
	busy time.Duration
	// Of all glances, idle counts those that found no runnable thread, and
	// extra sums the threads beyond the first.
	glances, idle, extra int
}

func (a *activity) add(b activity) {
	a.busy, a.glances, a.idle, a.extra = a.busy+b.busy, a.glances+b.glances, a.idle+b.idle, a.extra+b.extra
}

// settle credits the last turn with the processor time used since the one before.
func (l *timeline) settle(total time.Duration, known bool) {
	if !known {
		return
	}
	if last := len(l.turns) - 1; last >= 0 {
		l.turns[last].cpu, l.turns[last].read = total-l.counted, true
	}
	l.counted = total
}

// dozing reports whether the process hardly ran in its last turn, as when its set-up sleeps.
func (l *timeline) dozing() bool {
	if len(l.turns) == 0 {
		return false
	}
	last := l.turns[len(l.turns)-1]
	return last.cpu < last.to.Sub(last.from)/5
}

// printingLags are the microseconds that a process may run between stopping its timer and printing, the likeliest first.
var printingLags = []time.Duration{300, 200, 400, 100, 500, 600, 800, 1000}

// endOf finds when a timed part of this length ended, and in which turn. A result
// that comes early in a turn may have been timed in the one before, and
// the wrong guess is out by as much as a turn. So it takes one by which the timer started in a turn too.
func (l *timeline) endOf(seen time.Time, length time.Duration) (end time.Time, last int) {
	for _, lag := range printingLags {
		end, last = l.rewind(seen, lag*time.Microsecond)
		if begin := end.Add(-length); slices.ContainsFunc(l.turns, func(t turn) bool { return !begin.Before(t.from) && !begin.After(t.to) }) {
			return end, last
		}
	}
	return l.rewind(seen, printingLags[0]*time.Microsecond)
}

// rewind goes back from a moment by some of the process's own running time. Before its first turn, last is -1.
func (l *timeline) rewind(from time.Time, by time.Duration) (to time.Time, last int) {
	for last, t := range slices.Backward(l.turns) {
		// A result can be read late, but it cannot have been written between turns.
		ran := earlier(from, t.to).Sub(t.from)
		if ran >= by {
			return t.from.Add(ran - by), last
		}
		by -= max(ran, 0)
	}
	return from, -1
}

// before sums up the timed part, which had this length and ended just before the result was seen.
func (l *timeline) before(seen time.Time, length time.Duration) activity {
	end, last := l.endOf(seen, length)
	begin := end.Add(-length)

	var a activity
	var allowed, used time.Duration
	for i, t := range l.turns[:last+1] {
		span, overlap := t.to.Sub(t.from), earlier(t.to, end).Sub(later(t.from, begin))
		if overlap <= 0 {
			continue
		}
		// The process stops somewhere in its last turn, so that goes at the pace of the others.
		pace := 1.0
		if t.read && i < last {
			pace, allowed, used = float64(t.cpu)/float64(span), allowed+span, used+t.cpu
		} else if allowed > 0 {
			pace = float64(used) / float64(allowed)
		}
		a.busy += time.Duration(pace * float64(overlap))
	}

	const edge = time.Millisecond // how far the stretch may be out
	for _, g := range l.glances {
		if g.at.After(begin.Add(edge)) && g.at.Before(end.Add(-edge)) {
			a.glances++
			a.extra += max(g.runnable-1, 0)
			if g.runnable == 0 {
				a.idle++
			}
		}
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

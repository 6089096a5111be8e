package schedcore

import "slices"

// A finishedLog carries completions to an application, and then word of their
// arrival back to the nodes. It keeps nothing per node, so a pull costs only
// the completions since the pull before last.
type finishedLog struct {
	outbox[Completion]
}

// pull acknowledges what the last pull returned, and returns what is new.
func (l *finishedLog) pull() []Completion {
	acknowledge(l.sent)
	return byContainer(l.take())
}

// resend makes the next pull repeat the last, whose reply may have been lost.
func (l *finishedLog) resend() {
	l.pending, l.sent = append(l.pending, l.sent...), nil
}

// acknowledgeAll lets the nodes forget everything, as nobody is left to hear it.
func (l *finishedLog) acknowledgeAll() {
	acknowledge(l.sent)
	acknowledge(l.pending)
	*l = finishedLog{}
}

func acknowledge(completions []Completion) {
	for _, done := range completions {
		done.Container.Node.forget.add(done.Container.ID)
	}
}

func byContainer(completions []Completion) []Completion {
	if len(completions) > 1 {
		slices.SortFunc(completions, func(a, b Completion) int { return compareAge(a.Container, b.Container) })
	}
	return completions
}

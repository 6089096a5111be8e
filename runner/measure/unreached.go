package measure

import (
	"context"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/build"
)

// Proving that a benchmark cannot reach the change takes a link, and gives no
// figures. So it is tried only where timing is dear.
const (
	// FewBenchmarks are all timed.
	FewBenchmarks = 16
	// proofAfter is how long a benchmark's rounds go on before a proof is tried.
	proofAfter = 2 * time.Second
)

// OutOfReach is the reason that a row gives after such a proof.
const OutOfReach = "it cannot reach the code that changed"

// unreached reports whether both sides provably run the same code for this benchmark.
func (t *trial) unreached(ctx context.Context) (bool, error) {
	if !t.suite.OnlyCodeDiffers || t.Outcome != "" || t.IsNew {
		return false, nil
	}
	topLevel, _, _ := strings.Cut(t.Name, "/")
	return build.SameCode(ctx, t.suite.Programs, topLevel)
}

func (t *trial) excuse() {
	t.ending, t.why = verdict.Identical, OutOfReach
}

func (s *session) excuseUnreached(ctx context.Context, trials []*trial) error {
	for i, t := range trials {
		s.Progress(report.Progress{Step: "finding what the patch reaches", Done: i, Total: len(trials)})
		if unreached, err := t.unreached(ctx); err != nil {
			return err
		} else if unreached {
			t.excuse()
		}
	}
	return nil
}

// excuseIfStubborn is for the rounds.
func (s *session) excuseIfStubborn(ctx context.Context, a assignment) error {
	if a.spent < proofAfter {
		return nil
	}
	defer s.machine.hold(false)()
	unreached, err := a.unreached(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if unreached && a.open() {
		a.excuse()
	}
	return err
}

package measure

import (
	"context"
	"testing"

	"github.com/patchbench/patchbench/runner/harness"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// seeds is a program that only counts what it is laid out with.
type seeds map[uint32]int

func (s seeds) Layout(_ context.Context, seed uint32, _ sandbox.Core) (harness.Layout, error) {
	s[seed]++
	return nil, nil
}

func (seeds) ReadsProcs() bool { return false }

func TestTheSidesNeverShareASeed(t *testing.T) {
	const layouts = 20
	seen := seeds{}
	g := &group{Suite: &Suite{Programs: [2]harness.Program{seen, seen}}}
	for range layouts {
		if _, err := g.layOut(t.Context(), sandbox.Core{}, freshSeed); err != nil {
			t.Fatal(err)
		}
	}
	if len(seen) != 2*layouts || seen[0] > 0 {
		t.Errorf("got the seeds %v; want %d, none of them the usual layout's", seen, 2*layouts)
	}
}

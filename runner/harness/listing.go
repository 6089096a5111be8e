package harness

import (
	"slices"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/verdict"
)

// Found is what became of one benchmark or sub-benchmark when it was run once.
type Found struct {
	// Name is the full name, as its harness has it.
	Name string
	// Trouble is Skipped or Failed, or empty if it ran.
	Trouble verdict.Verdict
	Failure
	FirstRun time.Duration
}

// Failed reports whether it did.
func (f Found) Failed() bool { return f.Trouble == verdict.Failed }

// Listing is all that one side has under one top-level benchmark.
type Listing []Found

// Lookup finds a name, or else the parent whose trouble kept it from running.
func (l Listing) Lookup(name string) (Found, bool) {
	i := slices.IndexFunc(l, func(f Found) bool { return f.Name == name })
	if i < 0 {
		i = slices.IndexFunc(l, func(f Found) bool { return f.Trouble != "" && strings.HasPrefix(name, f.Name+"/") })
	}
	if i < 0 {
		return Found{}, false
	}
	return l[i], true
}

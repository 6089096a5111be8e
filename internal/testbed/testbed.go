// Package testbed sets up real parts for tests and for the soak: git
// repositories, Postgres databases, and patchbench as separate processes.
// Production code must not import it.
package testbed

import (
	"context"
	"time"
)

// T is the part of [testing.TB] that this package needs. A failure to set something up is fatal.
type T interface {
	Helper()
	Context() context.Context
	TempDir() string
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Check ends the test if err is not nil.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually polls until done holds. Its deadline is generous, since it only guards against a hang.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) || t.Context().Err() != nil {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/schedcore/zkstore"
	"github.com/patchbench/patchbench/schedcore/zkstore/internal/sample"
	"github.com/patchbench/patchbench/schedcore/zkstore/zklocal"
)

// expect runs the utility and matches its output, followed by its error.
func expect(t *testing.T, args, pattern string) {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), strings.Fields(args), &out); err != nil {
		out.WriteString("error: " + err.Error())
	}
	if !regexp.MustCompile(pattern).MatchString(out.String()) {
		t.Errorf("%s: got %q, want a match of %s", args, out.String(), pattern)
	}
}

func TestStartsItsOwnServer(t *testing.T) {
	expect(t, "-appsize 5 -appAttemptSize 2", `^Loaded 5 applications of 2 attempts in \d+ ms\n$`)
}

func TestRefusesBadOptions(t *testing.T) {
	expect(t, "-apps 5", `(?s)-appSize.*error: flag provided but not defined: -apps`)
	expect(t, "-appSize -1", "error: .* cannot be negative")
	expect(t, "1000", `error: unexpected argument "1000"`)
}

func TestCleansUpAndSparesAStoreInUse(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := zklocal.Start(t.Context())
	check(err)
	defer func() { check(server.Stop()) }()
	args := "-appSize 3 -workingZnode /live -hostPort " + server.Address
	expect(t, args, "^Loaded 3 applications")
	expect(t, args, "^Loaded 3 applications")

	live, err := zkstore.Dial(t.Context(), server.Address, "/live")
	check(err)
	defer live.Close()
	_, err = live.Activate()
	check(err)
	check(sample.Save(live, 0, 1))
	expect(t, args, "error: /live already holds applications")
	check(sample.Save(live, 1, 1))
}

package runner_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

func TestStalePatchShowsItsHunk(t *testing.T) {
	request := newRequest(t, simple(nil), nil)
	var err error
	request.Head = ""
	request.Patch, err = patch.Parse("KEY-1.001.patch", []byte("--- a/m.go\n+++ b/m.go\n@@ -1,2 +1,2 @@\n package m\n-no such line\n+new line\n"))
	testbed.Check(t, err)
	o := run(t, request)
	o.wantVote(verdict.Fail, "KEY-1.001.patch does not apply").
		wantCheck(report.Patch, verdict.Fail, "-no such line").wantCheck(report.Patch, verdict.Fail, o.Base.Commit)
}

func TestPatchNameChoosesTheBase(t *testing.T) {
	request := newRequest(t, simple(nil), files{"NOTES.md": "old\n"})
	testbed.RepoAt(t, request.Repo).Git("branch", "branch-2")
	var err error
	request.Head = ""
	request.Patch, err = patch.Parse("KEY-1-branch-2.001.patch", []byte("--- a/NOTES.md\n+++ b/NOTES.md\n@@ -1 +1 @@\n-old\n+new\n"))
	testbed.Check(t, err)
	run(t, request).wantCheck(report.Patch, verdict.Pass, "against branch-2")
}

func TestBrokenBuild(t *testing.T) {
	for name, c := range map[string]struct {
		change files
		log    string
	}{
		"code":      {files{"m.go": "package m\n\nfunc Work() { missing() }\n"}, "undefined: missing"},
		"a test":    {files{"new_test.go": "package m\n\nvar _ int = \"\"\n"}, "new_test.go:3"},
		"a link":    {files{"m.go": "package m\n\nfunc Work()\n", "m.s": ""}, "relocation target"},
		"go.mod":    {files{"go.mod": goMod + "nonsense\n"}, "unknown directive"},
		"an import": {files{"new/n.go": "package n\n\nimport _ \"example.com/m/absent\"\n"}, "example.com/m/absent"},
	} {
		t.Run(name, func(t *testing.T) {
			compare(t, simple(nil), c.change).wantVote(verdict.Fail, "breaks the build").wantCheck(report.Compile, verdict.Fail, c.log)
		})
	}
}

func TestChecksCountOnlyWhatIsNew(t *testing.T) {
	const printf = "package u\n\nimport \"fmt\"\n\nfunc Old() { fmt.Printf(\"%d\", \"old\") }\n"
	unit := tests("u", `
		func TestOld(t *testing.T) { t.Fatal("always failed") }
		func TestFlaky(t *testing.T) {
			if _, err := os.Stat("seen"); err != nil { _ = os.WriteFile("seen", nil, 0o600); t.Fatal("only once") }
		}
		func TestAnswer(t *testing.T) { if Answer != 42 { t.Fatal("wrong answer") } }`)
	base := simple(files{"u/old.go": printf, "u/u.go": "package u\n\nconst Answer = 42\n", "u/u_test.go": unit, "broken/b.go": "package b\n\nvar _ = missing\n"})

	compare(t, base, files{"u/old.go": "// Moved down.\n" + printf, "u/u_test.go": unit + "\n// Edited.\n", "broken/c.go": "package b\n"}).
		wantVote(verdict.Pass, "same code").
		wantCheck(report.Gofmt, verdict.Pass, "").wantCheck(report.Vet, verdict.Pass, "0 new + 1 unchanged").
		wantCheck(report.Compile, verdict.Warn, "example.com/m/broken").wantCheck(report.Unit, verdict.Warn, "TestOld in example.com/m/u, TestFlaky in")

	sloppy := files{"u/new.go": "package u\nimport \"fmt\"\nfunc New() { fmt.Printf(\"%s\", 1) }\n"}
	compare(t, base, sloppy).wantVote(verdict.Pass, "").
		wantCheck(report.Gofmt, verdict.Warn, "u/new.go").wantCheck(report.Vet, verdict.Warn, "u/new.go:3")

	compare(t, base, files{"u/u.go": "package u\n\nconst Answer = 41\n"}).
		wantVote(verdict.Fail, "The patch fails TestAnswer in example.com/m/u.").wantCheck(report.Unit, verdict.Fail, "wrong answer")

	// It fails every time, and never under the same name.
	compare(t, simple(nil), files{"v/v_test.go": tests("v", `func TestAny(t *testing.T) { t.Run(fmt.Sprint(time.Now().UnixNano()), func(t *testing.T) { t.Fail() }) }`)}).
		wantVote(verdict.Fail, "The patch fails TestAny/")

	base[".patchbench.yaml"] = "checks: {vet: fail, unit: off}\n"
	if o := compare(t, base, sloppy).wantVote(verdict.Fail, "go vet: 1 new"); len(o.Checks) != 5 {
		t.Errorf("got %d checks, want all but unit", len(o.Checks))
	}
}

func TestOnlyTheFailingTestIsTriedAgain(t *testing.T) {
	tally := t.TempDir()
	unit := tests("u", fmt.Sprintf(`func TestSlow(t *testing.T) { os.MkdirTemp(%q, "") }
		func TestAnswer(t *testing.T) { if Answer != 42 { t.Fail() } }`, tally))
	compare(t, simple(files{"u/u.go": "package u\n\nconst Answer = 42\n", "u/u_test.go": unit}), files{"u/u.go": "package u\n\nconst Answer = 41\n"}).
		wantVote(verdict.Fail, "The patch fails TestAnswer")
	if runs, err := os.ReadDir(tally); len(runs) != 1 {
		t.Errorf("the test that passes ran %d times (%v)", len(runs), err)
	}
}

func TestATestThatNeedsAnotherIsNotExcused(t *testing.T) {
	unit := tests("u", `var ready bool
		func TestFirst(t *testing.T) { ready = true }
		func TestSecond(t *testing.T) { if !ready || Answer != 42 { t.Fail() } }`)
	compare(t, simple(files{"u/u.go": "package u\n\nconst Answer = 42\n", "u/u_test.go": unit}), files{"u/u.go": "package u\n\nconst Answer = 41\n"}).
		wantVote(verdict.Fail, "The patch fails TestSecond")
}

func TestAnOldFailureHidesNoNewCrash(t *testing.T) {
	unit := tests("u", `func TestOld(t *testing.T) { t.Fail() }
		func TestLater(t *testing.T) { if Answer != 42 { go func() { panic("boom") }(); time.Sleep(time.Minute) } }`)
	answer := func(n int) string { return fmt.Sprintln("package u\n\nconst Answer =", n) }
	compare(t, simple(files{"u/u.go": answer(42), "u/u_test.go": unit}), files{"u/u.go": answer(41)}).wantVote(verdict.Fail, "The patch fails its tests with a crash")
	compare(t, simple(files{"u/u.go": answer(40), "u/u_test.go": unit}), files{"u/u.go": answer(41)}).wantCheck(report.Unit, verdict.Warn, "on the base too")
}

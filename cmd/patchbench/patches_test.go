package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
)

func TestEveryFormOfPatchGivesItsBranchsTree(t *testing.T) {
	ownCache(t)
	repo := testbed.NewRepo(t)
	forms := testbed.PatchForms(t, repo)
	listing := func(t *testing.T, input string, candidate ...string) string {
		r := invoke(t, input, append([]string{"compare", "--repo", repo.Dir, "--format", "json"}, candidate...)...).report(t)
		last := r.Checks[len(r.Checks)-1]
		if last.Subsystem != report.Compile || !strings.Contains(last.Log, "./notes.txt") {
			t.Fatalf("no listing in %+v", r.Checks)
		}
		return last.Log
	}
	want := map[string]string{"text": listing(t, "", "--head", "text"), "rich": listing(t, "", "--head", "rich")}
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want[form.Branch], listing(t, form.Content, "--patch", "-")); diff != "" {
				t.Errorf("%s\n%s", diff, form.Content)
			}
		})
	}
}

func TestWhatIsNoUsablePatchIsRefused(t *testing.T) {
	for name, refusal := range testbed.Refusals {
		t.Run(name, func(t *testing.T) {
			invoke(t, "", "compare", "--repo", "no repository is needed", "--patch", tempFile(t, "my.patch", refusal.Content)).
				want(t, exitError, "my.patch: ", refusal.Cause)
		})
	}
}

func TestStalePatchIsNeverForced(t *testing.T) {
	ownCache(t)
	repo := testbed.NewRepo(t)
	repo.Write(testbed.Files{"sub/list.txt": "0\n1\n2\n3\n4\n5\n"})
	base := repo.Commit("Add a list", nil)
	const header, hunk = "--- a/sub/list.txt\n+++ b/sub/list.txt\n", "@@ -2,5 +2,5 @@\n 1\n 2\n-3\n+three\n 4\n 5\n"
	compare := func(patch string, flags ...string) outcome {
		return invoke(t, patch, append([]string{"compare", "--repo", repo.Dir, "--patch", "-"}, flags...)...)
	}
	compare(header+strings.Replace(hunk, "-2,5 +2,5", "-20,5 +20,5", 1)).want(t, 3, "Changes 1 file")

	// patch(1) would take this with a fuzz of 1.
	stale := strings.Replace(hunk, " 1\n", " one\n", 1)
	for _, format := range []string{"text", "markdown", "jira"} {
		compare(header+stale, "--format", format).want(t, 1, "-1 overall", stale, base)
	}
	compare("diff --git sub/list.txt sub/list.txt\n--- sub/list.txt\n+++ sub/list.txt\n@@ -1,2 +1 @@\n--- a comment\n 1\n").want(t, 1, "\n--- a comment\n")
	// The file is there already, and must not be added one directory up.
	compare("--- old/sub/list.txt\t1970-01-01 00:00:00 +0000\n+++ new/sub/list.txt\n@@ -0,0 +1 @@\n+1\n").want(t, 1, "already exists")
}

func TestPatchWithDamagedWhiteSpaceNamesItsLine(t *testing.T) {
	ownCache(t)
	repo := testbed.NewRepo(t)
	repo.Commit("Add lists", testbed.Files{"a.txt": "a\n", "list.txt": "0\n\t1\n2 \n3\n4\n"})
	const diff = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-a\n+b\n--- a/list.txt\n+++ b/list.txt\n@@ -2,4 +2,4 @@\n \t1\n 2 \n-3\n+three\n 4\n"
	const mail = "From 0 Mon Sep 17 00:00:00 2001\nSubject: Edit\nContent-Type: text/plain\n\n"
	compare := func(patch, from, to string) outcome {
		return invoke(t, strings.ReplaceAll(patch, from, to), "compare", "--repo", repo.Dir, "--patch", "-")
	}
	compare(diff, "\n", " \n").want(t, exitError, "line 1: the patch's lines have gained trailing spaces")
	compare("Hello\ndiff --git a/x b/x\nold mode 100644\nnew mode 100755\n", "\n", "  \r\n").want(t, exitError, "line 2: the patch's lines have gained")
	compare(diff, "-3\n", "-3 \n").want(t, 1, "line 11 differs from list.txt:4 only in spaces or tabs")
	compare(diff, "2 \n", "2\n").want(t, 1, "line 10 differs from list.txt:3")
	compare(mail+diff, "\t", "    ").want(t, 1, "line 13 differs from list.txt:2")
	compare(diff, "-3\n", "-33\n").want(t, 1, "Rebase it.")
}

func TestCompareOnlyReadsTheCheckout(t *testing.T) {
	ownCache(t)
	repo := testbed.NewRepo(t)
	repo.Commit("Write while building", map[string]string{".patchbench.yaml": "setup: echo made > made.txt\n"})
	repo.Branch("docs", map[string]string{"README.md": "branch\n"})
	repo.Write(map[string]string{"staged.txt": "staged\n"})
	repo.Git("add", "staged.txt")
	repo.Write(map[string]string{"README.md": "edited\n", "untracked.txt": "untracked\n"})

	before := snapshot(t, repo.Dir)
	for _, candidate := range [][]string{nil, {"--head", "docs"}, {"--patch", "-"}} {
		invoke(t, testbed.DocsPatch, append([]string{"compare", "--repo", repo.Dir}, candidate...)...).want(t, 3, "Changes ")
		if diff := cmp.Diff(before, snapshot(t, repo.Dir)); diff != "" {
			t.Errorf("compare %v changed the checkout:\n%s", candidate, diff)
		}
	}
}

// snapshot gives the mode, time and content of everything under dir.
func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	testbed.Check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		var content []byte
		if err == nil && !info.IsDir() {
			content, err = os.ReadFile(path)
		}
		if err == nil {
			files[path] = fmt.Sprintf("%v %v %q", info.Mode(), info.ModTime(), content)
		}
		return err
	}))
	return files
}

func TestSettingsComeFromTheBaseInAnyEncoding(t *testing.T) {
	ownCache(t)
	repo := testbed.NewRepo(t)
	compare := func() outcome { return invoke(t, testbed.StalePatch, "compare", "--repo", repo.Dir, "--patch", "-") }
	repo.Commit("Set a threshold", map[string]string{".patchbench.yaml": testbed.Savings["PowerShell"]("threshold: 7%\n")})
	compare().want(t, 1, "threshold: 7%")
	repo.Commit("Mistype a key", map[string]string{".patchbench.yaml": "budget: 1m\ntreshold: 7%\n"})
	compare().want(t, exitError, `.patchbench.yaml: line 2: unknown key "treshold"`)
}

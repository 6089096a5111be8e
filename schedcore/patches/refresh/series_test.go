package main

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/schedcore/patches"
)

const projectRoot = "../../.."

// stalePatch is the rejected patch that must not apply, and breakingPatch the
// one that must fail brokenTest.
const (
	stalePatch    = "rejected/SCHED-6.001.patch"
	breakingPatch = "rejected/SCHED-5.001.patch"
	brokenTest    = "TestANodeForgetsOnlyWhatTheApplicationHasHeard"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPatchesAreWellFormed(t *testing.T) {
	series, others, err := patches.Read(os.DirFS(projectRoot))
	check(t, err)
	var list string
	for _, p := range series {
		list += p.Name + "\n"
	}
	if string(must(os.ReadFile("../series"))(t)) != list {
		t.Error("series must hold one name a line and nothing else")
	}
	for _, entry := range must(os.ReadDir(".."))(t) {
		if path.Ext(entry.Name()) == ".patch" && !strings.Contains(list, entry.Name()) {
			t.Errorf("%s is not in the series", entry.Name())
		}
	}
	for _, p := range slices.Concat(series, others) {
		if !regexp.MustCompile(`^[A-Z]+-\d+\.\d{3}\.patch$`).MatchString(path.Base(p.Name)) {
			t.Errorf("%s is not named like YARN-1.001.patch", p.Name)
		}
		if !regexp.MustCompile(`^Subject: .+\n\n.+`).MatchString(p.Description) {
			t.Errorf("%s does not start with a subject and a description", p.Name)
		}
		if rejected := p.BaseIn(series) == len(series); rejected != (path.Dir(p.Name) == "rejected") {
			t.Errorf("%s is in the wrong folder for its issue", p.Name)
		}
		for _, match := range regexp.MustCompile(`(?m)^diff --git a/(\S+)`).FindAllStringSubmatch(p.Diff, -1) {
			if !strings.HasPrefix(match[1], sourceDir+"/") || strings.HasPrefix(match[1], patches.Dir+"/") {
				t.Errorf("%s touches %s", p.Name, match[1])
			}
		}
	}
}

func TestEveryTreeInTheSeriesBuilds(t *testing.T) {
	series, others, err := patches.Read(os.DirFS(projectRoot))
	check(t, err)
	tree := repo{dir: t.TempDir()}
	check(t, tree.populate(projectRoot))
	for applied := len(series); applied >= 0; applied-- {
		if applied < len(series) {
			if _, err := tree.git(series[applied].Diff, "apply", "--reverse"); err != nil {
				t.Fatalf("%s cannot be reversed; run make series: %v", series[applied].Name, err)
			}
			vet(t, tree, "before "+series[applied].Name)
		}
		for _, p := range others {
			if p.BaseIn(series) == applied {
				tryOther(t, tree, p)
			}
		}
	}
}

func tryOther(t *testing.T, tree repo, p patches.Patch) {
	_, err := tree.git(p.Diff, "apply")
	if (err != nil) != (p.Name == stalePatch) {
		t.Fatalf("only %s may fail to apply, and it must; %s gave: %v", stalePatch, p.Name, err)
	}
	if err != nil {
		return
	}
	vet(t, tree, "with "+p.Name)
	if p.Name == breakingPatch {
		if out, _ := runGo(tree, "test", "-run", brokenTest, "./schedcore"); !strings.Contains(out, "--- FAIL: "+brokenTest) {
			t.Errorf("%s does not break %s:\n%s", p.Name, brokenTest, out)
		}
	}
	must(tree.git(p.Diff, "apply", "--reverse"))(t)
}

func vet(t *testing.T, tree repo, which string) {
	if out, err := runGo(tree, "vet", "./schedcore/..."); err != nil {
		t.Errorf("the tree %s: %v\n%s", which, err, out)
	}
}

// runGo trims paths, so that the build cache serves every temporary folder.
func runGo(tree repo, command string, args ...string) (string, error) {
	cmd := exec.Command("go", append([]string{command, "-trimpath", "-buildvcs=false"}, args...)...)
	cmd.Dir = tree.dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

//go:build linux

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/patchbench/patchbench/internal/testbed"
)

// The GitHub account in the module's path is not ours, so the path may name a package and nothing else.
func TestNothingFetchesFromTheModulesPath(t *testing.T) {
	t.Parallel()
	address := regexp.MustCompile(`(?i)(github(usercontent)?\.com|ghcr\.io)[/:]patchbench\b|(uses|image): *["']?patchbench/`)
	packageName := regexp.MustCompile(`^module \S+$|"github\.com/patchbench/patchbench(/[\w/]+)?"|\{pkg: |allow: \[`)
	testbed.Check(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if slices.Contains([]string{".git", ".tools", "bin", "dist"}, path) && entry.IsDir() {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		namesPackages := slices.Contains([]string{".go", ".mod", ".patch"}, filepath.Ext(path)) || path == ".golangci.yaml"
		for line := range strings.SplitSeq(fileText(t, filepath.Join("..", path)), "\n") {
			if address.MatchString(line) && (!namesPackages || !packageName.MatchString(line)) {
				t.Errorf("%s: %s", path, line)
			}
		}
		return nil
	}))
}

func TestTheGitLabExampleInstallsOnlyThePinnedCommit(t *testing.T) {
	t.Parallel()
	var example struct {
		Benchmarks struct{ Script []string }
	}
	testbed.Check(t, yaml.Unmarshal([]byte(fileText(t, "../examples/gitlab-ci.yml")), &example))
	source := testbed.NewRepo(t)
	printing := func(text string) testbed.Files {
		return testbed.Files{"cmd/patchbench/main.go": "package main\n\nfunc main() { println(\"" + text + "\") }\n"}
	}
	trusted := source.Commit("Reviewed", printing("the trusted program"))
	source.Commit("Not reviewed", printing("a later program"))
	source.Git("tag", "v1")
	job := func(commit string) testbed.Result {
		bin := t.TempDir()
		env := []string{"TOOL_REPOSITORY=" + source.Dir, "TOOL_COMMIT=" + commit, "TMPDIR=" + t.TempDir(), "GOBIN=" + bin, "PATH=" + bin + ":" + os.Getenv("PATH")}
		return testbed.RunCommand(t, t.TempDir(), env, "bash", "-ec", strings.Join(example.Benchmarks.Script, "\n"))
	}
	wantResult(t, job(trusted), 0, "the trusted program")
	for _, movable := range []string{"main", "v1", "HEAD"} {
		wantResult(t, job(movable), 1, "did not match")
	}
}

//go:build linux

package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// addSubmodule checks out one repository in another, and declares it under an address.
func addSubmodule(to testbed.Repo, path string, from testbed.Repo, address string) {
	to.Git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", from.Dir, path)
	to.Git("-c", "protocol.file.allow=always", "submodule", "update", "--quiet", "--init", "--recursive")
	to.Git("config", "--file", ".gitmodules", "submodule."+path+".url", address)
	to.Commit("Add "+path, nil)
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	d := testbed.Deploy(t, program)
	deep, lib := testbed.NewRepo(t), testbed.NewRepo(t)
	deep.Git("rm", "--quiet", "go.mod")
	deep.Commit("Answer", testbed.Files{"tiny.go": "package deep\n\nconst Answer = 42\n"})
	lib.Git("rm", "--quiet", "go.mod")
	lib.Write(testbed.Files{"tiny.go": "package lib\n\nimport \"example.com/tiny/lib/deep\"\n\nconst Answer = deep.Answer\n"})
	testbed.Check(t, os.Symlink(deep.Dir, filepath.Join(lib.Dir, "..", "deep")))
	addSubmodule(lib, "deep", deep, "../deep")
	broken, hidden := lib.Branch("broken", testbed.Files{"tiny.go": "package lib\n"}), lib.Branch("hidden", testbed.Files{"README.md": "A fork's.\n"})
	lib.Git("update-ref", "refs/pull/1/head", hidden)
	lib.Git("branch", "--delete", "--force", "hidden")
	addSubmodule(d.Repo, "lib", lib, "../lib")

	// Where git would keep the submodule's index, if that lay in the tree.
	outside := filepath.Join(t.TempDir(), "planted")
	testbed.Check(t, os.Symlink(outside, filepath.Join(d.Repo.Dir, "lib.index")))
	d.Repo.Branch("uses", testbed.Files{"tiny.go": "package tiny\n\nimport \"example.com/tiny/lib\"\n\nconst Answer = lib.Answer\n"})
	for branch, commit := range map[string]string{"breaks": broken, "hides": hidden} {
		d.Repo.Git("checkout", "--quiet", "-b", branch, "uses")
		d.Repo.Git("update-index", "--cacheinfo", "160000,"+commit+",lib")
		d.Repo.Git("commit", "--message", "Move lib")
	}
	d.Repo.Git("checkout", "--quiet", testbed.BaseBranch)

	password := rand.Text()
	repos := map[string]testbed.Repo{"tiny": d.Repo, "lib": lib, "deep": deep}
	open, closed := testbed.GitHost(t, "", repos), testbed.GitHost(t, password, repos)
	d.Must("project", "add", "public", "--repo", open+"/tiny")
	d.Must("project", "add", "private", "--repo", closed+"/tiny", "--credential", password, "--private-modules", "127.0.0.1")
	d.Must("project", "add", "unlisted", "--repo", closed+"/tiny", "--credential", password)
	d.StartRunner(testbed.NewHost(t))

	for _, c := range []struct {
		project, head string
		compile       verdict.Vote
	}{
		{"tiny", "uses", verdict.Pass}, {"tiny", "breaks", verdict.Fail},
		{"public", "uses", verdict.Pass}, {"public", "breaks", verdict.Fail}, {"public", "hides", verdict.Abstain},
		{"private", "uses", verdict.Pass}, {"unlisted", "uses", verdict.Abstain},
	} {
		t.Run(filepath.Join(c.project, c.head), func(t *testing.T) {
			queued, err := d.Admin.Submit(t.Context(), c.project, model.Proposal{Head: c.head})
			testbed.Check(t, err)
			done := wait(t, d.Admin, queued.ID)
			wantCheck(t, done, report.Compile, c.compile)
			if missing := strings.Contains(fmt.Sprint(done.Report.Checks), "submodule lib"); missing != (c.compile == verdict.Abstain) {
				t.Errorf("the checks are %+v", done.Report.Checks)
			}
		})
	}
	if _, err := os.Lstat(outside); err == nil {
		t.Error("a link in the tree led the runner to write outside it")
	}
	if log := d.Server.Log(); strings.Contains(log, password) || !strings.Contains(log, "none of its branches") {
		t.Errorf("the log should give the cause, and no password:\n%s", log)
	}
}

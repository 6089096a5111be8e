//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// forcePush rewrites main, and leaves the repository without its old commit.
func forcePush(repo testbed.Repo) {
	repo.Git("commit", "--quiet", "--amend", "--message=Start again")
	repo.Git("reflog", "expire", "--expire=now", "--all")
	repo.Git("gc", "--quiet", "--prune=now")
}

func deleteMirrors(t *testing.T, server *testbed.Process) {
	data := server.Args[slices.Index(server.Args, "--data")+1]
	testbed.Check(t, os.RemoveAll(filepath.Join(data, "mirrors")))
}

func TestABaseThatIsGoneIsRefusedClearly(t *testing.T) {
	t.Parallel()
	d := testbed.Deploy(t, program, "--no-history")
	base, saved := d.Repo.Git("rev-parse", "HEAD"), d.Repo.Clone("--no-local")
	id := submit(t, d.Admin, stalePatch())
	forcePush(d.Repo)
	deleteMirrors(t, d.Server)
	d.StartRunner(testbed.NewHost(t))
	queued := wait(t, d.Admin, id)
	wantError(t, queued, "no longer has commit "+base)
	if queued.Attempt != 1 {
		t.Errorf("it took %d attempts", queued.Attempt)
	}
	wantResult(t, d.Run(d.Repo.Dir, "rerun", "1"), 2, "no longer has commit "+base)

	saved.Git("push", "--quiet", "origin", "HEAD:refs/tags/old")
	wantResult(t, d.Run(d.Repo.Dir, "rerun", "1", "--wait"), 1, "-1 overall")
}

func TestADroppedBaseIsFoundInAnyMirror(t *testing.T) {
	t.Parallel()
	d := testbed.Deploy(t, program, "--no-history")
	id := submit(t, d.Admin, stalePatch())
	forcePush(d.Repo)
	// Now only the first server has the base, in its mirror of an earlier address.
	d.Must("project", "set", "tiny", "--repo", d.Repo.Clone("--no-local").Dir)
	_, second := d.StartServer("--no-history")
	testbed.Eventually(t, "the second server", func() bool {
		return testbed.Exec(t, d.DatabaseURL, `UPDATE servers SET seen_at = now() + interval '1 hour' WHERE url = $1`, second) == nil &&
			testbed.Query[int](t, d.DatabaseURL, `SELECT count(*) FROM servers WHERE seen_at > now()`) == 1
	})
	d.StartRunner(testbed.NewHost(t))
	wantCheck(t, wait(t, d.Admin, id), report.Patch, verdict.Fail)
}

//go:build linux

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/client"
	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// An allInOne is serve as a newcomer starts it: with its own Postgres and runner, and the token that it prints.
type allInOne struct {
	*testbed.Process
	t     testing.TB
	admin client.Client
}

func startAllInOne(t testing.TB, data string) allInOne {
	s := allInOne{t: t}
	s.Process, s.admin.URL = testbed.Serve(t, []string{"TMPDIR=" + t.TempDir()}, program, "serve", "--data", data)
	if _, rest, ok := strings.Cut(s.Log(), "PATCHBENCH_TOKEN="); ok {
		s.admin.Token = strings.Fields(rest)[0]
	}
	return s
}

func (s allInOne) run(dir string, args ...string) testbed.Result {
	s.t.Helper()
	return testbed.RunCommand(s.t, dir, testbed.ClientEnv(s.admin), append([]string{program}, args...)...)
}

func TestServeKeepsReportsAcrossRestarts(t *testing.T) {
	t.Parallel()
	data, repo := t.TempDir(), testbed.NewRepo(t)
	s := startAllInOne(t, data)
	repo.Write(map[string]string{"stale.patch": testbed.StalePatch, "docs.patch": testbed.DocsPatch})
	wantResult(t, s.run(repo.Dir, "project", "add", "tiny", "--repo", "."), 0, "/projects/tiny")
	wantResult(t, s.run(repo.Dir, "project", "add", "tiny", "--repo", "."), 2, "already a project")
	wantResult(t, s.run(repo.Dir, "project", "add", "lost", "--repo", filepath.Join(data, "none")), 2, "cannot fetch")
	wantResult(t, s.run(repo.Dir, "project", "invite", "tiny"), 0, "/invitations/")
	wantResult(t, s.run(repo.Dir, "project", "invitations", "tiny"), 0, `"role": "contributor"`)
	wantResult(t, s.run(repo.Dir, "project", "withdraw", "tiny", "1"), 0, "")
	wantResult(t, s.run(repo.Dir, "project", "withdraw", "tiny", "1"), 2, "not open")
	wantResult(t, s.run(repo.Dir, "submit", "--project", "tiny", "--patch", "go.mod"), 2, "go.mod")
	wantResult(t, s.run(repo.Dir, "submit", "--project", "tiny", "--head", "nowhere"), 2, `"nowhere"`)
	wantResult(t, s.run(repo.Dir, "submit", "--project", "tiny", "--head", "main", "--token="), 2, "PATCHBENCH_TOKEN")
	wantResult(t, s.run(data, "submit", "--project", "tiny"), 2, "--patch or --head")
	wantResult(t, s.run(data, "serve", "--data", data, "--listen", "127.0.0.1:0"), 2, "another patchbench")

	stale := s.run(repo.Dir, "submit", "--project", "tiny", "--patch", "stale.patch", "--wait", "--format", "json")
	var printed report.Report
	if err := json.Unmarshal([]byte(stale.Out), &printed); err != nil || stale.Status != 1 || printed.Vote != verdict.Fail || printed.Base.Name != "main" {
		t.Errorf("got %+v (%v)", stale, err)
	}
	wantResult(t, s.run(repo.Dir, "submit", "--project", "tiny", "--patch", "docs.patch", "--wait"), 3, "0 overall")

	postgresEnded := func() bool {
		_, err := os.Stat(filepath.Join(data, "postgres", "postmaster.pid"))
		return errors.Is(err, os.ErrNotExist)
	}
	if status := s.Stop(); status != 0 || !postgresEnded() {
		t.Errorf("after SIGTERM the status is %d, and Postgres has ended: %t", status, postgresEnded())
	}
	s.Start()
	wantCheck(t, wait(t, s.admin, 1), report.Patch, verdict.Fail)
	s.Kill()
	testbed.Eventually(t, "Postgres to end with its owner", postgresEnded)
	testbed.Check(t, errors.Join(os.RemoveAll(filepath.Join(data, "mirrors")), os.RemoveAll(filepath.Join(data, "runner"))))
	s.Start()
	wantCheck(t, wait(t, s.admin, 1), report.Patch, verdict.Fail)
	wantResult(t, s.run(data, "rerun", "1", "--wait"), 1, "-1 overall")
}

func TestServeRefusesUnsafeSettings(t *testing.T) {
	t.Parallel()
	for text, flags := range map[string][]string{
		"at least 20 characters": {"--admin-token=short", "--behind-proxy"},
		"at least 24 characters": {"--secret-key=short"},
		"with no path":           {"--url=https://example.com/bench"},
		"go together":            {"--oidc-client-id=patchbench"},
	} {
		args := append([]string{program, "serve", "--listen=127.0.0.1:0", "--data", t.TempDir()}, flags...)
		wantResult(t, testbed.RunCommand(t, "", nil, args...), 2, text)
	}
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	data, newData, file := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "backup.zip")
	old, password := startAllInOne(t, data), rand.Text()
	gitHost := testbed.GitHost(t, password, map[string]testbed.Repo{"tiny": testbed.NewRepo(t)})
	wantResult(t, old.run(data, "project", "add", "tiny", "--repo", gitHost+"/tiny", "--credential", password), 0, "Added")
	before := wait(t, old.admin, submit(t, old.admin, stalePatch()))
	wantResult(t, old.run(data, "backup", file, "--data", newData), 2, "no database")
	wantResult(t, old.run(data, "backup", file, "--data", data), 0, "")
	wantResult(t, old.run(data, "restore", file, "--data", data), 2, "not empty")
	old.Stop()

	wantResult(t, old.run(data, "restore", file, "--data", newData), 0, "")
	restored := client.Client{URL: startAllInOne(t, newData).admin.URL, Token: old.admin.Token}
	if after := wait(t, restored, before.ID); after.Report.Checks[0] != before.Report.Checks[0] {
		t.Errorf("the report was %+v and is %+v", before.Report, after.Report)
	}
	// Fetching takes the credential, and reading that takes the key.
	if next := wait(t, restored, submit(t, restored, stalePatch())); next.State != model.Done {
		t.Errorf("got %+v", next)
	}
}

// Each file in testdata/releases is a backup that a release made. None is ever changed or removed.
func TestEveryReleasesDatabaseMigrates(t *testing.T) {
	t.Parallel()
	backups, err := filepath.Glob("testdata/releases/*.zip")
	if err != nil || len(backups) == 0 {
		t.Fatalf("no backups: %v", err)
	}
	for _, backup := range backups {
		data := t.TempDir()
		wantResult(t, testbed.RunCommand(t, "", nil, program, "restore", backup, "--data", data), 0, "")
		s := startAllInOne(t, data)
		s.admin.Token = "fixture-token"
		done := wait(t, s.admin, 1)
		wantCheck(t, done, report.Bench, verdict.Fail)
		if row := done.Report.Benchmarks[0]; row.Verdict != verdict.Worse || len(row.Samples.Base) == 0 {
			t.Errorf("%s: the first row is %+v", backup, row)
		}
		if stale, canceled := wait(t, s.admin, 2), wait(t, s.admin, 3); stale.Vote != verdict.Fail || canceled.State != model.Canceled {
			t.Errorf("%s: got %+v and %+v", backup, stale, canceled)
		}
	}
}

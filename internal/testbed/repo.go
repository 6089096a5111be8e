// Package testbed sets up real parts for tests and for the soak: git
// repositories, Postgres databases, and patchbench as separate processes.
// Production code must not import it.
package testbed

import (
	"context"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/patchbench/patchbench/internal/git"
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

// Patches for a repository from [NewRepo].
const (
	// DocsPatch applies and changes no code.
	DocsPatch = "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-tiny\n+Tiny.\n"
	// StalePatch does not apply, which makes for the quickest report.
	StalePatch = "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-no such line\n+Tiny.\n"
)

// A Repo is a checkout that ignores the user's git settings.
type Repo struct {
	git.Repo
	t T
}

// NewRepo makes a tiny Go module with one commit on the branch main.
func NewRepo(t T) Repo {
	t.Helper()
	r := emptyDir(t)
	r.Git("init", "--quiet", "--initial-branch=main")
	r.Commit("Start", map[string]string{
		"go.mod": "module example.com/tiny\n\ngo 1.24\n", "README.md": "tiny\n", "tiny.go": "package tiny\n",
	})
	return r
}

func emptyDir(t T) Repo {
	repo := git.Repo{Dir: t.TempDir(), Env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	return Repo{repo.WithConfig("user.name", "Test", "user.email", "test@example.com"), t}
}

// Clone makes another checkout of the repository.
func (r Repo) Clone(flags ...string) Repo {
	clone := emptyDir(r.t)
	clone.Git(append([]string{"clone", "--quiet", r.Dir, "."}, flags...)...)
	return clone
}

// Git runs git and returns its output.
func (r Repo) Git(args ...string) string {
	r.t.Helper()
	out, err := r.Run(r.t.Context(), args...)
	Check(r.t, err)
	return out
}

// Write puts files, by name, into the working tree.
func (r Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		Check(r.t, os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o644))
	}
}

// Commit writes and commits files, and returns the commit.
func (r Repo) Commit(subject string, files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--message", subject)
	return r.Git("rev-parse", "HEAD")
}

// Branch commits files on a new branch off main, returns to main, and returns the commit.
func (r Repo) Branch(name string, files map[string]string) string {
	r.t.Helper()
	r.Git("checkout", "--quiet", "-B", name, "main")
	defer r.Git("checkout", "--quiet", "main")
	return r.Commit("Work on "+name, files)
}

// GitHost serves repositories over HTTP on loopback, each at /NAME, and
// returns its URL. If password is not empty, every request needs it.
func GitHost(t T, password string, repos map[string]Repo) string {
	t.Helper()
	program, err := exec.LookPath("git")
	Check(t, err)
	root := t.TempDir()
	for name, repo := range repos {
		Check(t, os.Symlink(filepath.Join(repo.Dir, ".git"), filepath.Join(root, name)))
	}
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); password != "" && given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "a password is needed", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(host.Close)
	return host.URL
}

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

// The branches that [CreateRepo] makes.
const (
	BaseBranch = "main"
	HeadBranch = "change"
)

// CreateRepo makes a repository in dir, with base on BaseBranch and change on
// top of it on HeadBranch, which it leaves checked out.
func CreateRepo(ctx context.Context, dir string, base, change Files) error {
	repo := git.Unattended(dir)
	if err := start(ctx, repo, base); err != nil {
		return err
	}
	if _, err := repo.Run(ctx, "switch", "--quiet", "--create", HeadBranch); err != nil {
		return err
	}
	_, err := commit(ctx, repo, "Change files", change)
	return err
}

func start(ctx context.Context, repo git.Repo, files Files) error {
	if _, err := repo.Run(ctx, "init", "--quiet", "--initial-branch", BaseBranch); err != nil {
		return err
	}
	_, err := commit(ctx, repo, "Start", files)
	return err
}

func commit(ctx context.Context, repo git.Repo, subject string, files Files) (string, error) {
	if err := files.Write(repo.Dir); err != nil {
		return "", err
	}
	return repo.CommitAll(ctx, subject)
}

// NewRepo makes a tiny Go module with one commit on BaseBranch.
func NewRepo(t T) Repo {
	t.Helper()
	r := RepoAt(t, t.TempDir())
	Check(t, start(t.Context(), r.Repo, Files{
		"go.mod": "module example.com/tiny\n\ngo 1.24\n", "README.md": "tiny\n", "tiny.go": "package tiny\n",
	}))
	return r
}

// RepoAt returns the checkout in dir.
func RepoAt(t T, dir string) Repo { return Repo{git.Unattended(dir), t} }

// Clone makes another checkout of the repository.
func (r Repo) Clone(flags ...string) Repo {
	clone := RepoAt(r.t, r.t.TempDir())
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
func (r Repo) Write(files Files) {
	r.t.Helper()
	Check(r.t, files.Write(r.Dir))
}

// Commit writes and commits files, and returns the commit.
func (r Repo) Commit(subject string, files Files) string {
	r.t.Helper()
	id, err := commit(r.t.Context(), r.Repo, subject, files)
	Check(r.t, err)
	return id
}

// Branch commits files on a new branch off main, returns to main, and returns the commit.
func (r Repo) Branch(name string, files Files) string {
	r.t.Helper()
	r.Git("checkout", "--quiet", "-B", name, BaseBranch)
	defer r.Git("checkout", "--quiet", BaseBranch)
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

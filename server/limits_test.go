package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/internal/testbed"
)

// commitCopies makes a commit on top of main that holds nothing but so many copies of one file.
func (f *fixture) commitCopies(copies, size int) string {
	blob, err := f.repo.Pipe(f.t.Context(), make([]byte, size), 100, "hash-object", "-w", "--stdin")
	testbed.Check(f.t, err)
	var entries strings.Builder
	for i := range copies {
		fmt.Fprintf(&entries, "100644 blob %.40s\tfile%d\n", blob, i)
	}
	tree, err := f.repo.Pipe(f.t.Context(), []byte(entries.String()), 100, "mktree")
	testbed.Check(f.t, err)
	return f.repo.Git("commit-tree", "-p", "main", "-m", "Copies", strings.TrimSpace(string(tree)))
}

func TestCommitsOverTheLimits(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	submit := func(copies, size int) error {
		f.repo.Git("branch", "--force", "large", f.commitCopies(copies, size))
		_, err := f.admin.Submit(t.Context(), "tiny", model.Proposal{Head: "large"})
		return err
	}
	wantRefusal(t, submit(patch.MaxFiles+1, 1), 413, "10000 changed files")
	wantRefusal(t, submit(513, 1<<20), 413, "512 MiB, unpacked")
	testbed.Check(t, submit(512, 1<<20))
}

func TestAForkThatNeverStopsSending(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const end = 16 * model.MaxPackSize // in case the server does not stop it
	var sent atomic.Int64
	// It speaks the dumb protocol, in which git saves whatever is served as a pack's index.
	commit := strings.Repeat("1", 40)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/info/refs"):
			_, _ = fmt.Fprintf(w, "%s\trefs/heads/faster\n", commit)
		case strings.HasSuffix(path, "/info/packs"):
			_, _ = fmt.Fprintf(w, "P pack-%s.pack\n", commit)
		case strings.HasSuffix(path, ".idx"):
			for chunk := make([]byte, 1<<20); sent.Add(1<<20) < end; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		default:
			http.NotFound(w, r)
		}
	}))
	defer host.Close()
	f.configure(model.ProjectSettings{ForkHosts: &[]string{host.URL}})
	_, err := f.admin.Submit(t.Context(), "tiny", model.Proposal{Head: "faster", Fork: host.URL + "/fork"})
	wantRefusal(t, err, 413, "64 MiB, packed")
	host.Close() // waits for the download to end
	if left, _ := filepath.Glob(filepath.Join(f.config.DataDir, "mirrors", "*", "incoming-*")); len(left) > 0 || sent.Load() >= end {
		t.Errorf("the server took %d MiB, and kept %v", sent.Load()>>20, left)
	}
}

func TestAForkGetsNoneOfTheHostsCredentials(t *testing.T) {
	f := newFixture(t)
	host := testbed.GitHost(t, "password", map[string]testbed.Repo{"fork": f.repo.Clone()})
	config := filepath.Join(t.TempDir(), "gitconfig")
	testbed.Check(t, os.WriteFile(config, fmt.Appendf(nil, "[url %q]\ninsteadOf = %s\n", strings.Replace(host, "//", "//bot:password@", 1), host), 0o600))
	t.Setenv("GIT_CONFIG_SYSTEM", config)
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	f.configure(model.ProjectSettings{Repo: new(host + "/fork"), ForkHosts: &[]string{host}}) // which shows that the file works
	_, err := f.admin.Submit(t.Context(), "tiny", model.Proposal{Head: "main", Fork: host + "/fork"})
	wantRefusal(t, err, 400, "private fork")
}

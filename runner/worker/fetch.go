package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/git"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/store"
)

// serverPatience outlasts a dead server's last announcement.
const serverPatience = 4 * store.AnnounceEvery

// fetchCommits brings the pinned commits, and their submodules', into the bare repository at dir.
func (a *attempt) fetchCommits(ctx context.Context, dir string) error {
	repo := git.Bare(dir)
	var missing []string
	for _, commit := range a.Commits() {
		// A ref is written last, so it also shows that the fetch was whole.
		if ref := git.PinnedRef(commit); !repo.Has(ctx, ref) {
			missing = append(missing, "+"+ref+":"+ref)
		}
	}
	if len(missing) == 0 && !repo.HasSubmodules(ctx, a.BaseCommit) {
		return nil
	}
	missing = append(missing, "+"+git.SubmoduleRefs+"*:"+git.SubmoduleRefs+"*")
	jobURL, err := a.findServer(ctx)
	if err != nil {
		return err
	}
	a.setProgress(report.Progress{Step: "fetching the commits"})
	// In the environment, the token is out of sight of the host's other users.
	repo = repo.WithConfig("remote.server.url", jobURL+"/git", "protocol.version", "2", "maintenance.auto", "false", "fetch.unpackLimit", "1",
		"http.lowSpeedLimit", "1", "http.lowSpeedTime", "1200")
	return repo.Exclusively(ctx, func() error {
		if err := repo.Init(ctx); err != nil {
			return err
		}
		_, err := repo.Run(ctx, append([]string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow", "server"}, missing...)...)
		return err
	})
}

// findServer returns the address of the attempt's job on a server that answers.
// While all servers are down it waits, since that says nothing about the comparison.
func (a *attempt) findServer(ctx context.Context) (string, error) {
	var failure error
	for deadline := time.Now().Add(serverPatience); time.Now().Before(deadline); {
		servers, err := a.worker.Store.Servers(ctx)
		if err != nil || len(servers) == 0 {
			deadline = time.Now().Add(serverPatience)
		}
		if a.worker.Server != "" {
			servers = []string{strings.TrimSuffix(a.worker.Server, "/")}
		}
		for _, server := range servers {
			if failure = checkHealth(ctx, server); failure == nil {
				return server + "/jobs/" + a.Token, nil
			}
		}
		a.setProgress(report.Progress{Step: "waiting for the server"})
		if !pause(ctx, 500*time.Millisecond) {
			return "", context.Cause(ctx)
		}
	}
	return "", fmt.Errorf("cannot reach a server (give the runner its address with --server): %w", failure)
}

func checkHealth(ctx context.Context, server string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server+"/healthz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

func (a *attempt) withoutToken(text string) string { return strings.ReplaceAll(text, a.Token, "TOKEN") }

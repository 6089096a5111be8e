//go:build linux

package timing

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
)

// A site is a deployment with the project "timed", whose inputs are of one size.
type site struct {
	*testbed.Deployment
	size
	repo      testbed.Repo
	patchFile string
}

func BenchmarkFeatures(b *testing.B) {
	program := build(b)
	for _, size := range sizes {
		b.Run(size.name, func(b *testing.B) {
			s := site{Deployment: testbed.Deploy(b, program, "--no-history", "--max-queued", "100000", "--rate-limit", "100000"), size: size}
			s.repo, s.patchFile = newRepo(b, size)
			s.Must("project", "add", "timed", "--repo", s.repo.Dir)
			b.Run("pages", s.timePages)
			b.Run("API", s.timeAPI)
			b.Run("CLI", s.timeCLI)
		})
	}
}

func (s site) timePages(b *testing.B) {
	page := s.finishedComparison(b).Path()
	for _, c := range [][2]string{
		{"list", "/"}, {"project", "/projects/timed"}, {"form", "/new"}, {"runners", "/runners"},
		{"history", "/projects/timed/history"}, {"report", page}, {"row", page + "/rows/0"}, {"patch", page + "/patch"},
		{"samples", page + "/files/base.txt"},
	} {
		b.Run(c[0], func(b *testing.B) { s.timeGet(b, c[1]) })
	}
}

func (s site) timeAPI(b *testing.B) {
	finished := s.finishedComparison(b)
	b.Run("report", func(b *testing.B) { s.timeGet(b, "/api/v1"+finished.Path()) })
	b.Run("list", func(b *testing.B) { s.timeGet(b, "/api/v1/projects/timed/comparisons") })
	submitAndCancel := func(p model.Proposal) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				queued, err := s.Admin.Submit(b.Context(), "timed", p)
				testbed.Check(b, err)
				testbed.Check(b, s.Admin.Cancel(b.Context(), queued.ID))
			}
		}
	}
	b.Run("submit_patch", submitAndCancel(s.patch(b)))
	b.Run("submit_head", submitAndCancel(model.Proposal{Head: "change"}))
}

func (s site) timeCLI(b *testing.B) {
	s.StartRunner(testbed.NewHost(b))
	const nothingCompared = 3
	repeat := func(name string, args ...string) {
		b.Run(name, func(b *testing.B) {
			once := func() {
				if got := s.Run(s.repo.Dir, args...); got.Status != nothingCompared {
					b.Fatalf("got %+v", got)
				}
			}
			once() // fills the caches
			for b.Loop() {
				once()
			}
		})
	}
	repeat("compare_patch", "compare", "--patch", s.patchFile)
	repeat("compare_head", "compare", "--head", "change")
	repeat("compare_working_tree", "compare")
	repeat("compare_sandbox", "compare", "--patch", s.patchFile, "--sandbox")
	repeat("submit_patch_and_wait", "submit", "--project", "timed", "--patch", s.patchFile, "--wait", "--again")
	repeat("submit_head_and_wait", "submit", "--project", "timed", "--head", "change", "--wait", "--again")
	b.Run("project_add", func(b *testing.B) {
		for b.Loop() {
			s.Must("project", "add", fmt.Sprint("copy", time.Now().UnixNano()), "--repo", s.repo.Dir)
		}
	})
}

func (s site) patch(b *testing.B) model.Proposal {
	content, err := os.ReadFile(s.patchFile)
	testbed.Check(b, err)
	return model.Proposal{Patch: content, PatchName: filepath.Base(s.patchFile)}
}

// finishedComparison plays the runner, and gives the patch a report on made-up samples.
func (s site) finishedComparison(b *testing.B) model.Comparison {
	old, current := resultFiles(b, s.benchmarks)
	var r report.Report
	testbed.Check(b, json.Unmarshal([]byte(s.Run(s.repo.Dir, "diff", old, current, "--format", "json").Out), &r))
	queued, err := s.Admin.Submit(b.Context(), "timed", s.patch(b))
	testbed.Check(b, err)
	store := testbed.OpenStore(b, s.DatabaseURL)
	job := testbed.Query[int64](b, s.DatabaseURL, `SELECT job_id FROM comparisons WHERE id = $1`, queued.ID)
	attempt, err := store.Claim(b.Context(), queued.ID, job, "timing", time.Hour)
	testbed.Check(b, err)
	testbed.Check(b, store.Finish(b.Context(), attempt, &r))
	return queued
}

func (s site) timeGet(b *testing.B, path string) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, s.Admin.URL+path, nil)
	testbed.Check(b, err)
	request.Header.Set("Authorization", "Bearer "+s.Admin.Token)
	var size int64
	for b.Loop() {
		response, err := http.DefaultTransport.RoundTrip(request)
		testbed.Check(b, err)
		size, err = io.Copy(io.Discard, response.Body)
		testbed.Check(b, err)
		testbed.Check(b, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			b.Fatalf("GET %s: %s", path, response.Status)
		}
	}
	b.ReportMetric(float64(size)/1000, "kB")
}

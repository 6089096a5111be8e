//go:build linux

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/testbed"
)

// BenchmarkSubmitOverhead takes turns at compare and submit --wait on one patch, with warm caches.
// The patch is built, vetted and tested but has nothing to time, so that the number of rounds cannot differ.
func BenchmarkSubmitOverhead(b *testing.B) {
	repo := testbed.NewRepo(b)
	repo.Commit("Add a test", map[string]string{"tiny_test.go": "package tiny\n\nimport \"testing\"\n\nfunc TestNothing(*testing.T) {}\n"})
	repo.Write(map[string]string{"a.patch": "--- a/tiny.go\n+++ b/tiny.go\n@@ -1 +1,3 @@\n package tiny\n+\n+var Changed = true\n"})
	s := startAllInOne(b, b.TempDir())
	s.run(repo.Dir, "project", "add", "tiny", "--repo", ".")
	seconds := func(args ...string) float64 {
		started := time.Now()
		if result := s.run(repo.Dir, append(args, "--patch", "a.patch")...); result.Status != 3 {
			b.Fatalf("got %+v", result)
		}
		return time.Since(started).Seconds()
	}
	round := func() (local, served float64) {
		return seconds("compare"), seconds("submit", "--project", "tiny", "--again", "--wait")
	}
	round()
	var local, served float64
	for b.Loop() {
		l, s := round()
		local, served = local+l, served+s
	}
	b.ReportMetric(local/float64(b.N), "compare-s")
	b.ReportMetric(served/float64(b.N), "submit-s")
	b.ReportMetric((served-local)/float64(b.N), "overhead-s")
}

// BenchmarkIdleMemory reports what serve, with its runner but not its Postgres, keeps resident after some work.
func BenchmarkIdleMemory(b *testing.B) {
	repo := testbed.NewRepo(b)
	repo.Write(map[string]string{"a.patch": testbed.DocsPatch})
	s := startAllInOne(b, b.TempDir())
	s.run(repo.Dir, "project", "add", "tiny", "--repo", ".")
	for b.Loop() {
		if result := s.run(repo.Dir, "submit", "--project", "tiny", "--patch", "a.patch", "--again", "--wait"); result.Status != 3 {
			b.Fatalf("got %+v", result)
		}
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	testbed.Check(b, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	testbed.Check(b, err)
	b.ReportMetric(kib*1024/1e6, "resident-MB")
}

// BenchmarkRestartAfterKill times, under the default lease, from kill -9 of a runner until its job runs again.
func BenchmarkRestartAfterKill(b *testing.B) {
	g := newGate(b)
	runner := g.startRunner()
	for b.Loop() {
		b.StopTimer()
		id := g.submit()
		g.awaitRuns(1)
		b.StartTimer()
		runner.Kill()
		g.awaitRuns(0)
		runner.Start()
		g.awaitRuns(1)
		b.StopTimer()
		testbed.Check(b, g.Admin.Cancel(b.Context(), id))
		g.awaitRuns(0)
		b.StartTimer()
	}
}

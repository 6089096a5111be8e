//go:build linux

package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

const benchmarkWithBadFigures = `package tiny

import (
	"math"
	"testing"
	"time"
)

// Makes the rounds last over several heartbeats, on any machine.
func init() { time.Sleep(200 * time.Millisecond) }

func BenchmarkWork(b *testing.B) {
	for b.Loop() {
		Work()
	}
	b.ReportMetric(math.NaN(), "undefined/op")
	b.ReportMetric(math.Inf(1), "endless/op")
}
`

// One comparison meets every fault, since measuring is slow.
func TestFaultsWhileBenchmarksRun(t *testing.T) {
	t.Parallel()
	d := testbed.Deploy(t, program, "--no-history")
	files := workOf(3000)
	files[".patchbench.yaml"], files["tiny_test.go"] = "threshold: 30%\n", benchmarkWithBadFigures
	d.Repo.Commit("Add a benchmark", files)
	d.Repo.Branch("slower", workOf(9000))
	d.Must("project", "set", "tiny", "--visibility=public")
	id := submit(t, d.Admin, model.Proposal{Head: "slower"})
	awaitMeasuring := func(attempt int) {
		testbed.Eventually(t, "the benchmarks", func() bool {
			c, _ := d.Admin.Comparison(t.Context(), id) // a failure is one more reason to wait
			if c.State.Finished() {
				t.Fatalf("it ended before attempt %d was seen to measure: %+v", attempt, c)
			}
			return c.Attempt == attempt && c.Progress != nil && c.Progress.Step == "measuring"
		})
	}

	host := warmHost(t, "faults")
	doomed := d.StartRunner(host, shortLease)
	awaitMeasuring(1)
	doomed.Kill()

	// On the same host, it finds the lock free and the workspace as the first left it.
	leaving := d.StartRunner(host, "--lease=5m")
	awaitMeasuring(2)
	d.Server.Kill()
	d.Server.Start()
	d.KillPostgres()
	voted := wait(t, d.Admin, id)
	wantCheck(t, voted, report.Bench, verdict.Fail)

	// With this lease, only the runner itself can end the wait for profiles in time.
	leaving.Stop()
	c := wait(t, d.Admin, id)
	if c.Profiling || c.Attempt != 2 || len(c.Report.Profiles) == 0 && !strings.Contains(strings.Join(c.Report.Notes, " "), "no profiles") {
		t.Errorf("after its runner has stopped it is %+v, with the notes %q", c, c.Report.Notes)
	}

	for _, path := range []string{"", "/files/report.json"} {
		if page := readPage(t, c.URL+path); !strings.Contains(page, "NaN undefined/op") || !strings.Contains(page, "Inf endless/op") {
			t.Errorf("%q does not name the figures that were left out:\n%s", path, page)
		}
	}
	for _, row := range c.Report.Benchmarks {
		if row.Unit == "undefined/op" || row.Unit == "endless/op" {
			t.Errorf("a figure that is no number became the row %+v", row)
		}
	}
}

func readPage(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	testbed.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s answers %s (%v)", url, response.Status, err)
	}
	return string(page)
}

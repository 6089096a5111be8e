package runner

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/patchbench/patchbench/internal/report"
)

// steps are those that take time, in order.
var steps = []report.Subsystem{report.Compile, report.Vet, report.Bench, report.Coverage, report.Unit}

// forecast guesses the time left from that of an earlier comparison, and counts it down between reports of progress.
type forecast struct {
	send func(report.Progress)

	mu sync.Mutex
	// past has the seconds that each step took, and wanted the steps of this comparison.
	past   map[report.Subsystem]float64
	wanted []report.Subsystem
	step   report.Subsystem
	// ends is when the step should, and last is nil before the first report.
	ends time.Time
	last *report.Progress
}

// timesFile keeps the times of the last comparison of some packages, or with none of any in the repository.
func (c *comparison) timesFile(packages ...string) string {
	return filepath.Join(c.CacheDir, "times", fmt.Sprintf("%.8x.json", sha256.Sum256(fmt.Append(nil, c.origin.Dir, c.Bench, packages))))
}

// recall goes by a file from now on.
func (f *forecast) recall(file string, wanted []report.Subsystem) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.past, f.wanted = nil, wanted
	data, _ := os.ReadFile(file)
	_ = json.Unmarshal(data, &f.past) // without it, only the benchmarks are forecast
}

// remember stores the times of a finished report. They are only a cache.
func remember(r *report.Report, files ...string) {
	times := map[report.Subsystem]float64{}
	for _, check := range r.Checks {
		times[check.Subsystem] += check.Seconds
	}
	data, _ := json.Marshal(times)
	for _, file := range files {
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		_ = os.WriteFile(file, data, 0o600)
	}
}

// begin starts a step, or ends the last if it is empty.
func (f *forecast) begin(step report.Subsystem) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.step, f.ends = step, after(f.past[step])
}

func after(seconds float64) time.Time {
	return time.Now().Add(time.Duration(seconds * float64(time.Second)))
}

// update takes a report whose time left, if any, is its own step's.
func (f *forecast) update(p report.Progress) {
	f.mu.Lock()
	if f.last = &p; p.SecondsLeft > 0 {
		f.ends = after(p.SecondsLeft)
	}
	f.mu.Unlock()
	f.repeat()
}

func (f *forecast) repeat() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last == nil {
		return
	}
	p, now := *f.last, slices.Index(f.wanted, f.step)
	// A step that is overdue, or has no past, leaves nothing to go by.
	if p.SecondsLeft = max(time.Until(f.ends).Seconds(), 0); p.SecondsLeft > 0 && now >= 0 {
		for _, step := range f.wanted[now+1:] {
			seconds, known := f.past[step]
			p.SecondsLeft, p.ThenTests = p.SecondsLeft+seconds, step == report.Unit && !known
		}
	}
	f.send(p)
}

// countDown repeats the last report every second, until stop returns.
func (f *forecast) countDown() (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				f.repeat()
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

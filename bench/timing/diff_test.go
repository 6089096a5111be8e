//go:build linux

package timing

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/patchbench/patchbench/internal/testbed"
)

// BenchmarkDiff has two targets: twice benchstat's speed on 2,000 benchmarks,
// and time and memory that grow linearly from there.
func BenchmarkDiff(b *testing.B) {
	program := build(b)
	benchstat := strings.TrimSpace(testbed.RunCommand(b, ".", nil, "go", "tool", "-n", "benchstat").Out)
	for _, benchmarks := range []int{20, 2000, 20_000} {
		b.Run(fmt.Sprint(benchmarks), func(b *testing.B) {
			old, current := resultFiles(b, benchmarks)
			for _, format := range []string{"text", "json", "markdown", "benchstat"} {
				b.Run("format="+format, func(b *testing.B) { timeCommand(b, program, "diff", old, current, "--format", format) })
			}
			if benchmarks <= 2000 {
				b.Run("the_benchstat_command", func(b *testing.B) { timeCommand(b, benchstat, old, current) })
			}
		})
	}
}

// timeCommand also reports the command's peak memory. Any vote will do, but no error.
func timeCommand(b *testing.B, args ...string) {
	// A child's peak starts from its parent's.
	debug.FreeOSMemory()
	testbed.Check(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	var peakKiB int64
	for b.Loop() {
		var stderr strings.Builder
		cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
		cmd.Stderr = &stderr
		if err := cmd.Run(); cmd.ProcessState.ExitCode() == 2 || cmd.ProcessState.ExitCode() < 0 {
			b.Fatalf("%v: %s", err, &stderr)
		}
		peakKiB = max(peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(float64(peakKiB)*1024/1e6, "peak-MB")
}

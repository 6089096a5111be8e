package worker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
)

// describeHost says what the status page shows of this machine.
func describeHost(ctx context.Context) (model.Runner, error) {
	cmd := exec.CommandContext(ctx, "go", "env", "GOVERSION")
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN=local")
	version, err := cmd.Output()
	if err != nil {
		return model.Runner{}, fmt.Errorf("a runner needs the go command: %w", err)
	}
	hardware := []string{report.Count(runtime.NumCPU(), "core"), runtime.GOOS + "/" + runtime.GOARCH}
	if cpu := procField("/proc/cpuinfo", "model name"); cpu != "" {
		hardware = append([]string{cpu}, hardware...)
	}
	if kib, err := strconv.ParseFloat(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB"), 64); err == nil {
		hardware = append(hardware, fmt.Sprintf("%.0f GiB", kib/(1<<20)))
	}
	return model.Runner{Hardware: strings.Join(hardware, ", "), Go: strings.TrimSpace(string(version))}, nil
}

// procField is empty on a system that has no such file.
func procField(file, name string) string {
	content, _ := os.ReadFile(file)
	if match := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(content); match != nil {
		return string(match[1])
	}
	return ""
}

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/internal/testbed"
)

// eachLine rewrites a text's lines by a format that takes a rising number and the line.
func eachLine(format string) func(string) string {
	return func(text string) (log string) {
		for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
			log += fmt.Sprintf(format+"\n", 3*i, line)
		}
		return log
	}
}

func TestResultsInLogsEqualCleanOnes(t *testing.T) {
	run := func(pkg, figures string) string {
		return strings.Replace(resultsHeader, "/m", pkg, 1) + samples("A", figures) + "BenchmarkB-2   \thello\n    1000\t 7 ns/op\n" +
			samples("B", "7 ns/op") + "--- BENCH: BenchmarkB-2\n    b_test.go:6: BenchmarkZ 1 2 ns/op\nPASS\nok  \texample.com" + pkg + "\t1.2s\n"
	}
	first, second := run("/m", "100# ns/op\t 8 B/op"), run("/n", "240# ns/op")
	old, current := first+run("/n", "200# ns/op"), first+second
	want := diffTexts(t, old, current, "json")
	want.want(t, 1, "1 of 4 benchmarks is slower")
	check := func(name, log string) {
		if diff := cmp.Diff(want.report(t), diffTexts(t, old, log, "json").report(t)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	contents := map[string]string{
		"plain":      current,
		"JSON":       "go: downloading x v1\n" + testbed.Events(current),
		"JSON, half": first + testbed.Events(second),
		"spaces":     strings.ReplaceAll(current, "\t", "    "),
		"colours":    strings.NewReplacer("Benchmark", "\x1b[1;36mBenchmark", "/op", "/op\x1b[0m", "PASS", "\x1b[32mPASS\x1b[m").Replace(current),
		"progress":   strings.ReplaceAll(current, "\nBenchmark", "\n 10%\r 20%\r\x1b[KBenchmark"),
		"gotestsum":  current + "\n=== Failed\n=== FAIL: n BenchmarkA (unknown)\nBenchmarkA\nBenchmarkA-2 \t 1000\t 2400 ns/op\n\nDONE 4 tests, 1 failure in 2.5s\n",
	}
	contents["colours in JSON"] = testbed.Events(contents["colours"])
	for log, format := range map[string]string{
		"no log":         "%[2]s",
		"GitHub Actions": "2026-01-02T03:04:05.%07dZ %s",
		"gh run view":    "bench\tRun go test -bench .\t2026-01-02T03:04:05.%07dZ %s",
		"GitLab":         "2026-01-02T03:04:05.%06dZ 01O \x1b[0K%s",
		"Jenkins":        "[2026-01-02T03:04:05.%03dZ] %s",
		"compose":        "\x1b[36mbench-1  | \x1b[0m%[2]s\ndb-1     | checkpoint %[1]d",
		"docker build":   "#12 %d.25 %s",
		"padded seconds": "[%5d.0] %s",
		"indented":       "    %[2]s",
		"quoted":         "> %[2]s",
		"terminal":       "%[2]s\r\r",
	} {
		for content, text := range contents {
			check(log+", "+content, "Results:\n```\n"+eachLine(format)(text)+"```\n")
		}
	}
	var interleaved string
	others := strings.SplitAfter(eachLine("other | %[2]s")(second), "\n")
	for i, line := range strings.SplitAfter(eachLine("one   | %[2]s")(first), "\n") {
		interleaved += line + others[i]
	}
	check("two services at once", interleaved)
	invoke(t, old, "diff", "-", "-").want(t, exitError, "only one")
}

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbench/patchbench/internal/testbed"
)

const passed = "PASS\nok  \texample.com/m\t1.2s\n"

func TestRunThatWasCutShortNeverPasses(t *testing.T) {
	first := resultsHeader + samples("A", "100# ns/op\t 1 allocs/op") + passed
	whole := first + strings.Replace(resultsHeader, "/m", "/n", 1) + samples("B", "100# ns/op\t 1 allocs/op") + passed
	for form, wrap := range map[string]func(string) string{"plain": strings.Clone, "JSON": testbed.Events} {
		diffTexts(t, wrap(whole), wrap(whole), "text").want(t, 0)
		for end := len(resultsHeader) + 50; end < len(whole)-len(passed)+len("PASS"); end += 7 {
			if got := diffTexts(t, wrap(whole), wrap(whole[:end]), "text"); got.status != 3 {
				t.Fatalf("%s, cut after %q: got %+v", form, whole[end-40:end], got)
			}
		}
	}
	diffTexts(t, whole, whole[:len(whole)-len(passed)-20], "text").want(t, 3, "new.txt was cut short")
}

func TestResultsFromDifferentMachines(t *testing.T) {
	file := func(cpu, suffix, figures string) string {
		return "pkg: m\ncpu: " + cpu + "\n" + strings.ReplaceAll(samples("A/size-8", figures)+samples("B", figures), "-2 ", suffix+" ") + passed
	}
	old := file("Xeon", "-16", "100# ns/op\t 2 allocs/op")
	for _, c := range []struct{ cpu, suffix, says string }{
		{"Xeon", "-4", "core count (16 and 4)"}, {"Xeon", "", "core count (16 and 1)"}, {"EPYC", "-16", "cpu (Xeon and EPYC)"},
		{"EPYC", "-4", "core count (16 and 4), cpu (Xeon and EPYC)"},
	} {
		for allocs, want := range map[string]struct {
			status  int
			verdict string
		}{"4": {1, "worse"}, "2": {3, "same"}, "1": {3, "better"}} {
			got := diffTexts(t, old, file(c.cpu, c.suffix, "300# ns/op\t "+allocs+" allocs/op"), "json")
			got.want(t, want.status, c.says)
			var verdicts []any
			for _, row := range got.report(t).Benchmarks {
				verdicts = append(verdicts, row.Verdict)
			}
			if fmt.Sprint(verdicts) != fmt.Sprint([]string{"unrated", want.verdict, "unrated", want.verdict}) {
				t.Errorf("%v, %s allocations: got %v", c, allocs, verdicts)
			}
		}
	}
	// On one CPU, a number that ends a name is no core count.
	sized := func(size, allocs string) string {
		return strings.ReplaceAll(samples("A/size-"+size, "100# ns/op\t "+allocs+" allocs/op")+samples("B", "100# ns/op"), "-2 ", " ")
	}
	diffTexts(t, sized("16", "1"), sized("32", "2"), "text").want(t, 0, "Only old.txt has A/size-16")
}

// In each case, B is or may be worse, beside benchmarks that are the same.
func TestNoSlowdownPassesThroughAGap(t *testing.T) {
	fast, slow := samples("B", "100# ns/op"), samples("B", "900# ns/op")
	allocs := func(n string) string { return samples("B", "100# ns/op\t "+n+" allocs/op") }
	for name, c := range map[string]struct {
		old, current string
		status       int
		says         string
	}{
		"one sample":             {fast, "BenchmarkB-2 1 900 ns/op\n", 3, "Too few samples"},
		"NaN":                    {fast, samples("B", "NaN ns/op"), 3, "B-2 in sec/op"},
		"NaN in the base":        {samples("B", "NaN ns/op"), slow, 3, "B-2 in sec/op"},
		"unreadable":             {fast, samples("B", "9,5 ns/op"), 3, "both files: B-2"},
		"unreadable in the base": {samples("B", "1,5 ns/op"), slow, 3, "both files: B-2"},
		"unreadable in both":     {samples("B", "1,5 ns/op"), samples("B", "9,5 ns/op"), 3, "both files: B-2"},
		"figures lost":           {fast, "BenchmarkB-2 \thello\n", 3, "both files: B-2"},
		"skips":                  {samples("B/x", "100# ns/op"), "--- SKIP: BenchmarkB\n", 3, "both files: B/x-2"},
		"no -benchmem":           {allocs("1"), fast, 3, "B-2 in allocs/op"},
		"fewer CPU counts":       {fast + strings.ReplaceAll(fast, "-2 ", "-8 "), fast, 3, "both files: B-8"},
		"package not run":        {"pkg: n\n" + fast, "", 3, "both files: n"},
		"moved":                  {fast, "pkg: n\n" + slow, 3, "pkg (example.com/m and n)"},
		"partly on another CPU":  {"pkg: n\ncpu: Slow\n" + fast + resultsHeader + samples("E", "1 ns/op"), "pkg: n\n" + fast + resultsHeader + samples("E", "1 ns/op"), 3, "cpu (Slow and Some CPU)"},
		"fails in both":          {"--- FAIL: BenchmarkB\n", "--- FAIL: BenchmarkB\n", 3, "Failed in new.txt: B"},
		"the base panicked":      {"panic: boom\nFAIL\texample.com/m\t1.2s\n", slow, 3, "Failed in old.txt"},
		"the base was cut short": {resultsHeader + samples("A", "100# ns/op") + resultsHeader, slow, 3, "old.txt was cut short"},
		"no rated unit":          {samples("B", "1 ticks"), samples("B", "9 ticks"), 3, "which way is better: B-2"},
		"less work in that time": {samples("B", "100# ns/op\t 100.0# MB/s"), samples("B", "100# ns/op\t 50.0# MB/s"), 1, "worse"},
	} {
		t.Run(name, func(t *testing.T) {
			same := resultsHeader + samples("A", "100# ns/op") + samples("C", "100# ns/op") + samples("D", "100# ns/op")
			diffTexts(t, same+c.old+passed, same+c.current+passed, "text").want(t, c.status, c.says)
		})
	}
}

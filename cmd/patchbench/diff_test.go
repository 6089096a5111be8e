package main

import (
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbench/patchbench/internal/testbed"
)

const resultsHeader = "goos: linux\ngoarch: amd64\npkg: example.com/m\ncpu: Some CPU\n"

// samples writes ten result lines. Each # in figures is a digit that varies.
func samples(name, figures string) string {
	var b strings.Builder
	for i := range 10 {
		fmt.Fprintf(&b, "Benchmark%s-2   \t    1000\t      %s\n", name, strings.ReplaceAll(figures, "#", fmt.Sprint(i)))
	}
	return b.String()
}

func diffTexts(t *testing.T, old, current, format string) outcome {
	t.Chdir(t.TempDir())
	testbed.Check(t, testbed.Files{"old.txt": old, "new.txt": current}.Write("."))
	return invoke(t, "", "diff", "old.txt", "new.txt", "--format", format)
}

func TestUntidyResultsEqualCleanOnes(t *testing.T) {
	old := resultsHeader + samples("A", "100# ns/op\t 8 B/op") + samples("B", "200# ns/op") + "PASS\n"
	current := resultsHeader + samples("A", "120# ns/op\t 8 B/op") + samples("B", "200# ns/op") + "PASS\n"
	between := func(output string) func(string) string {
		return strings.NewReplacer("   \t", "   \t"+output).Replace
	}
	before := func(output string) func(string) string {
		return strings.NewReplacer("BenchmarkB", output+"BenchmarkB").Replace
	}
	untidy := map[string]func(string) string{
		"prints a line":          between("hello\n"),
		"prints no newline":      between("hello"),
		"prints a number":        between("42"),
		"prints numbers":         between("3 4 items\n"),
		"prints 100 KiB":         between(strings.Repeat("x", 100<<10) + "\n"),
		"prints a header":        between("\npkg: other\ncpu: 93%\n"),
		"long line between":      before(strings.Repeat("x", 100<<10) + "\n"),
		"key and value":          before("seed: 12\ncpu: 93%\npkg: not a path\n"),
		"glued to the name":      before("hello"),
		"prose":                  before("Benchmarking 3 4 ways\n"),
		"bare names":             before("BenchmarkB\n"),
		"unknown headers":        func(s string) string { return "commit: 123\nnew-key: x\n" + s },
		"JSON":                   asEvents,
		"JSON from PowerShell":   func(s string) string { return testbed.Savings["PowerShell"](asEvents(s)) },
		"JSON with other output": func(s string) string { return "go: downloading x v1\n" + asEvents(s) },
		"no-break spaces":        strings.NewReplacer("\t", "\u00a0 ").Replace,
		"spaces for tabs":        strings.NewReplacer("\t", "    ").Replace,
	}
	maps.Copy(untidy, testbed.Savings)
	want := diffTexts(t, old, current, "json")
	want.want(t, 1, "1 of 2 benchmarks is slower", "unpaired")
	for name, spoil := range untidy {
		if diff := cmp.Diff(want.report(t), diffTexts(t, old, spoil(current), "json").report(t)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	if got := invoke(t, current, "diff", "old.txt", "-"); got.status != 1 {
		t.Errorf("from standard input: got %+v", got)
	}
}

// asEvents puts an event of another package after each of the text's.
func asEvents(text string) string {
	return strings.ReplaceAll(testbed.Events(text), "\n", "\n"+`{"Action":"output","Package":"example.com/other","Output":"PASS\n"}`+"\n")
}

func TestVerdictsOfResultFiles(t *testing.T) {
	steady := samples("A", "100# ns/op")
	allocs := func(n string) string { return samples("A", "100# ns/op\t"+n+" allocs/op") }
	five := samples("A", "100# ns/op\t 50.0# MB/s\t 7 widgets/op\t 16 B/op\t 1 allocs/op")
	for name, c := range map[string]struct {
		old, current string
		status       int
		rows, says   string
	}{
		"five series": {five, five, 0, "A sec/op same, A B/s same, A widgets/op unrated, A B/op same, A allocs/op same", ""},
		"throughput counts once": {samples("A", "200# ns/op\t 50.0# MB/s"), samples("A", "100# ns/op\t 100.0# MB/s"), 0,
			"A sec/op better, A B/s better", "1 of 1 benchmark is faster. None is worse."},
		"undeclared unit": {samples("A", "100# ns/op\t 5 x"), samples("A", "100# ns/op\t 10 x"), 0, "A sec/op same, A x unrated", "+100.00%"},
		"declared by the base": {"Unit x better=higher\n" + samples("A", "100# ns/op\t 5 x"), samples("A", "100# ns/op\t 10 x"), 0,
			"A sec/op same, A x better", ""},
		"declared by the candidate": {samples("A", "100# ns/op\t 5 x"), "Unit x better=higher\nUnit ns/op better=higher\n" + samples("A", "200# ns/op\t 10 x"), 1,
			"A sec/op worse, A x unrated", ""},
		"0 to 0":      {allocs("0"), allocs("0"), 0, "A sec/op same, A allocs/op same", ""},
		"0 to 1":      {allocs("0"), allocs("1"), 1, "A sec/op same, A allocs/op worse", ""},
		"1 to 0":      {allocs("1"), allocs("0"), 0, "A sec/op same, A allocs/op better", ""},
		"9.99":        {allocs("9") + strings.Replace(allocs("9"), "\t9 ", "\t10 ", 3), allocs("10") + strings.Replace(allocs("10"), "\t10 ", "\t9 ", 3), 0, "A sec/op same, A allocs/op same", ""},
		"zero time":   {samples("A", "0 ns/op"), samples("A", "0 ns/op"), 0, "A sec/op same", ""},
		"NaN":         {steady, samples("A", "100# ns/op\t NaN x\t +Inf y"), 0, "A sec/op same", "Left out of new.txt: A-2 (+Inf y), A-2 (NaN x)."},
		"0 runs":      {steady, steady + "BenchmarkB-2 \t 0\t NaN ns/op\n", 0, "A sec/op same", "B-2 (0 iterations)"},
		"only NaN":    {samples("A", "NaN ns/op"), samples("A", "NaN ns/op"), 3, "", "A-2 (NaN sec/op)"},
		"comma":       {steady, steady + samples("B", "1,5 ns/op"), 0, "A sec/op same", "Left out of new.txt: B-2"},
		"other cpu":   {steady, "cpu: Other\n" + samples("A", "200# ns/op"), 3, "A sec/op unrated", "differ in cpu (Some CPU and Other)"},
		"other pkg":   {steady, "pkg: example.com/v2\n" + samples("A", "200# ns/op"), 3, "A sec/op unrated", "differ in pkg"},
		"one each":    {"BenchmarkA 1 100 ns/op\n", "BenchmarkA 1 200 ns/op\n", 3, "A sec/op unsure", "too few samples"},
		"disjoint":    {steady, samples("B", "100# ns/op"), 3, "A sec/op removed, B sec/op added", "no benchmark in common"},
		"one removed": {steady + samples("B", "900# ns/op"), steady, 0, "A sec/op same, B sec/op removed", "Only old.txt has B-2"},
		"newly fails": {steady + samples("B", "900# ns/op"), steady + "--- FAIL: BenchmarkB\n", 1, "A sec/op same, B sec/op failed", "The patch breaks B"},
		"newly panics": {steady + samples("B", "900# ns/op"), steady + "BenchmarkB-2   \tpanic: boom\n\nexit status 2\nFAIL\texample.com/m\t0.01s\n", 1,
			"A sec/op same, B sec/op failed", "its package fails in new.txt"},
		"fails late":          {steady + steady, steady + "--- FAIL: BenchmarkA-2\n", 1, "A sec/op failed", "The patch breaks A"},
		"panics late":         {steady + steady, steady + "panic: boom\nFAIL\texample.com/m\t9s\n", 1, "A sec/op failed", "its package fails in new.txt"},
		"flaky on both sides": {steady + "--- FAIL: BenchmarkA-2\n", steady + "--- FAIL: BenchmarkA-2\n", 3, "A sec/op same", "Failed in new.txt: A-2."},
		"no longer builds": {steady + "pkg: example.com/n\n" + steady, steady + "FAIL\texample.com/n [build failed]\n", 1,
			"A sec/op same, A sec/op failed", "Failed in new.txt: example.com/n."},
		"always failed": {steady + samples("B", "900# ns/op") + "FAIL\texample.com/m\t1.2s\n", steady + "FAIL\texample.com/m\t1.2s\n", 3,
			"A sec/op same, B sec/op removed", "Failed in old.txt: example.com/m."},
		"two packages": {steady + "pkg: example.com/n\n" + steady, steady + "pkg: example.com/n\n" + samples("A", "200# ns/op"), 1,
			"A sec/op same, A sec/op worse", "pkg: example.com/n"},
	} {
		t.Run(name, func(t *testing.T) {
			old, current := resultsHeader+c.old, resultsHeader+c.current
			var rows []string
			for _, row := range diffTexts(t, old, current, "json").report(t).Benchmarks {
				rows = append(rows, fmt.Sprintf("%s %s %s", row.Name, row.Unit, row.Verdict))
			}
			if got := strings.Join(rows, ", "); got != c.rows {
				t.Errorf("got rows %q, want %q", got, c.rows)
			}
			diffTexts(t, old, current, "text").want(t, c.status, c.says)
			for _, format := range []string{"markdown", "jira", "benchstat"} {
				diffTexts(t, old, current, format).want(t, c.status, " overall")
			}
		})
	}
}

func TestGeomeanSurvivesZerosAndRemovals(t *testing.T) {
	file := func(counts ...string) (text string) {
		for i, count := range counts {
			text += samples(fmt.Sprint("B", i), count+" allocs/op")
		}
		return text
	}
	r := diffTexts(t, file("0", "0", "1", "10", "10", "9000"), file("0", "1", "0", "10", "40"), "json").report(t)
	if geomean, ok := r.Tables()[0].Geomean(); !ok || math.Abs(*geomean.Change-1) > 1e-9 {
		t.Errorf("got %+v, want a doubling", geomean.Cells())
	}
}

package runner_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/measure"
	"github.com/patchbench/patchbench/runner/settings"
)

// ways is code in which each function depends on its own number by another route.
const ways = `package m

var Sink int

func Direct() { Sink += %[1]d }

func limit() int { return %[1]d }

// Inlined keeps no trace of the call.
func Inlined() { Sink *= limit() }

const step = %[1]d

func Constant() { Sink -= step }

var table = []int{1, %[1]d}

func Table() { Sink += table[Sink&1] }

type impl struct{}

func (impl) Do() { Sink ^= %[1]d }

var doer interface{ Do() } = impl{}

func Interface() { doer.Do() }

func Apart() { Sink++ }
`

var wayNames = []string{"Direct", "Inlined", "Constant", "Table", "Interface", "Apart"}

// compareWays times nothing, so a benchmark is either identical or unsure. Each has several sizes, to make a large suite.
func compareWays(t *testing.T, sandboxed bool, more, change files) outcome {
	var benchmarks []string
	for _, name := range wayNames {
		benchmarks = append(benchmarks, benchmark(name, `for _, size := range []string{"a", "b", "c"} {
			b.Run(size, func(b *testing.B) { for b.Loop() { `+name+`() } })
		}`))
	}
	base := files{"go.mod": goMod, "m.go": fmt.Sprintf(ways, 3), "m_test.go": tests("m", benchmarks...)}
	maps.Copy(base, more)
	request := newRequest(t, base, change)
	request.Sandbox, request.Budget = sandboxed, settings.Duration(time.Nanosecond)
	return run(t, request)
}

func TestOnlyWhatReachesTheChangeIsTimed(t *testing.T) {
	want := verdicts{}
	for _, name := range wayNames {
		want[name+"/b"] = verdict.Unsure
	}
	want["Apart/b"] = verdict.Identical
	shifted := strings.Replace(fmt.Sprintf(ways, 5), "\n", strings.Repeat("\n// A comment.", 300)+"\nimport _ \"text/tabwriter\"\n", 1)
	compareWays(t, true, nil, files{"m.go": shifted}).wantTimes(want)
}

func TestABenchmarkOutOfReachIsNotEvenListed(t *testing.T) {
	var benchmarks []string
	for i := range measure.FewBenchmarks {
		benchmarks = append(benchmarks, benchmark(fmt.Sprint("Idle", i), `b.Run("part", func(b *testing.B) { for b.Loop() { Apart() } })`))
	}
	compareWays(t, false, files{"idle_test.go": tests("m", benchmarks...)}, files{"m.go": fmt.Sprintf(ways, 5)}).
		wantTimes(verdicts{"Idle3": verdict.Identical, "Direct/b": verdict.Unsure})
}

func TestWhatEveryBenchmarkMayFeel(t *testing.T) {
	changed := fmt.Sprintf(ways, 5)
	index := func(size int) string {
		var entries strings.Builder
		for i := range size {
			fmt.Fprintf(&entries, "%d: %q,", i, "text")
		}
		return "package m\n\nvar Index = map[int]string{" + entries.String() + "}\n"
	}
	readsIndex := tests("m", "func TestIndex(t *testing.T) { t.Log(len(Index)) }")
	for name, c := range map[string]struct{ more, change files }{
		"start-up":         {nil, files{"m.go": changed + "\nfunc init() { Sink = 1 }\n"}},
		"a global map":     {files{"index.go": index(100), "index_test.go": readsIndex}, files{"index.go": index(10_000)}},
		"a global array":   {nil, files{"m.go": strings.Replace(changed, "Sink += 5", "slots[Sink&7] = &Sink", 1) + "\nvar slots [1 << 20]*int\n"}},
		"a data file":      {nil, files{"m.go": changed, "words.dat": "new"}},
		"a helper process": {files{"helper_test.go": "package m\n\nimport \"os/exec\"\n\nfunc helper(self string) { exec.Command(self, \"-test.run=Helper\") }\n"}, files{"m.go": changed}},
	} {
		t.Run(name, func(t *testing.T) {
			compareWays(t, false, c.more, c.change).wantTimes(verdicts{"Apart/b": verdict.Unsure})
		})
	}
}

func TestSettingsOfGoEnvReachTheLinkerAndTheProof(t *testing.T) {
	dir := t.TempDir()
	testbed.Check(t, files{"env": "GOAMD64=v2\nGOEXPERIMENT=fieldtrack\n"}.Write(dir))
	t.Setenv("GOENV", filepath.Join(dir, "env"))
	compare(t, simple(nil), files{"m.go": library("m", 3000)}).wantVote(verdict.Fail, "slower")
	compareWays(t, false, nil, files{"m.go": fmt.Sprintf(ways, 5)}).wantTimes(verdicts{"Apart/b": verdict.Identical, "Direct/b": verdict.Unsure})
}

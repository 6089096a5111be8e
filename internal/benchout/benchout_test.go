package benchout

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// chatter is what a benchmark may print, before its name or between that and its figures.
var chatter = []string{
	"hello\n", "hello", "\n", "42", "42\n", "1 2 3\n", "3 4 items\n", "seed: 7\n", "a\tb\n", "BenchmarkOther\n", "PASS\n", "\xff\x00",
	"    x_test.go:12: logged\n", strings.Repeat("long ", 14000) + "\n",
}

func TestChatterNeverChangesTheSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		clean, noisy := "pkg: m\n", "pkg: m\n"
		for i := range 3 {
			name, figures := fmt.Sprintf("BenchmarkA/n=%d-2   \t", i), fmt.Sprintf("%8d\t%10d ns/op\t%8d B/op\n", 1+random.IntN(1e6), random.IntN(1e6), random.IntN(3))
			clean += name + figures
			noisy += chatter[random.IntN(len(chatter))] + name + chatter[random.IntN(len(chatter))] + figures
		}
		want, _ := Parse([]byte(clean))
		got, err := Parse([]byte(noisy))
		if diff := cmp.Diff(want.Results, got.Results); err != nil || diff != "" || len(want.Results) != 3 {
			t.Fatalf("%v %s in %.600q", err, diff, noisy)
		}
	}
}

func TestFailedBenchmarkTakesNoLaterFigures(t *testing.T) {
	got, err := Parse([]byte("BenchmarkA-2   \t--- FAIL: BenchmarkA-2\n    1\t2 apples\npkg: n\nBenchmarkB 1 2 ns/op\n"))
	if err != nil || len(got.Results) != 1 || got.Results[0].Package != "n" || !cmp.Equal(got.Failed, []string{"A-2"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add([]byte("pkg: m\ncpu: c\nUnit x better=higher\nBenchmarkA-2 \t10\t5 ns/op\t1e308 MB/s\tNaN x\n--- FAIL: BenchmarkB\n"))
	f.Add([]byte("BenchmarkA \thello\n 1\t 1,5 ns/op\nBenchmarkA 1 2 ns/op 3\nUnit \n"))
	f.Add([]byte(`{"Action":"output","Package":"m","Output":"Benchmark \t1\t0 ns/op\n"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		output, err := ParseFile(data)
		if err != nil {
			t.Fatal(err)
		}
		for _, result := range output.Results {
			SplitProcs(result.Name)
			for _, v := range result.Values {
				if math.IsNaN(v.Value) || math.IsInf(v.Value, 0) || result.Iterations <= 0 || v.Unit == "ns/op" {
					t.Errorf("kept %+v", result)
				}
			}
		}
	})
}

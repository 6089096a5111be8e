package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// workload is a kind of work. In its code, N stands for a size and R for a seeded *rand.Rand.
type workload struct {
	name string
	// setup declares what kernel needs, and kernel is one unit of work.
	setup, kernel string
	// least and most bound N.
	least, most int
	// kernels is how many units make one operation.
	kernels int
}

const chaseSetup = `order := R.Perm(N); next := make([]int32, N); at := int32(0)
	for i, v := range order { next[v] = int32(order[(i+1)%N]) }`

var workloads = []workload{
	{"Mix", `x := R.Uint64()`, `for range N { x = (x ^ x>>29) * 0xbf58476d1ce4e5b9 }; Sink += int(x)`, 8, 24, 1},
	{"ParseFloat", `text := strconv.FormatFloat(R.Float64()*1000, 'f', N, 64)`, `v, _ := strconv.ParseFloat(text, 64); Sink += int(v)`, 3, 9, 1},
	{"MapLookup", `keys, m, i := words(R, N), map[string]int{}, 0; for i, k := range keys { m[k] = i }`, `Sink += m[keys[i]]; if i++; i == N { i = 0 }`, 500, 4000, 1},
	{"SHA256", `data := []byte(strings.Join(words(R, N), " "))`, `Sink += int(sha256.Sum256(data)[0])`, 50, 400, 1},
	{"Regexp", "re, text := regexp.MustCompile(`[a-z]+@[a-z]+\\.com`), strings.Join(words(R, N), \" \")+\" a@b.com\"", `if re.MatchString(text) { Sink++ }`, 10, 60, 1},
	{"Sort", `source, s := R.Perm(N), make([]int, N)`, `copy(s, source); sort.Ints(s); Sink += s[0]`, 500, 4000, 1},
	{"JSON", `data, _ := json.Marshal(map[string]any{"words": words(R, N), "ints": R.Perm(N)})`, `var v any; _ = json.Unmarshal(data, &v); Kept = v`, 5, 40, 1},
	{"BuildMap", `keys := words(R, N)`, `m := map[string][]byte{}; for _, k := range keys { m[k] = []byte(k + k) }; Kept = m`, 50, 400, 1},
	{"ChaseSmall", chaseSetup, `for range 200 { at = next[at] }; Sink += int(at)`, 16 << 10, 96 << 10, 1},
	{"ChaseLarge", chaseSetup, `for range 200 { at = next[at] }; Sink += int(at)`, 256 << 10, 768 << 10, 1},
	{"Deflate", `data := []byte(strings.Join(words(R, N), " ")); w, _ := flate.NewWriter(io.Discard, 6)`, `w.Reset(io.Discard); _, _ = w.Write(data); _ = w.Close()`, 200, 600, 20},
	{"BigExp", `m := new(big.Int).SetBytes([]byte(strings.Join(words(R, N), ""))[:N]); m.SetBit(m, 0, 1); x, e := big.NewInt(3), new(big.Int).Rsh(m, 1)`, `Sink += new(big.Int).Exp(x, e, m).BitLen()`, 96, 160, 100},
}

const suiteHeader = `package suite

import ("compress/flate"; "crypto/sha256"; "encoding/json"; "io"; "math/big"; "math/rand/v2"; "regexp"; "sort"; "strconv"; "strings")

var ( Sink int; Kept any; Pads []func(int) int )

func words(r *rand.Rand, n int) []string {
	list := make([]string, n)
	for i := range list { list[i] = strconv.FormatUint(r.Uint64()>>30, 36) }
	return list
}
`

// operation runs the kernel percent/100 times per operation on average, which makes a change of any size exact.
const operation = `
func New%[1]s() func(n int) {
	const N = %[2]d
	R := rand.New(rand.NewPCG(%[3]d, 0))
	%[4]s
	owed := 0
	return func(n int) {
		for owed += n * %[6]d; owed >= 100; owed -= 100 { %[5]s }
	}
}
`

const (
	withLoop = "func Benchmark%[1]s(b *testing.B) {\n\top := New%[1]s()\n\tfor b.Loop() { op(1) }\n}\n"
	withN    = "func Benchmark%[1]s(b *testing.B) {\n\top := New%[1]s()\n\tb.ResetTimer()\n\top(b.N)\n}\n"
	// The first workloads take nanoseconds. One operation at a time, the
	// mispredicted branch to the odd extra kernel would add to the known change.
	nanosecondWorkloads = 3
)

// randomSuite changes half the benchmarks by this percentage, up or down. Every function moves.
func randomSuite(r *rand.Rand, benchmarks, percent int) subject {
	var s subject
	var code [2][]string
	tests := "package suite\n\nimport \"testing\"\n\n"
	for i, rank := range r.Perm(benchmarks) {
		w := workloads[i%len(workloads)]
		name := fmt.Sprint(w.name, "_", i)
		t := truth{name: name, want: verdict.Same}
		change := 0
		if rank < benchmarks/2 && percent > 0 {
			change, t.want = percent, verdict.Worse
			if r.IntN(3) == 0 {
				change, t.want = -percent, verdict.Better
			}
		}
		t.change = float64(change) / 100
		size, seed := w.least+r.IntN(w.most-w.least), r.Uint32()
		for side, work := range []int{100, 100 + change} {
			code[side] = append(code[side], fmt.Sprintf(operation, name, size, seed, w.setup, w.kernel, work*w.kernels))
		}
		loop := withN
		if i%len(workloads) >= nanosecondWorkloads && r.IntN(3) > 0 {
			loop = withLoop
		}
		tests += fmt.Sprintf(loop, name)
		s.truths = append(s.truths, t)
	}
	for range 1 + r.IntN(5) {
		code[1] = append(code[1], padding(r))
	}
	r.Shuffle(len(code[1]), func(i, j int) { code[1][i], code[1][j] = code[1][j], code[1][i] })
	s.base = testbed.Files{"go.mod": goMod, "suite_test.go": tests, "suite.go": suiteHeader + strings.Join(code[0], "")}
	s.candidate = testbed.Files{"suite.go": suiteHeader + strings.Join(code[1], "")}
	return s
}

const goMod = "module example.com/calibration\n\ngo 1.24\n"

// padding is a function of random size that is linked in and never called.
func padding(r *rand.Rand) string {
	steps := strings.Repeat("x = x*31 ^ x>>7; ", 1+r.IntN(40))
	return "\nfunc init() { Pads = append(Pads, func(x int) int { " + steps + "return x }) }\n"
}

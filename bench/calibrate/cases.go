package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/internal/testbed"
	"github.com/patchbench/patchbench/internal/verdict"
)

// hardCase is a benchmark that a naive shared core, or a short run, gets wrong.
// Its body calls work(n) for n microseconds or so of arithmetic, and
// pick(a, b) for a on the base and b on the candidate.
type hardCase struct {
	truth
	body string
}

var unknown = math.NaN()

func worse(name string, change, slack float64) truth {
	return truth{name: name, want: verdict.Worse, change: change, slack: slack}
}

func same(name string, slack float64) truth {
	return truth{name: name, want: verdict.Same, slack: slack}
}

var allHardCases = []hardCase{
	{worse("Parallel", 0.10, 0), `b.RunParallel(func(pb *testing.PB) { for pb.Next() { work(pick(20, 22)) } })`},
	{worse("ParallelQuick", 0.50, 0.05), `steps := pick(6, 9)
	b.RunParallel(func(pb *testing.PB) {
		x := uint64(1)
		for pb.Next() {
			for range steps { x = (x ^ x>>29) * 0xbf58476d1ce4e5b9 + 1 }
		}
		sink.Add(x)
	})`},
	{truth{name: "MadeParallel", want: verdict.Better, change: unknown}, `for b.Loop() {
		if pick(0, 1) == 0 { work(4000) } else { together(2000) }
	}`},
	{worse("MadeSerial", unknown, 0), `for b.Loop() {
		if pick(0, 1) == 1 { work(4000) } else { together(2000) }
	}`},
	{worse("Sleeps", 0.20, 0.01), `for b.Loop() { time.Sleep(time.Duration(pick(10, 12)) * time.Millisecond) }`},
	{worse("MadeToSleep", 0.30, 0.05), `for b.Loop() {
		started := time.Now()
		work(15000)
		time.Sleep(time.Since(started) * time.Duration(pick(0, 3)) / 10)
	}`},
	{worse("WaitsOnPipe", 0.20, 0.01), `r, w, _ := os.Pipe()
	for b.Loop() {
		time.AfterFunc(time.Duration(pick(10, 12))*time.Millisecond, func() { _, _ = w.Write([]byte{0}) })
		_, _ = r.Read(make([]byte, 1))
	}`},
	{same("SetupSleeps", 0), `time.Sleep(time.Duration(pick(0, 100)) * time.Millisecond)
	for b.Loop() { work(10) }`},
	{worse("SetupParallel", 0.10, 0), `together(pick(50000, 10000))
	for b.Loop() { work(pick(10, 11)) }`},
	{worse("SetupSlow", 0.10, 0), `work(pick(300000, 200000))
	b.ResetTimer()
	for range b.N { work(pick(10, 11)) }`},
	{same("SetupTimed", 0.006), `work(pick(1000, 5000))
	for range b.N { work(10) }`},
	{worse("StopTimer", 0.10, 0.005), `for range b.N {
		b.StopTimer()
		work(pick(400, 100))
		b.StartTimer()
		work(pick(200, 220))
	}`},
	{same("StopTimerOnly", 0.005), `for range b.N {
		b.StopTimer()
		work(pick(100, 500))
		b.StartTimer()
		work(200)
	}`},
	{worse("RareByCount", 0.20, 0.03), `for i := range b.N {
		work(10)
		if i%30000 == 15000 { work(pick(0, 60000)) }
	}`},
	{worse("RareByClock", 0.20, 0.05), `last := time.Now()
	for b.Loop() {
		work(10)
		if time.Since(last) > 300*time.Millisecond {
			for until := time.Now().Add(time.Duration(pick(0, 60)) * time.Millisecond); time.Now().Before(until); {}
			last = time.Now()
		}
	}`},
	{worse("RareSleep", 0.20, 0.03), `started := time.Now()
	for i := range b.N {
		work(10)
		if i%30000 == 29999 {
			time.Sleep(time.Since(started) * time.Duration(pick(0, 2)) / 10)
			started = time.Now()
		}
	}`},
	{same("BufferGrowsOnce", 0), `for i := range b.N {
		if i == 0 { Kept = make([]byte, pick(1, 200_000)) }
		work(10)
	}`},
	{worse("CollectsLargeHeap", 0.20, 0.03), `live := make([]*[8]*int, 400_000)
	for i := range live { live[i] = new([8]*int) }
	for at := 0; b.Loop(); {
		for range pick(100, 120) {
			live[at%len(live)] = new([8]*int)
			at++
		}
	}`},
	{worse("CrowdsCache", 0.20, 0), `next := make([]uint32, 3<<20)
	for i := range next { next[i] = uint32(i*5+1) % uint32(len(next)) }
	at, step := uint32(0), uint32(0)
	for b.Loop() {
		for range pick(1000, 1200) {
			step += 2654435761
			at = next[(at+step)%uint32(len(next))]
		}
	}
	Kept = at`},
	{worse("SpinsOnClock", 0.10, 0.002), `for b.Loop() {
		for until := time.Now().Add(time.Duration(pick(1000, 1100)) * time.Microsecond); time.Now().Before(until); {}
	}`},
	{worse("OnlyOnManyCPUs", 0.065, 0), `steps := 200
	if runtime.GOMAXPROCS(0) > 1 && runtime.NumCPU() > 1 { steps = pick(200, 213) }
	for b.Loop() { work(steps) }`},
	{worse("SlowInSomeLayouts", 0.068, 0), `steps := pick(100, 130)
	if reflect.ValueOf(work).Pointer()*0x9e3779b97f4a7c15>>62 != 0 { steps = 100 }
	for b.Loop() { work(steps) }`},
	{worse("AfterSibling/read", 0.20, 0), `stored := 1
	b.Run("fill", func(b *testing.B) { work(20_000); stored = pick(50, 60); for b.Loop() { work(10) } })
	b.Run("read", func(b *testing.B) { for b.Loop() { work(stored) } })`},
	{worse("SecondLong", 0.10, 0), `for b.Loop() { work(pick(1_000_000, 1_100_000)) }`},
	{worse("Fivefold", 4, 0), `for b.Loop() { work(pick(10, 50)) }`},
	{truth{name: "CustomRate", unit: "items/s", want: verdict.Worse, change: -0.20}, `fmt.Println("Unit items/s better=higher")
	for b.Loop() { work(pick(20, 25)) }
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "items/s")`},
}

const caseLibrary = `package cases

import ("sync"; "sync/atomic")

var ( Kept any; sink atomic.Uint64 )

//go:noinline
func pick(onBase, onCandidate int) int { return [2]int{onBase, onCandidate}[%d] }

//go:noinline
func work(n int) {
	x := uint64(n)
	for range n * 600 { x = (x ^ x>>29) * 0xbf58476d1ce4e5b9 + 1 }
	if x == 0 { sink.Add(1) }
}

func together(n int) {
	var group sync.WaitGroup
	for range 2 {
		group.Add(1)
		go func() { work(n); group.Done() }()
	}
	group.Wait()
}
`

func hardCases(pattern string) subject {
	s := subject{base: testbed.Files{"go.mod": goMod, "cases.go": fmt.Sprintf(caseLibrary, 0)}, candidate: testbed.Files{"cases.go": fmt.Sprintf(caseLibrary, 1)}}
	for _, c := range allHardCases {
		if matched, _ := regexp.MatchString(cmp.Or(pattern, "."), c.name); !matched {
			continue
		}
		imports := ""
		for _, name := range []string{"fmt", "os", "reflect", "runtime", "testing", "time"} {
			if name == "testing" || regexp.MustCompile(`\b`+name+`\.`).MatchString(c.body) {
				imports += fmt.Sprintf("import %q\n", name)
			}
		}
		name, _, _ := strings.Cut(c.name, "/")
		s.base[name+"_test.go"] = fmt.Sprintf("package cases\n%s\nfunc Benchmark%s(b *testing.B) {\n\t%s\n}\n", imports, name, c.body)
		s.truths = append(s.truths, c.truth)
	}
	return s
}

package schedcore_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchbench/patchbench/schedcore"
)

type hadoopCase struct {
	ID, Kind      string
	Needs         []string
	Input, Expect json.RawMessage
}

var caseKinds = map[string]func(*testing.T, hadoopCase){
	"compute_shares":  runComputeShares,
	"drf_compare":     runDRFCompare,
	"drf_ratios":      runDRFRatios,
	"fair_order_grid": runFairOrderGrid,
	"policy_allowed":  runPolicyAllowed,
	"scenario":        runScenario,
}

// TestHadoopCases runs the file named by SCHEDCORE_CASES, or else the one in testdata.
func TestHadoopCases(t *testing.T) {
	runCases(t, cmp.Or(os.Getenv("SCHEDCORE_CASES"), "testdata/hadoop-scheduler-cases.json"))
}

// TestOwnCases covers the steps of a scenario that Hadoop's cases leave out.
func TestOwnCases(t *testing.T) { runCases(t, "testdata/own-cases.json") }

func runCases(t *testing.T, path string) {
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) && !filepath.IsAbs(path) {
		// go test runs in the package's folder, but is usually typed one above it.
		data, err = os.ReadFile(filepath.Join("..", path))
	}
	if err != nil {
		t.Fatal(err)
	}
	cases := decode[struct{ Cases []hadoopCase }](t, data).Cases
	if len(cases) == 0 {
		t.Fatalf("%s holds no cases", path)
	}
	for _, c := range cases {
		t.Run(c.ID, func(t *testing.T) {
			if slices.Contains(c.Needs, "demand_all_rows") {
				t.Skip("demand counts only the rows for any node, as it does after Hadoop 2.7")
			}
			run, known := caseKinds[c.Kind]
			if !known {
				t.Fatalf("unknown kind %q", c.Kind)
			}
			run(t, c)
		})
	}
}

func decode[T any](tb testing.TB, data []byte) (value T) {
	tb.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		tb.Fatal(err)
	}
	return value
}

func runComputeShares(t *testing.T, c hadoopCase) {
	in := decode[struct {
		Total int64
		Items []schedcore.Claim
	}](t, c.Input)
	equal(t, "shares", schedcore.Divide(in.Total, in.Items), decode[struct{ Shares []int64 }](t, c.Expect).Shares)
}

func runDRFCompare(t *testing.T, c hadoopCase) {
	in := decode[struct {
		Cluster schedcore.Resource
		A, B    schedcore.Member
	}](t, c.Input)
	sign := decode[struct{ Sign int }](t, c.Expect).Sign
	equal(t, "a first", schedcore.DRF.Before(in.A, in.B, in.Cluster), sign < 0)
	equal(t, "b first", schedcore.DRF.Before(in.B, in.A, in.Cluster), sign > 0)
}

func runDRFRatios(t *testing.T, c hadoopCase) {
	in := decode[struct{ Usage, Of schedcore.Resource }](t, c.Input)
	expect := decode[struct {
		Ratios   []float64
		Dominant string
	}](t, c.Expect)
	for d, ratio := range expect.Ratios {
		if got := in.Usage.Ratio(in.Of, d); !(math.Abs(got-ratio) <= 1e-5) {
			t.Errorf("ratio %d: got %v, want %v", d, got, ratio)
		}
	}
	if expect.Dominant != "" {
		equal(t, "dominant", []string{"memory", "vcores"}[in.Usage.Dominant(in.Of)], expect.Dominant)
	}
}

func runFairOrderGrid(t *testing.T, c hadoopCase) {
	in := decode[struct {
		Min           schedcore.Resource
		Demand, Usage []schedcore.Resource
		Weight        []float64
		Start         []int64
		Name          []string
	}](t, c.Input)
	var members []schedcore.Member
	for _, demand := range in.Demand {
		for _, usage := range in.Usage {
			for _, weight := range in.Weight {
				// Each pair of start and name is one step of seniority.
				for seniority := range uint64(len(in.Start) * len(in.Name)) {
					members = append(members, schedcore.Member{Seniority: seniority, Weight: weight, Min: in.Min, Demand: demand, Usage: usage})
				}
			}
		}
	}
	equal(t, "transitive", isTransitive(schedcore.Fair, members, nil), decode[struct{ Transitive bool }](t, c.Expect).Transitive)
}

// isTransitive checks "is not after" over every triple, which covers ties too.
func isTransitive(policy schedcore.Policy, members []schedcore.Member, cluster schedcore.Resource) bool {
	notAfter := make([][]bool, len(members))
	for i, a := range members {
		for _, b := range members {
			notAfter[i] = append(notAfter[i], !policy.Before(b, a, cluster))
		}
	}
	for a := range members {
		for b := range members {
			for c := range members {
				if notAfter[a][b] && notAfter[b][c] && !notAfter[a][c] || !notAfter[a][b] && !notAfter[b][a] {
					return false
				}
			}
		}
	}
	return true
}

func runPolicyAllowed(t *testing.T, c hadoopCase) {
	policy, err := schedcore.ParsePolicy(decode[struct{ Policy string }](t, c.Input).Policy)
	if err != nil {
		t.Fatal(err)
	}
	queues := map[string]string{"root": "root", "intermediate": "root.a", "leaf": "root.a.b"}
	for place, allowed := range decode[map[string]bool](t, c.Expect) {
		configs := map[string]schedcore.QueueConfig{"root.a.b": {}}
		configs[queues[place]] = schedcore.QueueConfig{Policy: policy}
		equal(t, place, newCluster(t).SetAllocations(schedcore.Allocations{Queues: configs}) == nil, allowed)
	}
}

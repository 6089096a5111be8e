package schedcore_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchbench/patchbench/schedcore"
)

// The types below follow the "schema" member of the file of cases.

type scenarioQueue struct {
	Weight   *float64
	Min, Max schedcore.Resource
	Policy   string
}

type scenarioConfig struct {
	AssignMultiple     *bool          `json:"assign_multiple"`
	MaxAssign          *int           `json:"max_assign"`
	DynamicMaxAssign   *bool          `json:"dynamic_max_assign"`
	UserMaxApps        map[string]int `json:"user_max_apps"`
	MinShareTimeout    *float64       `json:"min_share_timeout_s"`
	FairShareTimeout   *float64       `json:"fair_share_timeout_s"`
	FairShareThreshold *float64       `json:"fair_share_threshold"`
}

type scenarioStep struct {
	scenarioConfig
	Op, Node, Rack, App, Queue, User string
	Capacity                         schedcore.Resource
	Nodes                            []string
	Times                            int
	Queues                           map[string]scenarioQueue
	Config                           scenarioConfig
	Asks                             []struct {
		schedcore.Request
		Relax *bool
	}
}

type scenario struct {
	*cluster
	t *testing.T
}

func runScenario(t *testing.T, c hadoopCase) {
	in := decode[struct {
		Queues map[string]scenarioQueue
		Config scenarioConfig
		Steps  []json.RawMessage
	}](t, c.Input)
	s := scenario{t: t, cluster: newCluster(t, func(c *schedcore.Config) {
		c.Minimum, c.Maximum, c.DynamicMaxAssign = schedcore.Resource{0, 1}, schedcore.Resource{10240, 4}, false
		c.Reservation = schedcore.ReservationConfig{} // the cases reserve for containers of any size
	})}
	s.allocations.Defaults.MaxAMShare = new(-1.0)
	s.set(in.Config)
	s.loadQueues(in.Queues)
	for i, raw := range in.Steps {
		s.run(fmt.Sprint("step ", i+1), raw)
	}
}

func (s scenario) run(at string, raw json.RawMessage) {
	switch step := decode[scenarioStep](s.t, raw); step.Op {
	case "add_node":
		_, err := s.AddNode(schedcore.NodeSpec{Name: step.Node, Rack: step.Rack, Capacity: step.Capacity})
		s.check(err)
	case "remove_node":
		s.Node(step.Node).Remove()
	case "submit":
		s.submitSpec(schedcore.AppSpec{Name: step.App, Queue: step.Queue, User: step.User}, step.requests()...)
	case "ask":
		s.ask(s.App(step.App), step.requests()...)
	case "update":
		s.Update()
	case "heartbeat":
		for _, node := range slices.Repeat(step.Nodes, max(step.Times, 1)) {
			s.heartbeat(s.Node(node))
		}
	case "release_oldest":
		s.App(step.App).Release(s.App(step.App).Containers()[0].ID)
	case "blacklist":
		s.App(step.App).SetBlacklist(step.Nodes...)
	case "reload":
		s.set(step.Config)
		s.loadQueues(step.Queues)
	case "set":
		s.set(step.scenarioConfig)
		s.set(step.Config)
	case "tick":
		s.tick(raw)
	case "expect":
		s.expect(at, raw)
	default:
		s.t.Fatalf("%s: unknown op %q", at, step.Op)
	}
}

func (step scenarioStep) requests() (requests []schedcore.Request) {
	for _, ask := range step.Asks {
		ask.Strict = ask.Relax != nil && !*ask.Relax
		requests = append(requests, ask.Request)
	}
	return requests
}

func (s scenario) loadQueues(queues map[string]scenarioQueue) {
	configs := map[string]schedcore.QueueConfig{}
	for name, q := range queues {
		config := schedcore.QueueConfig{Weight: q.Weight, Min: q.Min, Max: q.Max}
		if q.Policy != "" {
			var err error
			config.Policy, err = schedcore.ParsePolicy(q.Policy)
			s.check(err)
		}
		configs[name] = config
	}
	s.setQueues(configs)
}

func (s scenario) set(c scenarioConfig) {
	setIfGiven(&s.config.AssignMultiple, c.AssignMultiple)
	setIfGiven(&s.config.MaxAssign, c.MaxAssign)
	setIfGiven(&s.config.DynamicMaxAssign, c.DynamicMaxAssign)
	s.reconfigure()
	if c.UserMaxApps != nil {
		s.allocations.UserMaxApps = c.UserMaxApps
	}
	if c.MinShareTimeout != nil {
		s.allocations.Defaults.MinShareTimeout = new(seconds(*c.MinShareTimeout))
	}
	if c.FairShareTimeout != nil {
		s.allocations.Defaults.FairShareTimeout = new(seconds(*c.FairShareTimeout))
	}
	if c.FairShareThreshold != nil {
		s.allocations.Defaults.FairShareThreshold = c.FairShareThreshold
	}
	s.reload()
}

func setIfGiven[T any](setting, given *T) {
	if given != nil {
		*setting = *given
	}
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// tick takes the step's number, which the schema gives no name: in seconds, or
// in milliseconds if its name ends in "ms".
func (s scenario) tick(raw json.RawMessage) {
	for name, value := range decode[map[string]any](s.t, raw) {
		if amount, isNumber := value.(float64); isNumber {
			if strings.HasSuffix(name, "ms") {
				amount /= 1000
			}
			s.now += seconds(amount)
			return
		}
	}
	s.t.Fatalf("no amount of time in %s", raw)
}

func (s scenario) expect(at string, raw json.RawMessage) {
	const memory = schedcore.Memory
	figures := map[string]func(name string) int64{
		"fair_mb":       func(q string) int64 { return s.queue(q).FairShare[memory] },
		"steady_mb":     func(q string) int64 { return s.queue(q).SteadyShare[memory] },
		"demand_mb":     func(q string) int64 { return s.queue(q).Demand[memory] },
		"usage_mb":      func(q string) int64 { return s.queue(q).Usage[memory] },
		"usage_vcores":  func(q string) int64 { return s.queue(q).Usage[schedcore.VCores] },
		"to_preempt_mb": func(q string) int64 { return s.queue(q).PreemptionClaim },
		"live":          func(a string) int64 { return int64(len(s.App(a).Containers())) },
		"reserved_mb":   func(a string) int64 { return s.App(a).Reserved()[memory] },
	}
	for field, value := range decode[map[string]json.RawMessage](s.t, raw) {
		what := at + ": " + field
		switch figure := figures[field]; {
		case figure != nil:
			for name, expected := range decode[map[string]int64](s.t, value) {
				equal(s.t, what+" of "+name, figure(name), expected)
			}
		case field == "live_priorities":
			for name, expected := range decode[map[string][]int](s.t, value) {
				var got []int
				for _, c := range s.App(name).Containers() {
					got = append(got, c.Priority)
				}
				equal(s.t, what+" of "+name, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(expected)))
			}
		case field == "cluster_mb":
			equal(s.t, what, s.Capacity()[memory], decode[int64](s.t, value))
		case field == "available":
			equal(s.t, what, s.Free(), decode[schedcore.Resource](s.t, value))
		case field != "op" && field != "note":
			s.t.Errorf("%s: unknown field", what)
		}
	}
}

package schedcore_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/patchbench/patchbench/schedcore"
)

// The benchmarks use only the public API and hold their cluster in a steady
// state, so that any two versions of the package can be compared by them.

const slotsPerNode = 8

// atSizes runs the benchmark once for each size, named like "apps=100".
func atSizes(b *testing.B, key string, sizes []int, run func(b *testing.B, size int)) {
	for _, size := range sizes {
		b.Run(fmt.Sprintf("%s=%d", key, size), func(b *testing.B) {
			b.ReportAllocs()
			run(b, size)
		})
	}
}

// A load is a cluster with applications spread evenly over two levels of queues.
type load struct {
	*cluster
	nodes       []*schedcore.Node
	apps        []*schedcore.App
	responseIDs []int
	running     [][]schedcore.Exit // by node, oldest first
}

func newLoad(b *testing.B, nodes, apps, leaves int) *load {
	l := &load{cluster: newClusterOn(b, schedcore.SystemClock(), fillNodes)}
	parents := int(math.Sqrt(float64(leaves)))
	names := make([]string, leaves)
	l.allocations.Queues = map[string]schedcore.QueueConfig{}
	for i := range names {
		names[i] = fmt.Sprintf("root.org%d.team%d", i%parents, i)
		l.allocations.Queues[names[i]] = schedcore.QueueConfig{Weight: new(float64(2 + i%3))}
	}
	l.reload()
	for i := range nodes {
		l.nodes = append(l.nodes, l.addNode(fmt.Sprint("node", i), fmt.Sprint("rack", i/40), slotsPerNode))
	}
	for i := range apps {
		l.apps = append(l.apps, l.submit(fmt.Sprint("app", i), names[i%leaves]))
	}
	l.responseIDs, l.running = make([]int, apps), make([][]schedcore.Exit, nodes)
	return l
}

// fill occupies every slot, without the cost of scheduling each.
func (l *load) fill() {
	for i := range len(l.nodes) * slotsPerNode {
		node := i % len(l.nodes)
		c := l.recover(l.apps[(i+i/len(l.nodes)*37)%len(l.apps)], l.nodes[node])
		l.running[node] = append(l.running[node], schedcore.Exit{Container: c.ID})
	}
}

// turnOver ends up to count of a node's oldest containers in one heartbeat, and
// returns how many the node was given.
func (l *load) turnOver(node, count int) int {
	running := l.running[node]
	count = min(count, len(running))
	assigned := l.heartbeat(l.nodes[node], running[:count]...).Assigned
	running = running[:copy(running, running[count:])]
	for _, c := range assigned {
		running = append(running, schedcore.Exit{Container: c.ID})
	}
	l.running[node] = running
	return len(assigned)
}

func (l *load) pullNext(app int) schedcore.AppReply {
	reply := l.pull(l.apps[app], l.responseIDs[app])
	l.responseIDs[app] = reply.ResponseID
	return reply
}

// reportDurations reports the mean of those operations that the scheduler times.
func (l *load) reportDurations(b *testing.B, ops ...schedcore.Op) {
	durations := l.Durations()
	for _, op := range ops {
		if timing := durations[op]; timing.Count > 0 {
			b.ReportMetric(float64(timing.Total)/float64(timing.Count), "ns/"+string(op))
		}
	}
}

// BenchmarkAllocate runs a full cluster with as many applications as nodes and
// a leaf queue for every 20. In one operation a node reports four containers
// finished and is filled again, and an application pulls and renews its ask.
// An update pass runs twice in each sweep of the nodes.
func BenchmarkAllocate(b *testing.B) {
	atSizes(b, "nodes", []int{100, 1000, 10000}, func(b *testing.B, nodes int) {
		l := runCluster(b, nodes, []schedcore.Resource{slots(1)})
		l.reportDurations(b, "heartbeat", "assign", "complete")
	})
}

// BenchmarkMixedSizes is BenchmarkAllocate with containers of 1, 2 and 4 GB, so
// that applications decline offers and reserve nodes.
func BenchmarkMixedSizes(b *testing.B) {
	atSizes(b, "nodes", []int{100, 10000}, func(b *testing.B, nodes int) {
		runCluster(b, nodes, []schedcore.Resource{slots(1), slots(2), slots(4)})
	})
}

func runCluster(b *testing.B, nodes int, sizes []schedcore.Resource) *load {
	l := newLoad(b, nodes, nodes, nodes/20)
	renew := func(app int) {
		l.ask(l.apps[app], schedcore.Request{Size: sizes[app%len(sizes)], Count: 4 * slotsPerNode})
	}
	l.fill()
	for app := range l.apps {
		renew(app)
	}
	l.Update()
	l.ResetDurations()
	containers := 0
	for i := 0; b.Loop(); i++ {
		containers += l.turnOver(i%nodes, slotsPerNode/2)
		l.pullNext(i % nodes)
		renew(i % nodes)
		if (i+1)%(nodes/2) == 0 {
			l.Update()
		}
	}
	if b.N > nodes && containers < b.N {
		b.Fatalf("the cluster stalled: %d containers in %d heartbeats", containers, b.N)
	}
	b.ReportMetric(float64(containers)/b.Elapsed().Seconds(), "containers/s")
	return l
}

// BenchmarkAssign replaces one container while all the applications wait in one
// queue. It shows how the cost of an assignment grows with their number.
func BenchmarkAssign(b *testing.B) {
	atSizes(b, "apps", []int{100, 1000, 10000, 100000}, func(b *testing.B, apps int) {
		const nodes = 8
		l := newLoad(b, nodes, apps, 1)
		for _, app := range l.apps {
			l.ask(app, schedcore.Request{Size: slots(1), Count: math.MaxInt32})
		}
		l.Update()
		for node := range nodes {
			l.turnOver(node, 0)
		}
		for i := 0; b.Loop(); i++ {
			if l.turnOver(i%nodes, 1) != 1 {
				b.Fatal("the freed slot was not assigned")
			}
			l.pullNext(i % (nodes * slotsPerNode)) // only the oldest applications hold containers
		}
	})
}

// BenchmarkUpdate runs the update pass over applications that ask at 16 priorities.
func BenchmarkUpdate(b *testing.B) {
	atSizes(b, "apps", []int{100, 1000, 10000}, func(b *testing.B, apps int) {
		l := newLoad(b, apps/10, apps, apps/20)
		requests := make([]schedcore.Request, 16)
		for i := range requests {
			requests[i] = schedcore.Request{Priority: i, Size: slots(1 + i%4), Count: 1 + i}
		}
		for _, app := range l.apps {
			l.ask(app, requests...)
		}
		l.ResetDurations()
		for b.Loop() {
			l.Update()
		}
		l.reportDurations(b, "update")
	})
}

// BenchmarkPull has every application pull once. Each has finished containers
// on 32 nodes in the past, and one in a hundred has a new completion.
func BenchmarkPull(b *testing.B) {
	atSizes(b, "apps", []int{100, 1000, 10000}, func(b *testing.B, apps int) {
		const nodes = 32
		l := newLoad(b, nodes, apps, apps/20)
		complete := func(app, node int) {
			l.heartbeat(l.nodes[node], schedcore.Exit{Container: l.recover(l.apps[app], l.nodes[node]).ID})
		}
		for app := range apps {
			for node := range nodes {
				complete(app, node)
			}
			l.pullNext(app)
			l.pullNext(app)
		}
		for i := 0; b.Loop(); i++ {
			for app := i % 100; app < apps; app += 100 {
				complete(app, i%nodes)
			}
			delivered := 0
			for app := range apps {
				delivered += len(l.pullNext(app).Finished)
			}
			if delivered != apps/100 {
				b.Fatalf("%d completions delivered, want %d", delivered, apps/100)
			}
		}
	})
}

// BenchmarkPreempt runs an update pass and a round that picks eight victims for
// a starved queue. The victims are then put back.
func BenchmarkPreempt(b *testing.B) {
	atSizes(b, "apps", []int{100, 10000}, func(b *testing.B, apps int) {
		const victims = 8
		l := newLoad(b, apps/2, apps, apps/20)
		l.fill()
		l.config.Preemption = schedcore.PreemptionConfig{Enabled: true, KillAfter: time.Hour}
		l.reconfigure()
		l.allocations.Queues["root.starved"] = schedcore.QueueConfig{Min: slots(victims), MinShareTimeout: new(time.Duration(0))}
		l.reload()
		l.ask(l.submit("starved", "root.starved"), schedcore.Request{Size: slots(1), Count: victims})
		round := func() (warned int) {
			l.Update()
			for app := range apps {
				for _, c := range l.pullNext(app).Preempting {
					l.heartbeat(c.Node) // collects acknowledgements; the node is still full
					c.App.Release(c.ID)
					l.recover(c.App, c.Node)
					warned++
				}
			}
			return warned
		}
		round()
		l.ResetDurations()
		for b.Loop() {
			if warned := round(); warned != victims {
				b.Fatalf("%d containers warned, want %d", warned, victims)
			}
		}
		l.reportDurations(b, "preempt")
	})
}

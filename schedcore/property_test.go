package schedcore_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/patchbench/patchbench/schedcore"
)

// A world drives a scheduler at random, and keeps its own account of what every
// node and application has been told.
type world struct {
	*cluster
	*rand.Rand
	nodes      []*schedcore.Node
	apps       []*schedcore.App
	responseID map[*schedcore.App]int
	names      int
	fates      []*fate // by container id - 1
	decisions  []string
}

type fate struct {
	*schedcore.Container
	delivered, acknowledged int
	attemptEnded            bool // it may go undelivered or, if kept, be delivered again
}

var worldLeaves = []string{"root.a.x", "root.a.y", "root.b", "root.c.d.z", "root.default"}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), responseID: map[*schedcore.App]int{}}
	w.cluster = newCluster(t, func(c *schedcore.Config) {
		c.Dimensions = schedcore.NewDimensions([]string{"gpu"}[:seed%2]...)
		c.AssignMultiple, c.DynamicMaxAssign, c.SizeBasedWeight = w.chance(2), w.chance(2), w.chance(4)
		c.NodeDelay, c.RackDelay = w.Float64()-0.5, w.Float64()
		c.Reservation.OnlyStarved, c.Reservation.MaxNodeFraction = w.chance(2), 0.3
		c.Preemption = schedcore.PreemptionConfig{Enabled: true, Interval: time.Second, Utilization: 0.3, KillAfter: time.Second}
	})
	w.reshuffleQueues()
	return w
}

func (w *world) chance(oneIn int) bool { return w.IntN(oneIn) == 0 }

func (w *world) name(prefix string) string {
	w.names++
	return fmt.Sprint(prefix, w.names)
}

func (w *world) size(most int) schedcore.Resource {
	return schedcore.Resource{1024 * (1 + w.Int64N(int64(most))), 1 + w.Int64N(int64(most)), w.Int64N(int64(most))}[:len(w.config.Dimensions)]
}

func (w *world) reshuffleQueues() {
	queues := map[string]schedcore.QueueConfig{}
	for i, name := range append([]string{"root", "root.a"}, worldLeaves...) {
		config := schedcore.QueueConfig{Weight: new(float64(w.IntN(4))), Policy: schedcore.Policy(w.IntN(3))}
		if i >= 2 {
			config.Policy++
			config.MaxRunningApps = new(1 + w.IntN(5))
		}
		if w.chance(3) {
			config.Min = w.size(8)
		}
		if i > 0 && w.chance(4) {
			config.Max = w.size(24)
		}
		queues[name] = config
	}
	w.allocations.Defaults = schedcore.QueueConfig{MinShareTimeout: new(time.Second), FairShareTimeout: new(2 * time.Second)}
	w.setQueues(queues)
}

func (w *world) step() {
	if len(w.nodes) < 5 {
		n, err := w.AddNode(schedcore.NodeSpec{Name: w.name("node"), Rack: fmt.Sprint("rack", w.IntN(2)), Capacity: w.size(12)})
		w.check(err)
		w.nodes = append(w.nodes, n)
	}
	if len(w.apps) < 12 {
		w.apps = append(w.apps, w.submitSpec(schedcore.AppSpec{
			Name: w.name("app"), Queue: worldLeaves[w.IntN(len(worldLeaves))],
			Priority: w.IntN(3) - 1, Unmanaged: w.chance(2), KeepContainers: w.chance(2),
		}))
	}
	n, a := w.nodes[w.IntN(len(w.nodes))], w.apps[w.IntN(len(w.apps))]
	switch roll := w.IntN(200); {
	case roll < 90:
		w.report(n, slices.DeleteFunc(n.Containers(), func(*schedcore.Container) bool { return !w.chance(6) }))
	case roll < 125:
		w.askAtRandom(a, n)
	case roll < 165:
		w.listen(a)
	case roll < 185:
		w.now += time.Second
		w.Update()
	case roll < 191:
		if live := a.Containers(); len(live) > 0 {
			a.Release(live[w.IntN(len(live))].ID)
		}
	case roll < 193:
		a.SetBlacklist(n.Name())
	case roll < 195:
		w.endAttempt(a)
		w.check(a.Restart())
	case roll < 198:
		w.endAttempt(a)
		a.Finish()
		w.apps = slices.DeleteFunc(w.apps, func(other *schedcore.App) bool { return other == a })
	case roll < 199:
		n.Remove()
		w.nodes = slices.DeleteFunc(w.nodes, func(other *schedcore.Node) bool { return other == n })
	default:
		w.reshuffleQueues()
	}
}

func (w *world) askAtRandom(a *schedcore.App, n *schedcore.Node) {
	for _, at := range []string{schedcore.AnyNode, fmt.Sprint("rack", w.IntN(2)), n.Name()}[:1+w.IntN(3)] {
		w.ask(a, schedcore.Request{Priority: w.IntN(2), At: at, Size: w.size(3), Count: w.IntN(6), Strict: w.chance(8)})
	}
}

func (w *world) endAttempt(a *schedcore.App) {
	w.responseID[a] = 0
	for _, f := range w.fates {
		f.attemptEnded = f.attemptEnded || f.App == a
	}
}

func (w *world) report(n *schedcore.Node, ended []*schedcore.Container) {
	var exits []schedcore.Exit
	for _, c := range ended {
		exits = append(exits, schedcore.Exit{Container: c.ID})
	}
	reply := w.heartbeat(n, exits...)
	for _, c := range reply.Assigned {
		w.fates = append(w.fates, &fate{Container: c})
		w.decisions = append(w.decisions, fmt.Sprint(c.ID, c.App.Name(), n.Name(), c.Size, c.Locality))
	}
	for _, id := range reply.Forget {
		f := w.fates[id-1]
		if f.acknowledged++; f.Node != n || f.delivered == 0 && !f.attemptEnded {
			w.tb.Fatalf("%s may forget container %d, which is undelivered or not its own", n.Name(), id)
		}
	}
}

func (w *world) listen(a *schedcore.App) {
	reply := w.pull(a, w.responseID[a])
	if w.chance(4) {
		finished := slices.Clone(reply.Finished)
		if reply = w.pull(a, w.responseID[a]); !slices.Equal(reply.Finished, finished) {
			w.tb.Fatal("a repeated pull got other completions")
		}
	}
	w.responseID[a] = reply.ResponseID
	for _, done := range reply.Finished {
		w.fates[done.Container.ID-1].delivered++
		w.decisions = append(w.decisions, fmt.Sprint(done.Container.ID, done.Cause))
	}
}

func (w *world) checkUsage() {
	for d := range w.config.Dimensions {
		byQueue := map[string]int64{}
		for _, a := range w.apps {
			equal(w.tb, "an application's usage", a.Usage()[d], total(a.Containers(), d))
			for i, name := 0, a.Queue()+"."; i < len(name); i++ {
				if name[i] == '.' {
					byQueue[name[:i]] += a.Usage()[d]
				}
			}
		}
		for _, q := range w.Queues() {
			equal(w.tb, "a queue's usage", q.Usage[d], byQueue[q.Name])
		}
		var used, free int64
		for _, n := range w.nodes {
			if n.Free()[d] < 0 {
				w.tb.Errorf("%s is over capacity", n.Name())
			}
			used, free = used+total(n.Containers(), d), free+n.Free()[d]
		}
		equal(w.tb, "usage on nodes", used, byQueue["root"])
		equal(w.tb, "free space", free, w.Free()[d])
		equal(w.tb, "capacity", used+free, w.Capacity()[d])
	}
}

func total(containers []*schedcore.Container, d int) (sum int64) {
	for _, c := range containers {
		sum += c.Size[d]
	}
	return sum
}

// drain ends every container and lets the news travel to its application and back.
func (w *world) drain() {
	for _, a := range w.apps {
		for priority := range 2 {
			w.ask(a, schedcore.Request{Priority: priority})
		}
	}
	for range 3 {
		for _, n := range w.nodes {
			w.report(n, n.Containers())
		}
		for _, a := range w.apps {
			w.listen(a)
		}
	}
	for _, n := range w.nodes {
		w.report(n, nil)
	}
}

func TestRandomRunsKeepTheInvariants(t *testing.T) {
	containers, digest := 0, fnv.New64a()
	for seed := range uint64(24) {
		w := newWorld(t, seed)
		for step := range 1000 {
			w.step()
			if w.checkUsage(); t.Failed() {
				t.Fatalf("seed %d, step %d", seed, step)
			}
		}
		w.drain()
		for _, f := range w.fates {
			if f.delivered != 1 && !f.attemptEnded || f.acknowledged != 1 && slices.Contains(w.nodes, f.Node) {
				t.Fatalf("seed %d: container %d delivered %d times, acknowledged %d", seed, f.ID, f.delivered, f.acknowledged)
			}
		}
		for _, a := range w.apps {
			equal(t, "reserved with nothing asked", a.Reserved()[schedcore.Memory], 0)
		}
		containers += len(w.fates)
		_, _ = fmt.Fprint(digest, w.decisions)
	}
	if containers < 1000 {
		t.Errorf("only %d containers were assigned, too few to show anything", containers)
	}
	// A change that is meant only to be faster leaves this line as it is.
	t.Logf("%d containers, decisions %x", containers, digest.Sum64())
}

func TestSameCallsGiveSameDecisions(t *testing.T) {
	for seed := range uint64(6) {
		first, second := newWorld(t, seed), newWorld(t, seed)
		for range 2000 {
			first.step()
			second.step()
		}
		if !slices.Equal(first.decisions, second.decisions) {
			t.Errorf("seed %d: two runs differ", seed)
		}
	}
}

func TestOrderingsAreTransitive(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	small := func() schedcore.Resource { return schedcore.Resource{r.Int64N(4), r.Int64N(4), r.Int64N(2)} }
	for _, policy := range []schedcore.Policy{schedcore.Fair, schedcore.DRF, schedcore.FIFO} {
		for range 10 {
			members := make([]schedcore.Member, 50)
			for i := range members {
				members[i] = schedcore.Member{
					Seniority: r.Uint64N(3), Priority: r.IntN(3) - 1, Weight: float64(r.IntN(3)),
					Min: small(), Demand: small(), Usage: small(),
				}
			}
			if cluster := small(); !isTransitive(policy, members, cluster) {
				t.Errorf("%v is not transitive in a cluster of %v", policy, cluster)
			}
		}
	}
}

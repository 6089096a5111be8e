package schedcore

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// AppSpec describes an application to [Scheduler.Submit].
type AppSpec struct {
	Name string
	// Queue is a leaf, with or without "root.", and is created if missing.
	// Plain "default" stands for a queue named after the user.
	Queue string
	User  string
	// Priority orders a FIFO queue, highest first.
	Priority int
	// Unmanaged says that the application's master runs outside the cluster.
	// Otherwise the first container of each attempt is its master.
	Unmanaged bool
	// KeepContainers lets containers outlive [App.Restart].
	KeepContainers bool
}

// An App is a submitted application.
type App struct {
	standing
	amounts [4 * 2]int64 // backs used, demand, share and smallestAsk
	used    Resource
	s       *Scheduler
	queue   *queue

	running, gone bool
	needsMaster   bool
	waiting       bool // running, and wants a container

	asks      []ask // by priority
	blacklist map[string]bool
	live      containerSet
	reserved  reservations

	allocated, warned outbox[*Container]
	finished          finishedLog
	lastReply         AppReply

	smallestAsk Resource
	spec        AppSpec
}

// Submit adds an application. If its user or a queue above it is at the limit
// on running applications, it is held until there is room.
func (s *Scheduler) Submit(spec AppSpec) (*App, error) {
	if spec.Name == "" {
		return nil, errors.New("an application needs a name")
	}
	if s.apps[spec.Name] != nil {
		return nil, fmt.Errorf("application %q: the name is in use", spec.Name)
	}
	q, err := s.place(spec.Queue, spec.User)
	if err != nil {
		return nil, fmt.Errorf("application %q: %w", spec.Name, err)
	}
	s.submissions++
	a := &App{s: s, queue: q, spec: spec, needsMaster: !spec.Unmanaged}
	a.standing = standing{seniority: s.submissions, priority: spec.Priority, weight: 1, min: s.none, max: s.unbounded}
	a.member = a
	s.carve(a.amounts[:], &a.used, &a.demand, &a.share, &a.smallestAsk)
	a.smallestAsk.fill(Unbounded)
	a.reserved.total = s.zero()
	s.apps[spec.Name] = a
	q.apps = append(q.apps, a)
	if !a.tryToRun() {
		s.held = append(s.held, a)
	}
	return a, nil
}

func (a *App) tryToRun() bool {
	limit, listed := a.s.allocations.UserMaxApps[a.spec.User]
	if !listed {
		limit = valueOr(math.MaxInt, a.s.allocations.DefaultUserMaxApps)
	}
	if a.s.runningByUser[a.spec.User] >= limit {
		return false
	}
	for q := a.queue; q != nil; q = q.parent {
		if q.runningApps >= q.maxRunningApps {
			return false
		}
	}
	a.running = true
	a.queue.members = append(a.queue.members, a)
	a.countAsRunning(+1)
	a.asksChanged()
	return true
}

func (a *App) countAsRunning(change int) {
	if a.s.runningByUser[a.spec.User] += change; a.s.runningByUser[a.spec.User] == 0 {
		delete(a.s.runningByUser, a.spec.User)
	}
	for q := a.queue; q != nil; q = q.parent {
		q.runningApps += change
	}
}

func (s *Scheduler) promoteHeld() {
	s.held = slices.DeleteFunc(s.held, (*App).tryToRun)
}

// Restart ends a failed attempt and begins the next, with no asks, no blacklist
// and response id 0. With KeepContainers, all containers but the master stay,
// and completions that the old attempt may have missed are delivered again.
func (a *App) Restart() error {
	if err := a.checkPresent(); err != nil {
		return err
	}
	a.endAttempt(a.spec.KeepContainers)
	a.needsMaster = !a.spec.Unmanaged
	return nil
}

// Finish kills the application's containers and removes it. A second call does nothing.
func (a *App) Finish() {
	if a.gone {
		return
	}
	a.endAttempt(false)
	a.gone = true
	delete(a.s.apps, a.spec.Name)
	a.queue.apps = without(a.queue.apps, a)
	if !a.running {
		a.s.held = without(a.s.held, a)
		return
	}
	a.running = false
	a.queue.members = without(a.queue.members, schedulable(a))
	a.countAsRunning(-1)
	a.s.promoteHeld()
}

func (a *App) endAttempt(keepContainers bool) {
	// Nodes reserved for the old asks let go on their next heartbeat.
	a.asks, a.blacklist, a.lastReply = nil, nil, AppReply{}
	a.asksChanged()
	for _, c := range a.Containers() {
		if c.Master || !keepContainers {
			c.finish(AttemptEnded, 0)
		}
	}
	if keepContainers {
		a.finished.resend()
		return
	}
	a.finished.acknowledgeAll()
	a.allocated, a.warned = outbox[*Container]{}, outbox[*Container]{}
}

func (a *App) checkPresent() error {
	if a.gone {
		return a.fault(ErrGone)
	}
	return nil
}

func (a *App) fault(err error) error { return fmt.Errorf("application %q: %w", a.spec.Name, err) }

func (a *App) active() bool    { return a.running }
func (a *App) usage() Resource { return a.used }

// Name returns the name that the application was submitted under.
func (a *App) Name() string { return a.spec.Name }

// Queue returns the full name of the application's queue.
func (a *App) Queue() string { return a.queue.name }

// Running is false while a limit holds the application back, and once it is finished.
func (a *App) Running() bool { return a.running }

// Usage returns the sum of the application's containers.
func (a *App) Usage() Resource { return a.used.clone() }

// FairShare returns the application's part of its queue, as of the last update.
func (a *App) FairShare() Resource { return a.share.clone() }

// Reserved returns the sum of what nodes are being held for.
func (a *App) Reserved() Resource { return a.reserved.total.clone() }

// Containers returns the live containers, oldest first.
func (a *App) Containers() []*Container { return a.live.list() }

// Headroom returns how much more the application's queue can expect to get.
func (a *App) Headroom() Resource {
	q, room := a.queue, a.s.free.clone()
	for d, used := range q.usage() {
		limit := q.max[d]
		if q.policy.divides(d) {
			limit = min(limit, q.share[d])
		}
		room[d] = min(room[d], max(limit-used, 0))
	}
	return room
}

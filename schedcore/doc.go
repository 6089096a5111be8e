// Package schedcore is a fair scheduler for a cluster, after the FairScheduler
// of Hadoop YARN. It decides which application gets each free piece of a node.
// It starts nothing, does no I/O and reads only the clock that it is given, so
// the same calls always give the same decisions.
//
// Queues form a tree under "root", and applications live in its leaves. Each
// queue has a [Policy] that ranks its members: the one furthest below its due
// is offered a node first. What an application is granted is a [Container].
//
// A caller takes these steps:
//
//  1. Make a [Scheduler] with [New], and describe its queues with
//     [Scheduler.SetAllocations]. Package allocfile reads them from a
//     fair-scheduler.xml.
//  2. Register machines with [Scheduler.AddNode] and work with
//     [Scheduler.Submit]. An application says what it needs with [App.Ask].
//  3. Call [Scheduler.Update] about twice a second. It refreshes demand and
//     fair shares, and preempts for queues that have starved too long.
//  4. Call [Node.Heartbeat] whenever a node reports. Containers are assigned
//     here and nowhere else.
//  5. Call [App.Pull] whenever an application reports, to hand it its new and
//     finished containers, and [App.Finish] when it is done.
//
// A Scheduler, with its nodes and applications, is for one goroutine at a time.
package schedcore

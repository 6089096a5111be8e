// Package worker takes comparisons from the queue, runs them and stores their reports.
//
// It needs only the restricted database role. Commits and private modules come
// from a server, with a token that lasts as long as the attempt.
package worker

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/store"
	"github.com/patchbench/patchbench/runner"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// Config is what a worker needs.
type Config struct {
	Store *store.Store
	Log   *slog.Logger
	// DataDir is an absolute path. The worker keeps only caches in it.
	DataDir string
	// Name is unique among the runners.
	Name   string
	Labels []string
	// Server is where to fetch commits. If it is empty, any server that has announced itself will do.
	Server string
	// Lease is how long the worker may be silent before its comparison goes to another.
	Lease time.Duration
	// TimeLimit bounds one attempt.
	TimeLimit time.Duration
}

type worker struct {
	river.WorkerDefaults[store.CompareJob]
	Config
	// busy holds the worker to one comparison, since River's limit is per queue.
	busy sync.Mutex
	// stopWarming gives way to a comparison.
	stopWarming context.CancelFunc
}

func (c Config) sharedCacheDir() string { return filepath.Join(c.DataDir, "runner", "shared") }

// warm compiles the standard library if the runner starts idle, so that no project's first comparison has to.
func (c Config) warm(ctx context.Context) {
	const idle = 5 * time.Second
	if !pause(ctx, idle) {
		return
	}
	if err := runner.Warm(ctx, c.sharedCacheDir()); err != nil && ctx.Err() == nil {
		c.Log.Warn("compiling the standard library", "error", err)
	}
}

// Run works until ctx ends. It then hands back the comparison that it has in hand.
func Run(ctx context.Context, config Config) error {
	queues := map[string]river.QueueConfig{store.QueueFor(""): {MaxWorkers: 1}}
	for _, label := range config.Labels {
		if err := model.ValidateLabel(label); err != nil {
			return err
		}
		queues[store.QueueFor(label)] = river.QueueConfig{MaxWorkers: 1}
	}
	self, err := describeHost(ctx)
	if err != nil {
		return err
	}
	self.Name, self.Labels = config.Name, config.Labels
	if err := sandbox.Probe(ctx); err != nil {
		self.Problem = err.Error()
		config.Log.Warn("this runner will refuse submitted code", "reason", err)
	}
	announce := func() error {
		if err := config.Store.AnnounceRunner(ctx, self); err != nil {
			return err
		}
		// For health checks, which go by its time. A full disk shows there, and stops nothing here.
		_ = os.WriteFile(filepath.Join(config.DataDir, "runner-alive"), []byte(config.Name+"\n"), 0o600)
		return nil
	}
	if err := announce(); err != nil {
		return err
	}

	var warming sync.WaitGroup
	defer warming.Wait()
	warmCtx, stopWarming := context.WithCancel(ctx)
	defer stopWarming()
	if self.Problem == "" {
		warming.Go(func() { config.warm(warmCtx) })
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{Config: config, stopWarming: stopWarming})
	queue, err := config.Store.StartQueue(ctx, config.Log, &river.Config{
		Workers: workers, Queues: queues, JobTimeout: -1, LeaderElectionDisabled: true,
	})
	if err != nil {
		return err
	}
	config.Log.Info("runner ready", "name", config.Name, "labels", config.Labels)
	for tick := time.Tick(store.AnnounceEvery); ; {
		select {
		case <-tick:
			if err := announce(); err != nil && ctx.Err() == nil {
				config.Log.Warn("announcing the runner", "error", err)
			}
		case <-queue.Stopped():
			parting, cancel := lastWrite(ctx)
			defer cancel()
			_ = config.Store.RemoveRunner(parting, config.Name) // else it shows as offline for a day
			return nil
		}
	}
}

// lastWrite gives a write a short time of its own after ctx has ended.
func lastWrite(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

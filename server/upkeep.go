package server

import (
	"context"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/patchbench/patchbench/internal/store"
)

const (
	rescueEvery = time.Second
	upkeepQueue = "upkeep"
)

// expireJob removes old logs and spent tokens.
type expireJob struct{}

func (expireJob) Kind() string { return "expire" }

// historyJob gives idle runners the default branches to measure.
type historyJob struct{}

func (historyJob) Kind() string { return "history" }

// keepUp does the background work until ctx ends. Every server rescues, so that
// a dead runner's job never waits for River to elect a leader; the leader does the rest.
func (s *Server) keepUp(ctx context.Context) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[expireJob]) error {
		return s.store.Expire(ctx, s.config.LogRetention)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[historyJob]) error {
		return s.planHistory(ctx, quietBeforeHistory)
	}))
	periodic := []*river.PeriodicJob{every(time.Hour, expireJob{}), every(time.Minute, historyJob{})}
	queue, err := s.store.StartQueue(ctx, s.log, &river.Config{
		Workers: workers, PeriodicJobs: periodic,
		Queues:     map[string]river.QueueConfig{upkeepQueue: {MaxWorkers: 1, FetchPollInterval: time.Minute}},
		JobTimeout: 30 * time.Minute, // a first fetch of a large repository
		// Only tidies River's table after a dead runner; Rescue has moved the comparison on long before.
		RescueStuckJobsAfter: 24 * time.Hour,
	})
	if err != nil {
		return err
	}
	rescue, announce := time.Tick(rescueEvery), time.Tick(store.AnnounceEvery)
	for err = s.store.AnnounceServer(ctx, s.config.RunnerURL); ; {
		if err != nil && ctx.Err() == nil {
			s.log.Warn("looking after the queue", "error", err)
		}
		select {
		case <-ctx.Done():
			<-queue.Stopped()
			return nil
		case <-announce:
			err = s.store.AnnounceServer(ctx, s.config.RunnerURL)
		case <-rescue:
			err = s.rescue(ctx)
		}
	}
}

// every repeats a job, but not while the last one is unfinished.
func every(interval time.Duration, job river.JobArgs) *river.PeriodicJob {
	unfinished := []rivertype.JobState{rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled}
	return river.NewPeriodicJob(river.PeriodicInterval(interval), func() (river.JobArgs, *river.InsertOpts) {
		// The period keeps a job that died with its server from blocking the next for long.
		return job, &river.InsertOpts{Queue: upkeepQueue, MaxAttempts: 1, UniqueOpts: river.UniqueOpts{ByState: unfinished, ByPeriod: 10 * time.Minute}}
	}, &river.PeriodicJobOpts{RunOnStart: true})
}

func (s *Server) rescue(ctx context.Context) error {
	requeued, err := s.store.Rescue(ctx)
	if err != nil {
		return err
	}
	for _, id := range requeued {
		s.log.Info("comparison queued again", "comparison", id)
		s.metrics.requeued.Inc()
	}
	return s.store.YieldBackground(ctx)
}

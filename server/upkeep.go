package server

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/patchbench/patchbench/internal/store"
)

const (
	rescueEvery = time.Second
	upkeepQueue = "upkeep"
)

// expireJob removes old logs and spent tokens.
type expireJob struct{}

func (expireJob) Kind() string { return "expire" }

// keepUp does the background work until ctx ends. Every server rescues, so that
// a dead runner's job never waits for River to elect a leader; the leader does the rest.
func (s *Server) keepUp(ctx context.Context) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[expireJob]) error {
		return s.store.Expire(ctx, s.config.LogRetention)
	}))
	hourly := river.NewPeriodicJob(river.PeriodicInterval(time.Hour), func() (river.JobArgs, *river.InsertOpts) {
		return expireJob{}, &river.InsertOpts{Queue: upkeepQueue, MaxAttempts: 1}
	}, &river.PeriodicJobOpts{RunOnStart: true})
	queue, err := s.store.StartQueue(ctx, s.log, &river.Config{
		Workers: workers, PeriodicJobs: []*river.PeriodicJob{hourly},
		Queues: map[string]river.QueueConfig{upkeepQueue: {MaxWorkers: 1, FetchPollInterval: time.Minute}},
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

func (s *Server) rescue(ctx context.Context) error {
	requeued, err := s.store.Rescue(ctx)
	if err != nil {
		return err
	}
	for _, id := range requeued {
		s.log.Info("comparison queued again", "comparison", id)
		s.metrics.requeued.Inc()
	}
	return nil
}

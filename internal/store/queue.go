package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/patchbench/patchbench/internal/model"
)

// MaxFailures is how many attempts may fail or fall silent before a comparison is given up.
const MaxFailures = 3

// River's priorities, the most urgent first.
const (
	priorityRestarted  = 1
	prioritySubmitted  = 2
	priorityBackground = 4
)

// CompareJob asks a runner for one comparison. Every runner can read every job, so it holds only an id.
type CompareJob struct {
	ComparisonID int64 `json:"comparison_id"`
}

// Kind names the job to River.
func (CompareJob) Kind() string { return "compare" }

// QueueFor names the queue of the runners that have a label. Every runner works that of the empty label.
func QueueFor(label string) string {
	if label == "" {
		return "compare"
	}
	return "compare-" + label
}

// StartQueue starts a River client on the store's connections, waiting out an
// outage of Postgres as a running client does. Ending ctx cancels its jobs and stops it.
func (s *Store) StartQueue(ctx context.Context, log *slog.Logger, config *river.Config) (*river.Client[pgx.Tx], error) {
	config.Logger = slog.New(warningsOnly{log.With("part", "queue").Handler()})
	for {
		client, err := river.NewClient(riverpgxv5.New(s.pool), config)
		if err != nil {
			return nil, err
		}
		if err = client.Start(ctx); err == nil || ctx.Err() != nil || isDenied(err) {
			return client, err
		}
		log.Warn("starting the queue; trying again", "error", err)
		time.Sleep(time.Second)
	}
}

// isDenied reports whether Postgres lacks a table or refuses a right, which waiting does not mend.
func isDenied(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(pgErr.Code, "42")
}

// warningsOnly drops the statistics that River logs every few seconds.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (s *Store) insertJob(ctx context.Context, tx pgx.Tx, id int64, label string, priority int) error {
	// Retrying is Rescue's business, not River's.
	job, err := s.jobs.InsertTx(ctx, tx, CompareJob{id}, &river.InsertOpts{Queue: QueueFor(label), Priority: priority, MaxAttempts: 1})
	if err != nil {
		return err
	}
	return change(ctx, tx, `UPDATE comparisons SET job_id = $2 WHERE id = $1`, id, job.Job.ID)
}

// failAttempt is the SET list that counts a failure with cause $1, and queues the comparison again or gives it up.
var failAttempt = fmt.Sprintf(`
	failures = failures + 1, progress = NULL, job_id = NULL,
	state = CASE WHEN failures + 1 < %[1]d THEN 'queued' ELSE 'error' END,
	finished_at = CASE WHEN failures + 1 >= %[1]d THEN now() END,
	message = CASE WHEN failures + 1 < %[1]d THEN 'Trying again. ' ELSE 'Given up after %[1]d attempts. ' END
		|| 'Runner ' || runner || ' ' || $1::text`, MaxFailures)

// leaseExpired ends a query for silent attempts. After an outage of Postgres itself, runners get a moment to renew.
const leaseExpired = `lease_until < now() AND pg_postmaster_start_time() < now() - interval '3 seconds' FOR UPDATE SKIP LOCKED`

// Rescue ends the attempts whose lease has run out, and gives a new job to each
// waiting comparison that no runner is going to pick up. It returns the ids of
// those. Servers call it every few seconds, and may do so at the same time.
func (s *Store) Rescue(ctx context.Context) (requeued []int64, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE comparisons SET `+failAttempt+` WHERE id IN (
			SELECT id FROM comparisons WHERE finished_at IS NULL AND state = 'running' AND `+leaseExpired+`)`, "stopped answering."); err != nil {
			return err
		}
		// The vote stands, so a runner that falls silent over the profiles costs only those.
		if _, err := tx.Exec(ctx, `UPDATE comparisons SET profiling = false WHERE id IN (SELECT id FROM comparisons WHERE profiling AND `+leaseExpired+`)`); err != nil {
			return err
		}
		// A job can be lost between River handing it out and the runner claiming
		// it, or wait in the wrong queue after the project's label has changed.
		orphans, err := records[struct {
			ID          int64
			RunnerLabel string
			Background  model.Background
		}](ctx, tx, `
			SELECT c.id, p.runner_label, c.background FROM comparisons c JOIN projects p ON p.id = c.project_id
			WHERE c.finished_at IS NULL AND c.state = 'queued' AND NOT EXISTS (
				SELECT FROM river_job j WHERE j.id = c.job_id AND j.queue = concat_ws('-', $1::text, nullif(p.runner_label, ''))
					AND (j.state IN ('available', 'scheduled') OR j.state = 'running' AND j.attempted_at > now() - interval '10 seconds'))
			ORDER BY c.id FOR UPDATE OF c SKIP LOCKED`, QueueFor(""))
		if err != nil {
			return err
		}
		for _, orphan := range orphans {
			priority := priorityRestarted
			if orphan.Background != model.Submitted {
				priority = priorityBackground
			}
			if err := s.insertJob(ctx, tx, orphan.ID, orphan.RunnerLabel, priority); err != nil {
				return err
			}
			requeued = append(requeued, orphan.ID)
		}
		return nil
	})
	return requeued, err
}

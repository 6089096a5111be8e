package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/patchbench/patchbench/internal/report"
)

// insertReport keeps the logs apart from the report, since they expire and it does not.
func insertReport(ctx context.Context, tx pgx.Tx, a Attempt, r *report.Report) error {
	lasting := *r
	lasting.Checks = slices.Clone(r.Checks)
	for i, check := range r.Checks {
		if check.Log == "" {
			continue
		}
		lasting.Checks[i].Log = ""
		if err := change(ctx, tx, `INSERT INTO artifacts (comparison_id, name, content) VALUES ($1, $2, $3)`,
			a.ComparisonID, logName(i), []byte(check.Log)); err != nil {
			return err
		}
	}
	return change(ctx, tx, `INSERT INTO reports (comparison_id, attempt, report) VALUES ($1, $2, $3)`, a.ComparisonID, a.Number, &lasting)
}

// Report returns a comparison's report, with those of its logs that have not expired.
func (s *Store) Report(ctx context.Context, id int64) (*report.Report, error) {
	r, err := value[*report.Report](ctx, s.pool, `SELECT report FROM reports WHERE comparison_id = $1`, id)
	if err != nil {
		return nil, orMissing(err, "comparison %d has no report", id)
	}
	names := make([]string, len(r.Checks))
	for i := range names {
		names[i] = logName(i)
	}
	logs, err := records[struct {
		Name    string
		Content []byte
	}](ctx, s.pool, `SELECT name, content FROM artifacts WHERE comparison_id = $1 AND name = ANY($2)`, id, names)
	for _, log := range logs {
		r.Checks[slices.Index(names, log.Name)].Log = string(log.Content)
	}
	return r, err
}

func logName(check int) string { return "log-" + strconv.Itoa(check) }

// Expire removes artifacts older than retention, unless that is 0, and records that no longer serve.
func (s *Store) Expire(ctx context.Context, retention time.Duration) error {
	if retention > 0 {
		if _, err := s.pool.Exec(ctx, `DELETE FROM artifacts WHERE created_at < now() - $1::interval`, retention); err != nil {
			return err
		}
	}
	_, err := s.pool.Exec(ctx, `
		DELETE FROM tokens WHERE expires_at < now();
		DELETE FROM invitations WHERE expires_at < now();
		DELETE FROM runners WHERE seen_at < now() - interval '1 day';
		DELETE FROM servers WHERE seen_at < now() - interval '1 day'`)
	return err
}

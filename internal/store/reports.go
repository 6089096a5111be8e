package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/report"
)

// insertReport keeps logs and profiles apart from the report, since they expire and it does not.
func insertReport(ctx context.Context, tx pgx.Tx, a Attempt, r *report.Report) error {
	lasting, artifacts := *r, map[string][]byte{}
	lasting.Checks, lasting.Profiles = slices.Clone(r.Checks), slices.Clone(r.Profiles)
	for i, check := range r.Checks {
		artifacts[logName(i)], lasting.Checks[i].Log = []byte(check.Log), ""
	}
	for i, profile := range r.Profiles {
		for side, file := range profile.Files {
			artifacts[model.ProfileFile(i, report.Side(side))] = file
		}
		lasting.Profiles[i].Files = [2][]byte{}
	}
	for name, content := range artifacts {
		if len(content) == 0 {
			continue
		}
		if err := change(ctx, tx, `INSERT INTO artifacts (comparison_id, name, content) VALUES ($1, $2, $3)`, a.ComparisonID, name, content); err != nil {
			return err
		}
	}
	if a.Background != model.Submitted {
		if err := insertHistoryPoints(ctx, tx, a.ComparisonID, r); err != nil {
			return err
		}
	}
	return change(ctx, tx, `INSERT INTO reports (comparison_id, attempt, report, overview) VALUES ($1, $2, $3, $4)`,
		a.ComparisonID, a.Number, &lasting, overviewOf(lasting))
}

func overviewOf(r report.Report) *report.Report {
	r.Benchmarks, r.Profiles = slices.Clone(r.Benchmarks), slices.Clone(r.Profiles)
	for i := range r.Benchmarks {
		r.Benchmarks[i].Samples, r.Benchmarks[i].MethodNote = report.Samples{}, ""
	}
	for i := 1; i < len(r.Profiles); i++ {
		r.Profiles[i].Stacks = nil
	}
	return &r
}

// Report returns a comparison's report, with those of its logs that have not expired.
func (s *Store) Report(ctx context.Context, id int64) (*report.Report, error) {
	return s.loadReport(ctx, `SELECT report FROM reports WHERE comparison_id = $1`, id)
}

// Overview is a quicker [Store.Report] that may lack samples, notes on the method, and the stacks of all profiles but the first.
func (s *Store) Overview(ctx context.Context, id int64) (*report.Report, error) {
	return s.loadReport(ctx, `SELECT coalesce(overview, report) FROM reports WHERE comparison_id = $1`, id)
}

func (s *Store) loadReport(ctx context.Context, query string, id int64) (*report.Report, error) {
	r, err := value[*report.Report](ctx, s.pool, query, id)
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

// Artifact returns a log or a profile.
func (s *Store) Artifact(ctx context.Context, id int64, name string) ([]byte, error) {
	content, err := value[[]byte](ctx, s.pool, `SELECT content FROM artifacts WHERE comparison_id = $1 AND name = $2`, id, model.Printable(name))
	return content, orMissing(err, "comparison %d has no file %s; profiles are removed after a while, and a re-run makes new ones", id, name)
}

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

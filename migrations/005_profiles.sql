-- +goose Up

-- A vote is stored before its profiles are taken. The attempt keeps its lease meanwhile.
ALTER TABLE comparisons ADD COLUMN profiling boolean NOT NULL DEFAULT false CHECK (NOT profiling OR state = 'done');
CREATE INDEX comparisons_profiling ON comparisons (id) WHERE profiling;

-- What profiling adds to a report. As there, the overview lacks most stacks. Older reports hold their own profiles.
CREATE TABLE profiles (
    comparison_id bigint PRIMARY KEY REFERENCES reports,
    profiles      json NOT NULL,
    overview      json NOT NULL,
    notes         json NOT NULL
);

CREATE TRIGGER deliver_profiles AFTER UPDATE OF profiling ON comparisons
    FOR EACH ROW WHEN (OLD.profiling AND NOT NEW.profiling) EXECUTE FUNCTION enqueue_delivery();

-- Finds the comparison that a change already has.
CREATE INDEX comparisons_by_commits ON comparisons (project_id, base_commit, head_commit);

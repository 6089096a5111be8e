-- +goose Up
CREATE TABLE comparisons (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id   bigint NOT NULL REFERENCES projects,
    submitter_id bigint NOT NULL REFERENCES users,
    title        text NOT NULL,
    issue        text NOT NULL,
    -- Revisions of one change share a series. Empty if it stands alone.
    series       text NOT NULL,
    base_ref     text NOT NULL,
    base_commit  text NOT NULL,
    head_ref     text NOT NULL,
    head_commit  text NOT NULL,
    fork         text NOT NULL,
    patch_name   text NOT NULL,
    trusted      boolean NOT NULL,

    state        text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'done', 'error', 'canceled')),
    vote         text NOT NULL DEFAULT '',
    message      text NOT NULL DEFAULT '',
    progress     jsonb,
    -- Only this River job may start the comparison, and only this attempt may write to it.
    job_id       bigint,
    attempt      integer NOT NULL DEFAULT 0,
    failures     integer NOT NULL DEFAULT 0,
    runner       text NOT NULL DEFAULT '',
    job_token    bytea UNIQUE,
    lease_until  timestamptz,
    created_at   timestamptz NOT NULL DEFAULT now(),
    started_at   timestamptz,
    finished_at  timestamptz,

    CHECK ((head_commit = '') <> (patch_name = '')),
    CHECK ((state = 'done') = (vote <> '')),
    CHECK (state <> 'running' OR lease_until IS NOT NULL),
    CHECK (state <> 'error' OR message <> ''),
    CHECK ((state IN ('queued', 'running')) = (finished_at IS NULL))
);
CREATE INDEX comparisons_by_project ON comparisons (project_id, id);
CREATE INDEX comparisons_by_issue ON comparisons (project_id, issue, id) WHERE issue <> '';
CREATE INDEX comparisons_unfinished ON comparisons (id) WHERE finished_at IS NULL;

-- The patch file, or a git pack of the commits from base to head, so that no mirror is the only copy.
CREATE TABLE changes (
    comparison_id bigint PRIMARY KEY REFERENCES comparisons,
    content       bytea NOT NULL
);

-- Reports hold their raw samples and are kept for good.
CREATE TABLE reports (
    comparison_id bigint PRIMARY KEY REFERENCES comparisons,
    attempt       integer NOT NULL,
    report        json NOT NULL
);

-- Logs and profiles, which expire.
CREATE TABLE artifacts (
    comparison_id bigint NOT NULL REFERENCES comparisons,
    name          text NOT NULL,
    content       bytea NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (comparison_id, name)
);
CREATE INDEX artifacts_by_age ON artifacts (created_at);

CREATE TABLE runners (
    name     text PRIMARY KEY,
    labels   text[] NOT NULL,
    hardware text NOT NULL,
    go       text NOT NULL,
    problem  text NOT NULL,
    seen_at  timestamptz NOT NULL DEFAULT now()
);

-- Where runners can fetch commits.
CREATE TABLE servers (
    url     text PRIMARY KEY,
    seen_at timestamptz NOT NULL DEFAULT now()
);

-- The database roles made for runners. Their rights are renewed after every migration.
CREATE TABLE runner_roles (name text PRIMARY KEY);

-- +goose Up
CREATE TABLE trackers (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id     bigint NOT NULL REFERENCES projects,
    kind           text NOT NULL CHECK (kind IN ('github', 'gitlab', 'gitea', 'jira', 'jira-cloud')),
    url            text NOT NULL,
    repo           text NOT NULL,
    jql            text NOT NULL,
    token          bytea NOT NULL, -- encrypted with the servers' key
    webhook_secret bytea,          -- likewise
    account        text NOT NULL,  -- the tracker's id of the token's owner
    server_url     text NOT NULL,  -- for links, if the servers are not told their address
    problem        text NOT NULL DEFAULT '',
    paused_until   timestamptz NOT NULL DEFAULT now(),
    UNIQUE (project_id, kind)
);

-- A pull request or a Jira issue.
CREATE TABLE threads (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tracker_id    bigint NOT NULL REFERENCES trackers ON DELETE CASCADE,
    key           text NOT NULL,
    series        text NOT NULL GENERATED ALWAYS AS (E'thread\n' || id::text) STORED UNIQUE,
    title         text NOT NULL DEFAULT '',
    revision      text NOT NULL DEFAULT '',
    base_ref      text NOT NULL DEFAULT '',
    closed        boolean NOT NULL DEFAULT false,
    comparison_id bigint REFERENCES comparisons,
    waiting       boolean NOT NULL DEFAULT false,
    refusal       text NOT NULL DEFAULT '',
    approved      text NOT NULL DEFAULT '',
    attachments   text NOT NULL DEFAULT '',
    obeyed        bigint[] NOT NULL DEFAULT '{}',
    comment_id    bigint NOT NULL DEFAULT 0,
    sent_comment  text NOT NULL DEFAULT '',
    sent_status   text NOT NULL DEFAULT '',
    problem       text NOT NULL DEFAULT '',
    UNIQUE (tracker_id, key)
);

-- A delivery is enqueued in the transaction that gives cause for it. That may
-- be a runner's, whose role can see neither threads nor the deliveries' queue.
-- +goose StatementBegin
CREATE FUNCTION enqueue_delivery() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    changed text;
BEGIN
    IF TG_TABLE_NAME = 'comparisons' THEN
        changed := NEW.series;
    ELSE
        SELECT series INTO changed FROM comparisons WHERE id = NEW.comparison_id;
    END IF;
    INSERT INTO deliveries.river_job (kind, args, max_attempts)
        SELECT 'sync', jsonb_build_object('thread_id', id), 10 FROM threads WHERE series = changed;
    RETURN NULL;
END $$;
-- +goose StatementEnd
-- With pg_temp last, a caller's temporary table cannot stand in for one of ours.
-- +goose StatementBegin
DO $$ BEGIN
    EXECUTE format('ALTER FUNCTION enqueue_delivery() SET search_path = %I, pg_temp', current_schema());
END $$;
-- +goose StatementEnd
REVOKE EXECUTE ON FUNCTION enqueue_delivery() FROM PUBLIC;

CREATE TRIGGER deliver_start AFTER INSERT ON comparisons
    FOR EACH ROW WHEN (NEW.series LIKE E'thread\n%') EXECUTE FUNCTION enqueue_delivery();
CREATE TRIGGER deliver_end AFTER UPDATE OF finished_at ON comparisons
    FOR EACH ROW WHEN (OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL) EXECUTE FUNCTION enqueue_delivery();
CREATE TRIGGER deliver_review AFTER INSERT ON reviews
    FOR EACH ROW EXECUTE FUNCTION enqueue_delivery();

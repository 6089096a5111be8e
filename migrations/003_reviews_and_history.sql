-- +goose Up

-- What reviewers say of one revision. An acceptance stands beside the measured vote and never changes it.
CREATE TABLE reviews (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    comparison_id bigint NOT NULL REFERENCES comparisons,
    reviewer_id   bigint NOT NULL REFERENCES users,
    stance        text NOT NULL CHECK (stance IN ('+1', '-1', 'comment', 'accept')),
    comment       text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    CHECK (stance = '+1' OR comment <> '')
);
CREATE INDEX reviews_by_comparison ON reviews (comparison_id, id);
CREATE INDEX comparisons_by_series ON comparisons (project_id, series, id) WHERE series <> '';

-- Work that nobody asked for: a commit of the default branch against its parent (step) or the latest tag (drift).
ALTER TABLE comparisons ADD COLUMN background text NOT NULL DEFAULT '' CHECK (background IN ('', 'step', 'drift'));
CREATE UNIQUE INDEX comparisons_once_in_background ON comparisons (project_id, background, head_commit) WHERE background <> '';
CREATE INDEX comparisons_by_background ON comparisons (project_id, background, id);
CREATE INDEX comparisons_by_vote ON comparisons (project_id, vote, id) WHERE background = '';

-- What a search looks in.
ALTER TABLE comparisons ADD COLUMN words tsvector GENERATED ALWAYS AS (
    to_tsvector('simple', translate(title || ' ' || issue || ' ' || patch_name || ' ' || head_ref || ' ' || head_commit, '-./_', '    '))
) STORED;
CREATE INDEX comparisons_by_word ON comparisons USING gin (words) WITH (fastupdate = off);

-- The report less its samples and most stacks, which is all that its page reads. Null for older reports.
ALTER TABLE reports ADD COLUMN overview json;

-- The rows of background reports, cut down to what a chart needs.
CREATE TABLE history_points (
    comparison_id bigint NOT NULL REFERENCES comparisons,
    unit          text NOT NULL,
    points        json NOT NULL,
    PRIMARY KEY (comparison_id, unit)
);

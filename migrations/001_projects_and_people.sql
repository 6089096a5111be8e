-- +goose Up
CREATE TABLE projects (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name            text NOT NULL UNIQUE,
    repo            text NOT NULL,
    credential      bytea, -- encrypted with the servers' key
    visibility      text NOT NULL CHECK (visibility IN ('private', 'public', 'open')),
    fork_hosts      text[] NOT NULL,
    runner_label    text NOT NULL,
    private_modules text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE users (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL,
    admin        boolean NOT NULL DEFAULT false,
    -- Who vouches for the user: 'built-in', or an OIDC issuer and subject. Null for invited people.
    identity     text UNIQUE,
    created_at   timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX users_name ON users (lower(name));

CREATE TABLE memberships (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    user_id    bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    role       text NOT NULL CHECK (role IN ('contributor', 'reviewer', 'admin')),
    PRIMARY KEY (user_id, project_id)
);

CREATE TABLE tokens (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    kind       text NOT NULL CHECK (kind IN ('api', 'login', 'link')),
    user_id    bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    name       text NOT NULL,
    scope      text NOT NULL CHECK (scope IN ('read', 'write', 'admin')),
    project_id bigint REFERENCES projects ON DELETE CASCADE,
    -- The API token that a browser signed in with. Revoking it ends the login.
    parent_id  bigint REFERENCES tokens ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);
CREATE INDEX tokens_user ON tokens (user_id);

CREATE TABLE invitations (
    hash       bytea PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    role       text NOT NULL CHECK (role IN ('contributor', 'reviewer', 'admin')),
    inviter_id bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

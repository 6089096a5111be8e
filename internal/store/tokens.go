package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/patchbench/patchbench/internal/model"
	"github.com/patchbench/patchbench/internal/secret"
)

// A TokenKind says where a token is accepted.
type TokenKind string

const (
	APIToken   TokenKind = "api"   // in an Authorization header
	LoginToken TokenKind = "login" // in a browser's cookie
	LinkToken  TokenKind = "link"  // in a sign-in link
)

const tokenIsLive = `t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > now())`

// A Grant is what a new token allows.
type Grant struct {
	Kind      TokenKind
	UserID    int64
	Name      string
	Scope     model.Scope
	ProjectID int64      // 0 for all projects
	ParentID  int64      // a token that it ends with, or 0
	ExpiresAt *time.Time // nil for never
}

// CreateToken makes a token. Only its hash is stored, so the result is the one copy of its text.
func (s *Store) CreateToken(ctx context.Context, g Grant) (model.Token, error) {
	token := model.Token{Name: g.Name, Scope: g.Scope, ExpiresAt: g.ExpiresAt, Text: secret.NewToken()}
	err := s.pool.QueryRow(ctx, `
		INSERT INTO tokens (hash, kind, user_id, name, scope, project_id, parent_id, expires_at)
		VALUES ($1, $2, $3, $4, $5, nullif($6::bigint, 0), nullif($7::bigint, 0), $8) RETURNING id, created_at`,
		secret.Hash(token.Text), g.Kind, g.UserID, g.Name, g.Scope, g.ProjectID, g.ParentID, g.ExpiresAt).Scan(&token.ID, &token.CreatedAt)
	return token, err
}

// InstallToken makes text the user's unrestricted API token of that name,
// in place of any earlier one. A text that was revoked stays revoked.
func (s *Store) InstallToken(ctx context.Context, userID int64, name, text string) error {
	_, err := s.pool.Exec(ctx, `
		WITH replaced AS (DELETE FROM tokens WHERE user_id = $1 AND name = $2 AND hash <> $3 AND revoked_at IS NULL)
		INSERT INTO tokens (hash, kind, user_id, name, scope) VALUES ($3, 'api', $1, $2, 'admin') ON CONFLICT DO NOTHING`,
		userID, name, secret.Hash(text))
	return err
}

// Authenticate returns who holds a token.
func (s *Store) Authenticate(ctx context.Context, kind TokenKind, text string) (model.Caller, error) {
	caller, err := record[model.Caller](ctx, s.pool, `
		SELECT u.id, u.name, u.admin, t.id AS token_id, t.scope, coalesce(t.project_id, 0) AS project_id,
			(SELECT json_object_agg(project_id, role) FROM memberships WHERE user_id = u.id) AS roles
		FROM tokens t JOIN users u ON u.id = t.user_id
		WHERE t.hash = $1 AND t.kind = $2 AND `+tokenIsLive+`
			AND NOT EXISTS (SELECT FROM tokens p WHERE p.id = t.parent_id AND (p.revoked_at IS NOT NULL OR p.expires_at <= now()))`,
		secret.Hash(text), kind)
	if errors.Is(err, pgx.ErrNoRows) {
		err = model.Refuse(model.ErrSignedOut, "the token is unknown, expired or revoked")
	}
	return caller, err
}

// Tokens lists a user's live API tokens, newest first.
func (s *Store) Tokens(ctx context.Context, userID int64) ([]model.Token, error) {
	return records[model.Token](ctx, s.pool, `
		SELECT t.id, t.name, t.scope, coalesce(p.name, '') AS project, t.created_at, t.expires_at
		FROM tokens t LEFT JOIN projects p ON p.id = t.project_id
		WHERE t.user_id = $1 AND t.kind = 'api' AND `+tokenIsLive+` ORDER BY t.id DESC`, userID)
}

// RevokeToken ends one of a user's tokens.
func (s *Store) RevokeToken(ctx context.Context, userID, id int64) error {
	err := change(ctx, s.pool, `UPDATE tokens SET revoked_at = now() WHERE id = $1 AND user_id = $2 AND revoked_at IS NULL`, id, userID)
	return orMissing(err, "you have no token %d", id)
}

// RevokeTokens ends all of a user's tokens of the given kinds.
func (s *Store) RevokeTokens(ctx context.Context, userID int64, kinds ...TokenKind) error {
	_, err := s.pool.Exec(ctx, `UPDATE tokens SET revoked_at = now() WHERE user_id = $1 AND kind = ANY($2) AND revoked_at IS NULL`, userID, kinds)
	return err
}

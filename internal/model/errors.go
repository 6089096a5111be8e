// Package model holds the service's records, as the store keeps them, the API
// sends them and the pages show them, and the rules that need no I/O.
package model

import (
	"errors"
	"fmt"
)

// Categories of [Refusal]. The server maps each to a status.
var (
	ErrInvalid     = errors.New("invalid")
	ErrSignedOut   = errors.New("not signed in")
	ErrForbidden   = errors.New("forbidden")
	ErrNotFound    = errors.New("not found")
	ErrConflict    = errors.New("conflict")
	ErrGone        = errors.New("gone")
	ErrTooLarge    = errors.New("too large")
	ErrTooMany     = errors.New("too many")
	ErrUnavailable = errors.New("unavailable")
)

// A Refusal is an error whose text is meant for the person who asked. Other errors are only logged.
type Refusal struct {
	Category error
	Message  string
}

// Refuse makes a [Refusal].
func Refuse(category error, format string, args ...any) error {
	return &Refusal{category, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Message }
func (r *Refusal) Unwrap() error { return r.Category }

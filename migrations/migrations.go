// Package migrations holds the database schema as numbered steps. A released step never changes.
package migrations

import "embed"

// FS holds the steps in goose's format.
//
//go:embed *.sql
var FS embed.FS

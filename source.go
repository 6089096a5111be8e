// Package patchbench holds the source that the demo makes its repository from.
// The program is in cmd/patchbench.
package patchbench

import "embed"

// Schedcore is the scheduler with its patches, and the files that make it a module.
//
//go:embed schedcore go.mod go.sum .patchbench.yaml
var Schedcore embed.FS

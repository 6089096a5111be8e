// Package e2e tests the service as its users run it: the built program, in
// separate processes, on real Postgres, git and the Go toolchain.
package e2e

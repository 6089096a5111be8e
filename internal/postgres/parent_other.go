//go:build unix && !linux

package postgres

import "syscall"

// endWithParent has no means here: the next start stops a Postgres that was left behind.
func endWithParent(*syscall.SysProcAttr) {}

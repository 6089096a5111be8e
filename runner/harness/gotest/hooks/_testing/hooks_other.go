//go:build !linux

package testing

// Only on Linux do the sides take turns, so nothing here is needed elsewhere.

func hookCalmMonitor() {}

func hookCPU() (process, thread int64) { return 0, 0 }

func hookMoveTo(int) {}

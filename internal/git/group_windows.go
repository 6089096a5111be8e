package git

import "os/exec"

// EndWithHelpers does nothing here, where there are no process groups to kill.
func EndWithHelpers(*exec.Cmd) {}

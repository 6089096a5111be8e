package model

import (
	"fmt"

	"github.com/patchbench/patchbench/internal/report"
)

// ProfileExtension ends the name of every [ProfileFile].
const ProfileExtension = ".pprof"

// ProfileFile is the name under which one side of a report's index'th profile is kept and downloaded.
func ProfileFile(index int, side report.Side) string {
	return fmt.Sprintf("%s-%d%s", side, index+1, ProfileExtension)
}

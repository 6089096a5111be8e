package checks

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
)

var (
	vetFinding = regexp.MustCompile(`(?m)^(\S+\.(?:go|s)):\d+(?::\d+)?: (.*)$`)
	lineNumber = regexp.MustCompile(`\S*\.go:[\d:]+|line \d+`)
)

// Vet fails if go vet finds something in the candidate that it does not in the base.
func Vet(ctx context.Context, c Change) (report.Check, error) {
	log, err := c.Candidate.Vet(ctx, c.built())
	findings := vetFinding.FindAllStringSubmatch(log, -1)
	if err != nil || len(findings) == 0 {
		return passed(report.Vet, "go vet finds nothing new."), err
	}
	baseLog, err := c.Base.Vet(ctx, c.OnBase(c.built()))
	if err != nil {
		return report.Check{}, err
	}

	// A finding is the same one after its line has moved or its file has been renamed.
	identity := func(dir, text string) string { return dir + " " + lineNumber.ReplaceAllString(text, "") }
	old, was := map[string]int{}, 0
	for _, m := range vetFinding.FindAllStringSubmatch(baseLog, -1) {
		old[identity(c.Moves.Dir(path.Dir(m[1])), m[2])]++
		was++
	}
	var added []string
	for _, m := range findings {
		finding := identity(path.Dir(m[1]), m[2])
		if old[finding]--; old[finding] < 0 {
			added = append(added, m[0])
		}
	}
	unchanged := len(findings) - len(added)
	check := passed(report.Vet, fmt.Sprintf("go vet: %d new + %d unchanged = %d total (was %d).", len(added), unchanged, len(findings), was))
	if len(added) > 0 {
		check.Vote, check.Log = verdict.Fail, strings.Join(added, "\n")+"\n"
	}
	return check, nil
}

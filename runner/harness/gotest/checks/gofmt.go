package checks

import (
	"bytes"
	"go/format"
	"path"
	"strings"

	"github.com/patchbench/patchbench/internal/report"
	"github.com/patchbench/patchbench/internal/verdict"
	"github.com/patchbench/patchbench/runner/checkout"
	"github.com/patchbench/patchbench/runner/harness/gotest/build"
)

// Gofmt fails if the patch adds a file that gofmt would change, or spoils one that it would not.
func Gofmt(base, candidate *checkout.Tree, changed []string) report.Check {
	var spoiled []string
	for _, name := range changed {
		if path.Ext(name) == ".go" && !build.IsIgnored(name) && needsGofmt(candidate, name) && !needsGofmt(base, name) {
			spoiled = append(spoiled, name)
		}
	}
	if len(spoiled) == 0 {
		return passed(report.Gofmt, "The patch adds no unformatted file.")
	}
	return report.Check{
		Vote: verdict.Fail, Subsystem: report.Gofmt,
		Comment: "Run gofmt on " + report.List(spoiled) + ".",
		Log:     strings.Join(spoiled, "\n") + "\n",
	}
}

// needsGofmt is false for a file that is absent or does not parse, which is the compiler's business.
func needsGofmt(tree *checkout.Tree, name string) bool {
	source, err := tree.ReadFile(name)
	if err != nil {
		return false
	}
	formatted, err := format.Source(source)
	return err == nil && !bytes.Equal(source, formatted)
}

package checkout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/patchbench/patchbench/internal/patch"
	"github.com/patchbench/patchbench/runner/sandbox"
)

// StaleError reports a patch that does not apply.
type StaleError struct {
	// Log has git's message and the hunk that failed.
	Log string
}

func (e *StaleError) Error() string { return "the patch does not apply" }

// Apply applies a patch to the tree in dir. A hunk may have moved, but all of
// its context must match: with fuzz, nobody could say what was measured.
func Apply(ctx context.Context, box sandbox.Box, p *patch.Patch, dir string) error {
	box.Writable = []string{dir}
	// No repository above the tree, and no user's setting, may change the outcome.
	box = box.With("GIT_CEILING_DIRECTORIES="+filepath.Dir(dir), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C")
	for i, part := range p.Parts {
		log, err := applyPart(ctx, box, part, dir)
		if sandbox.IsFailure(err) {
			if len(p.Parts) > 1 {
				log = fmt.Sprintf("Patch %d of %d:\n%s", i+1, len(p.Parts), log)
			}
			return &StaleError{log + failedHunks(part, log)}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applyPart returns the log of the likeliest attempt if none succeeds.
func applyPart(ctx context.Context, box sandbox.Box, part patch.Part, dir string) (firstLog string, err error) {
	diffs := [][]byte{part.Diff}
	if restored := restoreCRLF(part.Diff, dir); !bytes.Equal(restored, part.Diff) {
		diffs = append(diffs, restored)
	}
	for _, diff := range diffs {
		for _, strip := range part.Strips {
			var log string
			log, err = box.Run(ctx, sandbox.Command{
				Args: []string{"git", "apply", "--whitespace=nowarn", "-p" + strconv.Itoa(strip)},
				Dir:  dir, Stdin: bytes.NewReader(diff), Timeout: 5 * time.Minute,
			})
			if !sandbox.IsFailure(err) {
				return "", err
			}
			if firstLog == "" {
				firstLog = log
			}
		}
	}
	return firstLog, err
}

// restoreCRLF puts carriage returns back on the hunks of files that have
// them. An editor that makes a patch's line ends uniform loses the difference.
func restoreCRLF(diff []byte, dir string) []byte {
	var out []byte
	crlf, inHunk := false, false
	lines := bytes.SplitAfter(diff, []byte("\n"))
	for i, line := range lines {
		followedBy := func(prefix string) bool { return i+1 < len(lines) && bytes.HasPrefix(lines[i+1], []byte(prefix)) }
		switch name, isHeader := bytes.CutPrefix(line, []byte("--- ")); {
		case isHeader && followedBy("+++ "):
			name, _, _ = bytes.Cut(bytes.TrimSpace(name), []byte("\t"))
			_, stripped, _ := strings.Cut(string(name), "/")
			crlf, inHunk = hasCRLF(dir, string(name)) || hasCRLF(dir, stripped), false
		case bytes.HasPrefix(line, []byte("@@ ")):
			inHunk = true
		case crlf && inHunk && len(line) > 1 && strings.Contains(" +-", string(line[:1])) && !followedBy(`\`):
			line = append(bytes.Clone(bytes.TrimRight(line, "\r\n")), "\r\n"...)
		}
		out = append(out, line...)
	}
	return out
}

func hasCRLF(dir, name string) bool {
	content, _ := (&Tree{Dir: dir}).ReadFile(name) // a file that is not there has none
	firstLine, _, _ := bytes.Cut(content, []byte("\n"))
	return bytes.HasSuffix(firstLine, []byte("\r"))
}

var failedAt = regexp.MustCompile(`(?m)^error: patch failed: (.*):(\d+)$`)

// failedHunks quotes the hunks that git's log names.
func failedHunks(part patch.Part, log string) string {
	var b strings.Builder
	for _, m := range failedAt.FindAllStringSubmatch(log, 10) {
		for _, file := range part.Files {
			for _, hunk := range file.TextFragments {
				if strings.HasSuffix(file.OldName, m[1]) && strconv.FormatInt(hunk.OldPosition, 10) == m[2] {
					fmt.Fprintf(&b, "\nThis hunk does not match %s:\n%s", m[1], hunk)
				}
			}
		}
	}
	return b.String()
}

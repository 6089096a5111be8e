// Package patch reads patch files as people send them.
//
// [Parse] undoes what editors, Windows and mail clients do to a patch, and
// refuses what is no patch or reaches outside the tree. It applies nothing:
// that is git's job.
package patch

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// The limits on one patch.
const (
	MaxSize         = 16 << 20 // bytes as sent
	MaxUnpackedSize = 64 << 20 // bytes after gzip
	MaxFiles        = 10_000
)

// Patch is a patch, or a series of them, that is fit to hand to git apply.
type Patch struct {
	// Name is the file's name, without any directory.
	Name string
	// Subject is the first mail's subject, if there is one.
	Subject string
	// Parts apply in order. Only a series has more than one.
	Parts []Part
}

// Part is the change of one commit.
type Part struct {
	Diff []byte
	// Strips are the numbers of leading path elements that git apply may have
	// to drop, likeliest first.
	Strips []int
	// Files is the parsed diff, for display.
	Files []*gitdiff.File
}

// Parse reads a patch file. Its errors are meant for the person who sent it.
func Parse(name string, data []byte) (*Patch, error) {
	p := &Patch{Name: path.Base(strings.ReplaceAll(name, `\`, "/"))}
	if err := p.parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w", p.Name, err)
	}
	return p, nil
}

func (p *Patch) parse(data []byte) error {
	text, err := normalise(data)
	if err != nil {
		return err
	}
	files := 0
	for _, message := range splitMailbox(text) {
		subject, diff := readMail(message)
		if p.Subject == "" {
			p.Subject = subject
		}
		part, err := parsePart(diff)
		if err != nil {
			return err
		}
		if files += len(part.Files); files > MaxFiles {
			return fmt.Errorf("the patch changes more than the limit of %d files", MaxFiles)
		}
		if len(part.Files) > 0 { // a cover letter has none
			p.Parts = append(p.Parts, part)
		}
	}
	if len(p.Parts) == 0 {
		return fmt.Errorf("not a patch: %s; make one with git diff or git format-patch", describe(text))
	}
	return nil
}

var (
	gitHeader = regexp.MustCompile(`(?m)^diff --git (.*)$`)
	// prefixed matches the two names of a git header that have a/ and b/, or git's mnemonic prefixes.
	prefixed   = regexp.MustCompile(`^"?(?:a/.* "?b|b/.* "?a|[ciwo1]/.* "?[iwo2])/`)
	headerPath = regexp.MustCompile(`(?m)^(diff --git|---|\+\+\+) ("?)([^\n]*)$`)
)

func parsePart(diff []byte) (Part, error) {
	part := Part{Diff: diff, Strips: []int{1}}
	readable := diff
	header := gitHeader.FindSubmatch(diff)
	if header != nil && !prefixed.Match(header[1]) {
		part.Strips, readable = []int{0}, addPrefixes(diff)
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(readable))
	if err != nil {
		return Part{}, fmt.Errorf("the patch is damaged: %s", strings.TrimPrefix(err.Error(), "gitdiff: "))
	}
	part.Files = files
	for _, file := range files {
		if file.IsBinary && file.BinaryFragment == nil && !file.IsDelete {
			return Part{}, fmt.Errorf("the patch lacks the content of binary file %s; make it with git diff --binary", file.NewName)
		}
		if err := errors.Join(checkPath(file.OldName), checkPath(file.NewName)); err != nil {
			return Part{}, errors.New(strings.SplitN(err.Error(), "\n", 2)[0])
		}
	}
	if header == nil {
		part.Strips = plainStrips(diff)
	}
	return part, nil
}

// addPrefixes rewrites the headers of git diff --no-prefix for the parser,
// which drops a first path element whether or not there is one to spare.
func addPrefixes(diff []byte) []byte {
	return headerPath.ReplaceAllFunc(diff, func(line []byte) []byte {
		m := headerPath.FindStringSubmatch(string(line))
		kind, quote, names := m[1], m[2], m[3]
		if names == "/dev/null" {
			return line
		}
		if kind == "diff --git" {
			// Equal names split in the middle, spaces or not. A rename has its names on later lines.
			split := strings.Index(names, " ")
			if middle := (len(names) - len(quote)) / 2; middle < len(names) && names[middle] == ' ' {
				split = middle
			}
			second := strings.TrimPrefix(names[split+1:], quote)
			names = names[:split+1] + quote + "a/" + second
		}
		return []byte(kind + " " + quote + "a/" + names)
	})
}

var plainHeader = regexp.MustCompile(`(?m)^--- ([^\t\n]*).*\n\+\+\+ ([^\t\n]*)`)

// plainStrips guesses the level of a diff that git did not write. Two
// directories that were compared, as in diff -ru old new, differ in their
// first element; svn and single files name the path itself.
func plainStrips(diff []byte) []int {
	for _, m := range plainHeader.FindAllSubmatch(diff, -1) {
		oldTop, _, oldNested := strings.Cut(string(m[1]), "/")
		newTop, _, newNested := strings.Cut(string(m[2]), "/")
		switch {
		case oldTop == "" || newTop == "": // /dev/null
			if oldTop == "a" || newTop == "b" {
				return []int{1}
			}
		case oldNested && newNested && oldTop != newTop:
			return []int{1, 2}
		}
	}
	return []int{0, 1}
}

func checkPath(name string) error {
	elements := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	switch {
	case strings.HasPrefix(name, "/") || slices.Contains(elements, ".."):
		return fmt.Errorf("the path %q is outside the repository", name)
	case slices.ContainsFunc(elements, func(e string) bool { return strings.EqualFold(e, ".git") }):
		return fmt.Errorf("the path %q is inside .git", name)
	}
	return nil
}

// describe says what a file that holds no diff seems to be.
func describe(data []byte) string {
	kind, _, _ := strings.Cut(http.DetectContentType(data), ";")
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return "the file is empty"
	case strings.HasPrefix(kind, "image/"):
		return "it is a picture (" + kind + ")"
	case kind == "text/html":
		return "it is an HTML page"
	case bytes.Contains(data, []byte("\x1b[")):
		return "it has terminal colour codes, which --no-color leaves out"
	case kind == "text/plain":
		return "the text holds no unified diff"
	}
	return "it is a file of type " + kind
}

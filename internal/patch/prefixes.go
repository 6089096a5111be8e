package patch

import (
	"path"
	"regexp"
	"strings"
)

var (
	// gitHeader captures a file's two names and, for a rename or a copy, its old path.
	gitHeader       = regexp.MustCompile(`(?m)^diff --git (.*)(?:\n(?:old|new) mode .*)*(?:\nsimilarity index .*\n(?:rename|copy) from (.*))?`)
	absoluteGitPath = regexp.MustCompile(`(?m)^diff --git "?(/\S*)`)
	// gitHeaderBlock matches all the lines before a file's first hunk.
	gitHeaderBlock = regexp.MustCompile(`(?m)^diff --git .*\n(?:(?:old|new|deleted|similarity|dissimilarity|rename|copy|index) .*\n)*(?:--- .*\n\+\+\+ .*\n)?`)
	headerPath     = regexp.MustCompile(`(?m)^(diff --git|---|\+\+\+) ("?)(.*)$`)
	// plainHeader captures the names in a diff that git did not write.
	plainHeader = regexp.MustCompile(`(?m)^--- "?([^\t\n"]*).*\n\+\+\+ "?([^\t\n"]*).*\n@@`)
)

// lacksPrefixes reports whether a header comes from git diff --no-prefix.
func lacksPrefixes(names, renamedFrom string) bool {
	if renamedFrom != "" {
		return strings.HasPrefix(names, renamedFrom+" ")
	}
	half := names[:len(names)/2]
	return names == half+" "+half
}

// addPrefixes rewrites the headers of git diff --no-prefix for the parser,
// which drops a first path element whether or not there is one to spare.
func addPrefixes(diff []byte) []byte {
	return gitHeaderBlock.ReplaceAllFunc(diff, func(block []byte) []byte {
		return headerPath.ReplaceAllFunc(block, func(line []byte) []byte {
			m := headerPath.FindStringSubmatch(string(line))
			kind, quote, names := m[1], m[2], m[3]
			if names == "/dev/null" {
				return line
			}
			// The header of a rename has unequal names, which the parser takes from later lines.
			if whole := quote + names; kind == "diff --git" && lacksPrefixes(whole, "") {
				name := quote + "a/" + strings.TrimPrefix(whole[:len(whole)/2], quote)
				return []byte(kind + " " + name + " " + name)
			}
			return []byte(kind + " " + quote + "a/" + names)
		})
	})
}

// plainStrips gives the levels at which a diff that git did not write may apply.
// Two directories that were compared, as in diff -ru old new, end where the names
// begin to agree, or deeper. svn and diffs of single files name the path itself.
func plainStrips(diff []byte) []int {
	for _, m := range plainHeader.FindAllSubmatch(diff, -1) {
		oldName, newName := string(m[1]), string(m[2])
		fromA, toB := strings.HasPrefix(oldName, "a/"), strings.HasPrefix(newName, "b/")
		switch {
		case fromA && toB, fromA && newName == "/dev/null", oldName == "/dev/null" && toB:
			return []int{1}
		case oldName == "/dev/null" || newName == "/dev/null":
		case oldName != newName && path.Base(oldName) == path.Base(newName):
			elements := strings.FieldsFunc(newName, func(r rune) bool { return r == '/' })
			level := 0
			for level < len(elements) && !strings.HasSuffix("/"+oldName, "/"+strings.Join(elements[level:], "/")) {
				level++
			}
			return []int{level, level + 1}
		case strings.HasPrefix(newName, "./"):
			return []int{1}
		}
	}
	return []int{0, 1}
}

package build

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// symbol is a function or a piece of data, as the compiler and the assembler print it for -S.
type symbol struct {
	isCode bool
	// content has its kind, its size, its bytes and the places of its references, which name other symbols.
	content    []byte
	references []string
}

// listing has the digests of each name's definitions. A name can have several, as a function and its wrapper do.
type listing map[string]*definitions

type definitions struct {
	isCode     bool
	digests    map[[sha256.Size]byte]bool
	references []string
}

var (
	symbolLine    = regexp.MustCompile(`^(.+) (S[A-Z]+)(?: [a-z]+)* size=\d+`)
	referenceLine = regexp.MustCompile(`^\trel (\S+ t=\S+) (.*)(\+-?\w+)$`)
	// numbered symbols are counted through their package, so a patch shifts their names.
	numbered = regexp.MustCompile(`\.\.(stmp_|typeAssert\.|interfaceSwitch\.|gobytes\.)\d+$`)
)

// readListing reads what the go command prints. Line numbers and paths do not count.
func readListing(r io.Reader) (listing, error) {
	all, section := listing{}, map[string][]*symbol{}
	current := &symbol{}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case bytes.HasPrefix(line, []byte("# ")): // another package, or its assembly
			all.add(section)
			section, current = map[string][]*symbol{}, &symbol{}
		case bytes.HasPrefix(line, []byte("\t0x")):
			// Bytes have two digits. An instruction has more, and only repeats them.
			if _, rest, _ := bytes.Cut(line, []byte(" ")); len(rest) > 2 && rest[2] == ' ' {
				current.content = append(current.content, line...)
			}
		case bytes.HasPrefix(line, []byte("\trel ")):
			m := referenceLine.FindSubmatch(line)
			if m == nil {
				return nil, fmt.Errorf("the compiler's listing has the unknown line %q", line)
			}
			current.content, current.references = append(append(current.content, m[1]...), m[3]...), append(current.references, string(m[2]))
		default:
			if m := symbolLine.FindSubmatch(line); m != nil && !bytes.HasPrefix(m[2], []byte("SDWARF")) {
				current = &symbol{isCode: bytes.HasPrefix(m[2], []byte("STEXT")), content: slices.Clone(line[len(m[1]):])}
				section[string(m[1])] = append(section[string(m[1])], current)
			} else {
				current = &symbol{}
			}
		}
	}
	all.add(section)
	return all, lines.Err()
}

// add takes in one package's symbols. A numbered one is named by its digest.
func (l listing) add(section map[string][]*symbol) {
	names := map[string]string{}
	var nameOf func(name string) string
	digestOf := func(s *symbol) (digest [sha256.Size]byte, references []string) {
		for _, name := range s.references {
			references = append(references, nameOf(name))
		}
		return sha256.Sum256(append(s.content, strings.Join(references, "\n")...)), references
	}
	nameOf = func(name string) string {
		if _, known := names[name]; !known {
			if names[name] = name; len(section[name]) == 1 && numbered.MatchString(name) { // the first ends a cycle
				digest, _ := digestOf(section[name][0])
				names[name] = fmt.Sprintf("%x", digest)
			}
		}
		return names[name]
	}
	for _, name := range slices.Sorted(maps.Keys(section)) {
		for _, s := range section[name] {
			d := l[nameOf(name)]
			if d == nil {
				d = &definitions{digests: map[[sha256.Size]byte]bool{}}
				l[nameOf(name)] = d
			}
			digest, references := digestOf(s)
			d.isCode, d.digests[digest], d.references = d.isCode || s.isCode, true, append(d.references, references...)
		}
	}
}

// changedIn names the functions that differ from the base's, or that refer to data which does, however indirectly.
// One that merely calls such a function is not among them.
func (l listing) changedIn(base listing) map[string]bool {
	users := map[string][]string{}
	for name, d := range l {
		for _, used := range d.references {
			users[used] = append(users[used], name)
		}
	}
	changed := map[string]bool{}
	var mark func(name string)
	mark = func(name string) {
		if changed[name] {
			return
		}
		if changed[name] = true; !l[name].isCode {
			for _, user := range users[name] {
				mark(user)
			}
		}
	}
	for name, d := range l {
		if base[name] == nil || !maps.Equal(d.digests, base[name].digests) {
			mark(name)
		}
	}
	maps.DeleteFunc(changed, func(name string, _ bool) bool { return !l[name].isCode })
	return changed
}

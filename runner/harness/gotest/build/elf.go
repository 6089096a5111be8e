package build

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"debug/gosym"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/patchbench/patchbench/runner/harness"
)

// loadedSize is the size of a program's code, its constants and its variables that hold pointers.
func loadedSize(path string) (size uint64) {
	for s := range loadedSections(path) {
		if slices.Contains([]string{".text", ".rodata", ".data", ".bss"}, s.Name) {
			size += s.Size
		}
	}
	return size
}

// digestLoaded covers all that a program loads but its names and line numbers.
func digestLoaded(path string) (digest string) {
	hash := sha256.New()
	for s := range loadedSections(path) {
		// The dynamic section and .go.module hold addresses that move with the table of names and lines.
		if s.Type == elf.SHT_NOTE || s.Type == elf.SHT_DYNAMIC || s.Name == ".go.module" || strings.HasSuffix(s.Name, ".gopclntab") {
			continue
		}
		_, _ = fmt.Fprintln(hash, s.Name, s.Size)
		if s.Type != elf.SHT_NOBITS {
			if _, err := io.Copy(hash, s.Open()); err != nil {
				return ""
			}
		}
		digest = string(hash.Sum(nil))
	}
	return digest
}

// loadedSections yields nothing for a file that is not ELF.
func loadedSections(path string) iter.Seq[*elf.Section] {
	return func(yield func(*elf.Section) bool) {
		file, err := elf.Open(path)
		if err != nil {
			return
		}
		defer func() { _ = file.Close() }()
		for _, s := range file.Sections {
			if s.Flags&elf.SHF_ALLOC != 0 && !yield(s) {
				return
			}
		}
	}
}

// Functions lists a binary's Go functions, if it is ELF.
func (b Binary) Functions() (functions []harness.Function) {
	const halfLine = 32
	for s := range loadedSections(b.Path) {
		if !strings.HasSuffix(s.Name, ".gopclntab") {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return nil
		}
		// Where the text starts could only swap the halves for all.
		table, err := gosym.NewTable(nil, gosym.NewLineTable(data, 0))
		if err != nil {
			return nil
		}
		// An assembly function shares its name with its wrapper, which is the smaller.
		slices.SortFunc(table.Funcs, func(a, b gosym.Func) int { return cmp.Compare(b.End-b.Entry, a.End-a.Entry) })
		seen := map[string]bool{}
		for _, f := range table.Funcs {
			if !seen[f.Name] {
				seen[f.Name], functions = true, append(functions, harness.Function{Name: f.Name, MidLine: f.Entry&halfLine != 0})
			}
		}
	}
	return functions
}

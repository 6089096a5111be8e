package build

import (
	"debug/gosym"
	"strings"
)

// Function is where the linker put a function.
type Function struct {
	Name string
	// MidLine is set if it starts in the second half of a cache line.
	MidLine bool
}

// Functions lists a binary's Go functions, if it is ELF.
func (b Binary) Functions() (functions []Function) {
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
		for _, f := range table.Funcs {
			functions = append(functions, Function{f.Name, f.Entry&halfLine != 0})
		}
	}
	return functions
}

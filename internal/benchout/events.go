package benchout

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// unwrapEvents turns go test -json back into a text for each package, since events
// of several packages can interleave. The first text has the lines that are no events.
func unwrapEvents(text []byte) [][]byte {
	if !bytes.Contains(text, []byte(`"Action"`)) {
		return [][]byte{text}
	}
	texts, textOf := [][]byte{nil}, map[string]int{}
	for line := range bytes.Lines(text) {
		pkg, output, ok := readEvent(line)
		if !ok {
			texts[0] = append(texts[0], line...)
			continue
		}
		if textOf[pkg] == 0 {
			textOf[pkg], texts = len(texts), append(texts, nil)
		}
		texts[textOf[pkg]] = append(texts[textOf[pkg]], uncoloured([]byte(output))...)
	}
	return texts
}

// readEvent does without encoding/json, which would take longer than all the rest of a diff.
func readEvent(line []byte) (pkg, output string, ok bool) {
	gjson.ParseBytes(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "Action":
			ok = true
		case "Package":
			pkg = value.Str
		case "Output":
			output = value.Str
		}
		return true
	})
	return pkg, output, ok
}

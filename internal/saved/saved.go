// Package saved reads text as editors and shells save it.
package saved

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes by any byte-order mark, and ends lines with LF where CR alone
// ends them all. CRLF stays, since in a patch it can be content.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if !bytes.Contains(bytes.TrimSuffix(text, []byte("\n")), []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, err
}

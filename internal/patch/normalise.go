package patch

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"regexp"

	"github.com/patchbench/patchbench/internal/saved"
)

// normalise returns the patch as git would have written it.
func normalise(data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the patch is larger than the limit of %d MiB", MaxSize>>20)
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(unzipped, MaxUnpackedSize+1)); err != nil {
			return nil, fmt.Errorf("the gzip data is damaged: %w", err)
		}
		if len(data) > MaxUnpackedSize {
			return nil, fmt.Errorf("the patch unpacks to more than the limit of %d MiB", MaxUnpackedSize>>20)
		}
	}
	data, err := saved.Text(data)
	if err != nil {
		return nil, fmt.Errorf("the text cannot be decoded: %w", err)
	}
	return fixLineEnds(data), nil
}

// crlfHeader matches a header line that ends in CR. No diff program writes
// one, whatever the line ends of the files, so the patch was converted as a whole.
var crlfHeader = regexp.MustCompile(`(?m)^(?:diff --git .*|\+\+\+ .*\r\n@@ .*)\r$`)

func fixLineEnds(data []byte) []byte {
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data[:len(data):len(data)], '\n')
	}
	if crlfHeader.Match(data) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data
}

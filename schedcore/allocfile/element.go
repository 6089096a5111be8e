package allocfile

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An element is an XML element that remembers its line.
type element struct {
	name       string
	line       int
	attributes []xml.Attr
	text       strings.Builder
	children   []*element
}

func (e *element) isQueue() bool { return e.name == "queue" || e.name == "pool" }

func (e *element) attribute(name string) string {
	for _, a := range e.attributes {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

// readTree returns the document's one outermost element, or an error and its line.
func readTree(r io.Reader) (root *element, line int, err error) {
	decoder := xml.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = decodeDeclared
	document := &element{}
	open := []*element{document}
	for {
		line, _ = decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return nil, syntax.Line, fmt.Errorf("malformed XML: %s", syntax.Msg)
		} else if err != nil {
			return nil, line, err
		}
		switch inner := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			e := &element{name: token.Name.Local, line: line, attributes: token.Attr}
			inner.children = append(inner.children, e)
			open = append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			inner.text.Write(token)
		}
	}
	switch len(document.children) {
	case 0:
		return nil, 0, errors.New("there is no <allocations> element")
	case 1:
		return document.children[0], 0, nil
	}
	extra := document.children[1]
	return nil, extra.line, fmt.Errorf("<%s> comes after the end of the outermost element", extra.name)
}

func decodeDeclared(label string, r io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		return r, nil // already decoded, or the declaration could not have been read
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder().Reader(r), nil
}

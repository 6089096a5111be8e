package web

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/bidi"
)

// token matches a word, or else one character or stray byte.
var token = regexp.MustCompile(`(?s)[\pL\pM\pN_]+|.`)

// reveal writes code or a name so that it reads as a compiler reads it. A character that
// shows as nothing is spelled out, and a right-to-left word cannot move its neighbours.
func reveal(text string) template.HTML {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || isUnseen(r) }) {
		return template.HTML(template.HTMLEscapeString(text))
	}
	var html strings.Builder
	for _, word := range token.FindAllString(text, -1) {
		if strings.ContainsFunc(word, isRightToLeft) {
			html.WriteString("<bdi>" + revealWord(word) + "</bdi>")
		} else {
			html.WriteString(revealWord(word))
		}
	}
	return template.HTML(html.String())
}

// revealProse leaves emoji and right-to-left sentences as they are, unless the text steers its own direction.
func revealProse(text string) template.HTML {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Bidi_Control, r) }) {
		return reveal(text)
	}
	return template.HTML(template.HTMLEscapeString(text))
}

func revealWord(word string) string {
	var html strings.Builder
	hasLatin := strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Latin, r) })
	for _, r := range word {
		switch {
		case !utf8.ValidString(word):
			fmt.Fprintf(&html, `<mark class="codepoint">0x%X</mark>`, word)
		case isUnseen(r):
			fmt.Fprintf(&html, `<mark class="codepoint">%U</mark>`, r)
		case hasLatin && unicode.In(r, unicode.Cyrillic, unicode.Greek):
			fmt.Fprintf(&html, `<mark title="%U is not a Latin letter">%c</mark>`, r, r)
		default:
			html.WriteString(template.HTMLEscapeString(string(r)))
		}
	}
	return html.String()
}

// isUnseen reports whether a character shows as nothing, passes for a plain space, or steers the text around it.
func isUnseen(r rune) bool {
	const blankBraille = '\u2800'
	if r < utf8.RuneSelf {
		return r != '\t' && unicode.IsControl(r)
	}
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func isRightToLeft(r rune) bool {
	properties, _ := bidi.LookupRune(r)
	class := properties.Class()
	return class == bidi.R || class == bidi.AL || class == bidi.AN
}

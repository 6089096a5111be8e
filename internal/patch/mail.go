package patch

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"regexp"
	"strings"
)

var mailSeparator = regexp.MustCompile(`(?m)^From \S+ +\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d (?:\S+ )?\d{4}\r?\n`)

// splitMailbox cuts a mailbox, such as git format-patch writes, into its messages.
func splitMailbox(text []byte) [][]byte {
	var messages [][]byte
	start := 0
	for _, separator := range mailSeparator.FindAllIndex(text, -1) {
		messages, start = append(messages, text[start:separator[0]]), separator[1]
	}
	return append(messages, text[start:])
}

var subjectTag = regexp.MustCompile(`^\[[^]]*\]\s*`)

// readMail returns a message's subject and decoded body. Text that is no mail is all body.
func readMail(text []byte) (subject string, body []byte) {
	message, err := mail.ReadMessage(bytes.NewReader(text))
	if err != nil || message.Header.Get("Subject") == "" {
		return "", text
	}
	subject = message.Header.Get("Subject")
	if decoded, err := new(mime.WordDecoder).DecodeHeader(subject); err == nil {
		subject = decoded
	}
	subject = strings.ToValidUTF8(strings.ReplaceAll(subjectTag.ReplaceAllString(subject, ""), "\x00", ""), "\uFFFD")
	if message.Header.Get("Content-Type")+message.Header.Get("Content-Transfer-Encoding") == "" {
		return subject, text // the diff may follow the subject without an empty line
	}
	const deepestNesting = 4
	if body, err = decodeBody(textproto.MIMEHeader(message.Header), message.Body, deepestNesting); err != nil {
		return subject, text
	}
	return subject, body
}

// decodeBody joins a message's text and attachments, less their copies in HTML.
func decodeBody(header textproto.MIMEHeader, body io.Reader, nesting int) ([]byte, error) {
	switch strings.ToLower(header.Get("Content-Transfer-Encoding")) {
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	kind, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // without one it is plain text
	if kind == "text/html" {
		return nil, nil
	}
	if !strings.HasPrefix(kind, "multipart/") || nesting == 0 {
		text, err := io.ReadAll(body)
		return fixLineEnds(text), err
	}
	var joined []byte
	for parts := multipart.NewReader(body, parameters["boundary"]); ; {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return joined, nil
		} else if err != nil {
			return nil, err
		}
		text, err := decodeBody(part.Header, part, nesting-1)
		if err != nil {
			return nil, err
		}
		joined = append(joined, text...)
	}
}

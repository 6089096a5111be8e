package patch

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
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

var mailSeparator = regexp.MustCompile(`(?m)^From \S+ Mon Sep 17 00:00:00 2001\r?\n`)

// splitMailbox cuts the output of git format-patch into its messages.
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

	var decoder io.Reader
	switch strings.ToLower(message.Header.Get("Content-Transfer-Encoding")) {
	case "quoted-printable":
		decoder = quotedprintable.NewReader(message.Body)
	case "base64":
		decoder = base64.NewDecoder(base64.StdEncoding, message.Body)
	default:
		return subject, text
	}
	if body, err = io.ReadAll(decoder); err != nil {
		return subject, text
	}
	return subject, fixLineEnds(body)
}

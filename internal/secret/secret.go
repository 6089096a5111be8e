// Package secret makes tokens, hashes them for storage, and encrypts the
// credentials that must be read back.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
)

const minKeyLength = 24

// NewToken returns 130 random bits behind a prefix that secret scanners can look for.
func NewToken() string { return "pb_" + rand.Text() }

// Hash is the form in which a token is stored.
func Hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// A Key encrypts secrets in the database. It is itself kept outside the database.
type Key struct{ aead cipher.AEAD }

// NewKey derives a key from random text.
func NewKey(text string) (*Key, error) {
	text = strings.TrimSpace(text)
	if len(text) < minKeyLength {
		return nil, fmt.Errorf("the secret key needs at least %d characters: make one with `openssl rand -hex 32`", minKeyLength)
	}
	block, err := aes.NewCipher(Hash(text))
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead}, err
}

// LoadKey reads the key in a file, making the file if there is none.
func LoadKey(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(text) == 0 {
		text = []byte(rand.Text() + rand.Text() + "\n")
		err = SaveKey(path, text)
	}
	if err != nil {
		return nil, err
	}
	return NewKey(string(text))
}

// SaveKey writes a key file through to the disk, since what it encrypts is lost with it.
func SaveKey(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Sync(), file.Close())
}

// Seal encrypts text. The empty text gives nil.
func (k *Key) Seal(text string) []byte {
	if text == "" {
		return nil
	}
	return k.aead.Seal(nil, nil, []byte(text), nil)
}

// Open undoes Seal.
func (k *Key) Open(sealed []byte) (string, error) {
	if len(sealed) == 0 {
		return "", nil
	}
	text, err := k.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return "", errors.New("a stored credential was encrypted with another secret key: give every server the same PATCHBENCH_SECRET_KEY, or set the credential again")
	}
	return string(text), nil
}

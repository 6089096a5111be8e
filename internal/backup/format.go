package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
)

// The minor versions of pg_dump's custom format. The later ones differ from the
// common one by a field each, and only a pg_restore of their own age reads them.
const (
	commonFormat      = 14 // Postgres 12 to 15
	compressionFormat = 15 // 16 gives the method of compression in place of its level
	relkindFormat     = 16 // 17 adds the kind of relation to each entry
)

const gzipMethod = 1

// header is the start of a dump.
type header struct {
	Magic                  [5]byte
	Major, Minor, Revision byte
	IntSize, OffsetSize    byte
	Kind                   byte
}

// inCommonFormat returns a dump as every supported pg_restore reads it, so that
// a backup does not need the client that made it. One of any other version is left as it is.
func inCommonFormat(dump io.Reader) (io.Reader, error) {
	c := converter{in: bufio.NewReader(dump)}
	start, err := c.in.Peek(binary.Size(header{}) + 1)
	if err != nil {
		return nil, err
	}
	var h header
	size, err := binary.Decode(start, binary.LittleEndian, &h)
	if err != nil {
		return nil, err
	}
	if h.Major != 1 || h.Minor != compressionFormat && h.Minor != relkindFormat || h.IntSize != 4 || start[size] != gzipMethod {
		return c.in, nil
	}
	c.read(size + 1)
	hasRelkind := h.Minor == relkindFormat
	h.Minor = commonFormat
	if err := binary.Write(&c.out, binary.LittleEndian, h); err != nil {
		return nil, err
	}
	c.out.Write([]byte{0, 1, 0, 0, 0}) // compression level 1
	c.copyInts(7)                      // the time
	c.copyStrings(3)                   // the database's name and both versions
	for entries := c.copyInt(); entries > 0 && c.err == nil; entries-- {
		c.copyEntry(hasRelkind, int(h.OffsetSize))
	}
	// The tables' data follows unchanged. pg_restore ignores its offsets when it reads from a pipe.
	return io.MultiReader(&c.out, c.in), c.err
}

// A converter copies the fields of a table of contents. After an error it reads only zeros.
type converter struct {
	in  *bufio.Reader
	out bytes.Buffer
	err error
}

// copyEntry follows ReadToc in Postgres's pg_backup_archiver.c.
func (c *converter) copyEntry(hasRelkind bool, offsetSize int) {
	c.copyInts(2)    // its id, and whether it has data
	c.copyStrings(4) // two object ids, its name and its type
	c.copyInts(1)    // its section
	c.copyStrings(6) // three statements, its schema, tablespace and access method
	if hasRelkind {
		c.read(intSize)
	}
	c.copyStrings(2) // its owner, and whether it has oids
	for more := true; more; {
		more = c.copyString() // its dependencies
	}
	c.out.Write(c.read(1 + offsetSize))
}

// intSize counts a byte for the sign.
const intSize = 5

func (c *converter) read(n int) []byte {
	field := make([]byte, n)
	if c.err == nil {
		_, c.err = io.ReadFull(c.in, field)
	}
	return field
}

func (c *converter) copyInt() int64 {
	field := c.read(intSize)
	c.out.Write(field)
	n := int64(binary.LittleEndian.Uint32(field[1:]))
	if field[0] != 0 {
		return -n
	}
	return n
}

func (c *converter) copyInts(n int) {
	for range n {
		c.copyInt()
	}
}

// copyString returns false for the null string, which ends a list.
func (c *converter) copyString() bool {
	length := c.copyInt()
	if length > 0 && c.err == nil {
		_, c.err = io.CopyN(&c.out, c.in, length)
	}
	return length >= 0 && c.err == nil
}

func (c *converter) copyStrings(n int) {
	for range n {
		c.copyString()
	}
}

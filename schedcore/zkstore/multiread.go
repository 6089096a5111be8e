package zkstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper 3.6 added multiRead, which answers many reads in one request. The
// zk package does not have it, so this file speaks that much of the protocol.
// Pipelining single reads is not enough: the server's cost is per request.

const (
	opError        = -1
	opGetData      = 4
	opGetChildren  = 8
	opMultiRead    = 22
	opCloseSession = -11

	codeUnimplemented = -6
	codeNoNode        = -101
	codeNoAuth        = -102

	statSize = 68

	readsPerBatch   = 100
	batchesInFlight = 4
	maxReply        = readsPerBatch << 21 // twice what a batch of the largest znodes takes
)

// A batchReader is a short session of its own that only reads.
type batchReader struct {
	conn    net.Conn
	lastXID int32
	in, out []byte // reused for each reply and request
}

func dialBatchReader(server string) (*batchReader, error) {
	conn, err := net.DialTimeout("tcp", server, sessionTimeout)
	if err != nil {
		return nil, err
	}
	r := &batchReader{conn: conn}
	// Protocol version and last transaction, timeout, then no session and an empty password.
	hello := appendInts(nil, 0, 0, 0, int32(sessionTimeout.Milliseconds()), 0, 0, 0)
	if err = r.send(hello); err == nil {
		_, err = r.receive()
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return r, nil
}

// close cannot fail in a way that matters: the server expires a forgotten session.
func (r *batchReader) close() {
	_ = r.send(appendInts(nil, r.lastXID+1, opCloseSession))
	_ = r.conn.Close()
}

// data calls visit with the content of each znode, in order. Visit must not keep it.
func (r *batchReader) data(znodes []string, visit func(i int, data []byte) error) error {
	return r.each(opGetData, znodes, func(i int, reply *message) error {
		data := reply.bytes()
		if reply.take(statSize); reply.err != nil {
			return reply.err
		}
		return visit(i, data)
	})
}

// children returns the names of each znode's children.
func (r *batchReader) children(znodes []string) ([][]string, error) {
	names := make([][]string, len(znodes))
	return names, r.each(opGetChildren, znodes, func(i int, reply *message) error {
		for count := reply.int(); count > 0 && reply.err == nil; count-- {
			names[i] = append(names[i], string(reply.bytes()))
		}
		return reply.err
	})
}

// each applies one kind of read to every znode. It keeps a few batches in
// flight, so that the server prepares the next while this one is decoded.
func (r *batchReader) each(op int32, znodes []string, decode func(i int, reply *message) error) error {
	batches := slices.Collect(slices.Chunk(znodes, readsPerBatch))
	sent := 0
	for b, batch := range batches {
		for ; sent < min(b+batchesInFlight, len(batches)); sent++ {
			if err := r.send(r.request(op, batches[sent])); err != nil {
				return at(batches[sent][0], err)
			}
		}
		reply, err := r.receive()
		if err == nil {
			reply.take(12) // request and transaction ids
			err = reply.status()
		}
		if err != nil {
			return at(batch[0], err)
		}
		for i, znode := range batch {
			kind := reply.int()
			reply.take(5) // the rest of the result's header
			if kind == opError {
				err = reply.status()
			} else {
				err = decode(b*readsPerBatch+i, reply)
			}
			if err != nil {
				return at(znode, err)
			}
		}
	}
	return nil
}

func (r *batchReader) request(op int32, znodes []string) []byte {
	const no, yes = 0, 1
	header := func(b []byte, op int32, last byte) []byte { return appendInts(append(appendInts(b, op), last), -1) }
	r.lastXID++
	b := appendInts(r.out[:0], r.lastXID, opMultiRead)
	for _, znode := range znodes {
		b = appendInts(header(b, op, no), int32(len(znode)))
		b = append(append(b, znode...), no) // no watch
	}
	r.out = header(b, -1, yes)
	return r.out
}

func (r *batchReader) send(body []byte) error {
	if err := r.conn.SetWriteDeadline(time.Now().Add(sessionTimeout)); err != nil {
		return err
	}
	frame := net.Buffers{appendInts(nil, int32(len(body))), body}
	_, err := frame.WriteTo(r.conn)
	return err
}

func (r *batchReader) receive() (*message, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(sessionTimeout)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(r.conn, binary.BigEndian, &size); err != nil {
		return nil, fmt.Errorf("awaiting ZooKeeper's reply: %w", err)
	}
	if size > maxReply {
		return nil, errMalformed
	}
	r.in = slices.Grow(r.in[:0], int(size))[:size]
	_, err := io.ReadFull(r.conn, r.in)
	return &message{rest: r.in}, err
}

func appendInts(b []byte, values ...int32) []byte {
	for _, value := range values {
		b = binary.BigEndian.AppendUint32(b, uint32(value))
	}
	return b
}

var errMalformed = errors.New("malformed reply from ZooKeeper")

// A message is read from the front. Reading past its end sets err.
type message struct {
	rest []byte
	err  error
}

func (m *message) take(n int) (front []byte) {
	if n > len(m.rest) {
		m.rest, m.err = nil, errMalformed
		return nil
	}
	front, m.rest = m.rest[:n], m.rest[n:]
	return front
}

func (m *message) int() int32 {
	if b := m.take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// bytes reads a length, which is -1 for null, and that many bytes.
func (m *message) bytes() []byte { return m.take(int(max(m.int(), 0))) }

func (m *message) status() error {
	switch code := m.int(); code {
	case 0:
		return m.err
	case codeNoNode:
		return zk.ErrNoNode
	case codeNoAuth:
		return zk.ErrNoAuth
	case codeUnimplemented:
		return errors.New("loading needs ZooKeeper 3.6 or later")
	default:
		return fmt.Errorf("ZooKeeper answered with error %d", code)
	}
}

package sandbox

import "fmt"

// captureHalf is how much of the start, and of the end, a Capture keeps.
const captureHalf = 8 << 20

// Capture collects a process's output in bounded memory. Read it once the process has ended.
type Capture struct {
	head, tail []byte
	dropped    int
}

func (c *Capture) Write(p []byte) (int, error) {
	room := min(captureHalf-len(c.head), len(p))
	c.head, c.tail = append(c.head, p[:room]...), append(c.tail, p[room:]...)
	if excess := len(c.tail) - captureHalf; excess > captureHalf {
		c.tail, c.dropped = append(c.tail[:0], c.tail[excess:]...), c.dropped+excess
	}
	return len(p), nil
}

func (c *Capture) String() string {
	if c.dropped == 0 {
		return string(c.head) + string(c.tail)
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", c.head, c.dropped, c.tail)
}

package wire

import (
	"bytes"
	"io"
	"os"
)

// A Replay lets a file be read twice. What comes from a pipe is kept: its start in memory, and the rest in a temporary
// file with no name, or in memory too if none can be made.
type Replay struct {
	source io.Reader
	opened bool
	seeker io.Seeker // nil for a pipe
	start  int64

	forgotten bool
	kept      bytes.Buffer
	spill     *os.File
	triedDisk bool
}

// NewReplay returns a replay that must be closed. That leaves source open.
func NewReplay(source io.Reader) *Replay { return &Replay{source: source} }

// Open returns the content from its start. The second time, a pipe gives only what the first reading took.
func (r *Replay) Open() (io.Reader, error) {
	if !r.opened {
		r.opened = true
		if seeker, ok := r.source.(io.Seeker); ok {
			if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
				r.seeker, r.start = seeker, start
				return r.source, nil
			}
		}
		return io.TeeReader(r.source, keeper{r}), nil
	}
	switch {
	case r.seeker != nil:
		_, err := r.seeker.Seek(r.start, io.SeekStart)
		return r.source, err
	case r.spill != nil:
		_, err := r.spill.Seek(0, io.SeekStart)
		return io.MultiReader(&r.kept, r.spill), err
	}
	return &r.kept, nil
}

// Forget says that there will be no second reading, so that nothing more is kept.
func (r *Replay) Forget() { r.forgotten = true }

// Close releases what was kept.
func (r *Replay) Close() {
	if r.spill != nil {
		_ = r.spill.Close() // its content is of no more use
	}
}

// keeper takes what the first reading takes.
type keeper struct{ *Replay }

func (k keeper) Write(p []byte) (int, error) {
	const inMemory = 16 << 20
	if k.forgotten {
		return len(p), nil
	}
	if k.kept.Len() >= inMemory && !k.triedDisk {
		k.triedDisk = true
		if file, err := os.CreateTemp("", "temper-input-"); err == nil {
			k.spill = file
			_ = os.Remove(file.Name()) // it stays readable while it is open
		}
	}
	if k.spill != nil {
		return k.spill.Write(p)
	}
	return k.kept.Write(p)
}

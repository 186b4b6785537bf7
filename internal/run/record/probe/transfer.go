package probe

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// transfer is bytes that a thread has yet to read or write.
type transfer struct {
	call    systemCall // moves one buffer
	at      int        // the argument that is the buffer's address, which its size follows
	buffers []buffer
}

// buffer is a struct iovec.
type buffer struct{ Address, Size uint64 }

func (t *transfer) next() systemCall {
	call := t.call
	call.args[t.at], call.args[t.at+1] = t.buffers[0].Address, t.buffers[0].Size
	return call
}

func (t *transfer) advance(bytes uint64) {
	for len(t.buffers) > 0 && t.buffers[0].Size <= bytes {
		bytes -= t.buffers[0].Size
		t.buffers = t.buffers[1:]
	}
	if len(t.buffers) > 0 {
		t.buffers[0] = buffer{t.buffers[0].Address + bytes, t.buffers[0].Size - bytes}
	}
}

// restOf returns what a call has left undone, if it is one that does all or fails unless a signal comes.
func restOf(thread int, call systemCall) (transfer, bool) {
	args := call.args
	file := descriptor{thread, int(int32(args[0]))}
	rest := transfer{call: call, at: 1, buffers: []buffer{{args[1], args[2]}}}
	movesAll := file.blocksWriters
	var flags uint64
	switch call.number {
	case unix.SYS_WRITE:
	case unix.SYS_WRITEV:
		rest.call.number = unix.SYS_WRITE
		rest.buffers = readBuffers(thread, args[1], args[2])
	case unix.SYS_SENDTO:
		flags = args[3]
	case unix.SYS_SENDMSG: // any ancillary data has gone with the first byte
		flags = args[2]
		rest.call = systemCall{number: unix.SYS_SENDTO, args: [6]uint64{0: args[0], 3: flags}}
		rest.buffers = messageBuffers(thread, args[1])
	case unix.SYS_RECVFROM:
		flags = args[3]
		movesAll = func() bool { return flags&unix.MSG_WAITALL != 0 && file.isStreamSocket() && file.blocks() }
	case unix.SYS_READ:
		movesAll = file.isEndless
	case unix.SYS_GETRANDOM:
		rest.at, rest.buffers = 0, []buffer{{args[0], args[1]}}
		movesAll = func() bool { return true }
	default:
		return transfer{}, false
	}
	const special = unix.MSG_DONTWAIT | unix.MSG_PEEK | unix.MSG_OOB | unix.MSG_ERRQUEUE | unix.MSG_ZEROCOPY |
		unix.MSG_FASTOPEN
	rest.advance(uint64(call.result))
	return rest, len(rest.buffers) > 0 && flags&special == 0 && movesAll()
}

func readBuffers(thread int, address, count uint64) []buffer {
	const maxBuffers = 1024 // UIO_MAXIOV
	memory, err := os.Open(proctree.Path(thread, "mem"))
	if err != nil {
		return nil
	}
	defer memory.Close() //nolint:errcheck // only read
	buffers := make([]buffer, min(count, maxBuffers))
	array := io.NewSectionReader(memory, int64(address), int64(binary.Size(buffers)))
	if binary.Read(array, binary.NativeEndian, buffers) != nil {
		return nil
	}
	return buffers
}

// messageBuffers reads a struct msghdr, whose second pair of words is the address and the length of its array.
func messageBuffers(thread int, address uint64) []buffer {
	pairs := readBuffers(thread, address, 2)
	if pairs == nil {
		return nil
	}
	return readBuffers(thread, pairs[1].Address, pairs[1].Size)
}

// descriptor is an open file of another process.
type descriptor struct{ thread, number int }

func (d descriptor) path() string { return proctree.Path(d.thread, "fd/"+strconv.Itoa(d.number)) }

// kind returns the file's type, and its number if it is a character device.
func (d descriptor) kind() (fileType uint32, device uint64) {
	var info unix.Stat_t
	_ = unix.Stat(d.path(), &info) // it is then of no type
	fileType = info.Mode & unix.S_IFMT
	if fileType != unix.S_IFCHR {
		return fileType, 0
	}
	return fileType, info.Rdev
}

func (d descriptor) blocks() bool {
	flags, ok := proctree.OpenFlags(d.thread, d.number)
	return ok && flags&unix.O_NONBLOCK == 0
}

// blocksWriters reports whether a write waits for room until all is written, as on a pipe, a socket or a terminal.
func (d descriptor) blocksWriters() bool {
	const console, terminal, pseudoTerminal = 4, 5, 136
	fileType, device := d.kind()
	isTerminal := slices.Contains([]uint32{console, terminal, pseudoTerminal}, unix.Major(device))
	return (fileType == unix.S_IFIFO || fileType == unix.S_IFSOCK || isTerminal) && d.blocks()
}

// isEndless reports whether the file is one that fills any buffer.
func (d descriptor) isEndless() bool {
	const memoryDevices, zero, full, random, urandom = 1, 5, 7, 8, 9
	_, device := d.kind()
	minors := []uint32{zero, full, random, urandom}
	return unix.Major(device) == memoryDevices && slices.Contains(minors, unix.Minor(device))
}

func (d descriptor) isStreamSocket() bool {
	var name [32]byte
	_, _ = unix.Getxattr(d.path(), "system.sockprotoname", name[:]) // it then has no name
	return slices.Contains([]string{"TCP", "TCPv6", "UNIX-STREAM"}, unix.ByteSliceToString(name[:]))
}

package counts

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/temper-opt/temper/internal/profile"
)

// A live file is one that a counting copy made. Processes may have it mapped, and later ones expect its header,
// so nothing may take its place. Counts can only be added to it where it is.

// LiveMark returns the description of a function with no code. It makes a file live that derives no count.
func LiveMark() []byte { return Describe(nil, &profile.Function{}, nil, false) }

// Derives reports whether any count follows from another, or from a leak.
func Derives(sources []Source) bool {
	return slices.ContainsFunc(sources, func(s Source) bool { return s > Counter })
}

// IsLive reports whether the file at path is a counting copy's, and not one that Encode wrote.
// Encode describes no function that never ran, and derives no count.
func IsLive(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	content, err := readWhole(file, 0)
	if err != nil {
		return false
	}
	d, err := newDecoder(content)
	if err != nil || d.kind != profile.CountsKind {
		return false
	}
	for d.description.Left() > 0 {
		ran := d.readFunction()
		if !ran || Derives(d.sources) {
			return !d.description.Failed()
		}
	}
	return false
}

// ErrOtherCopy says that a live file has no counters for some counts.
var ErrOtherCopy = errors.New("takes only the counts of the counting copy that made it")

// AddToLive adds a profile to the live file at path, which keeps its header and its inode. If it gives ErrOtherCopy,
// nothing has changed. An error reads as the rest of a sentence that starts with the file's name.
//
// A running process does not lock its increments, so one of them may undo an addition. AddToLive repeats those for
// a while, and returns the number of counters for which that was in vain.
func AddToLive(path string, p *profile.Profile) (undone int, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, fmt.Errorf("cannot be written: %w", errors.Unwrap(err))
	}
	defer file.Close() //nolint:errcheck // written only through a mapping
	content, err := readWhole(file, 0)
	if err != nil {
		return 0, err
	}
	additions, ballots, err := additionsFor(content, p)
	if err != nil {
		return 0, err
	}
	const readWrite = syscall.PROT_READ | syscall.PROT_WRITE
	mapped, err := syscall.Mmap(int(file.Fd()), 0, len(content), readWrite, syscall.MAP_SHARED)
	if err != nil {
		return 0, fmt.Errorf("cannot be mapped: %w", err)
	}
	defer syscall.Munmap(mapped) //nolint:errcheck // the range is that of the mapping
	return addAll(mapped, additions, ballots)
}

// addition is an amount for the counter at an offset of the file.
type addition struct{ at, amount uint64 }

func additionsFor(content []byte, p *profile.Profile) ([]addition, []ballot, error) {
	d, err := newDecoder(content)
	if err != nil {
		return nil, nil, err
	}
	if d.header.CountersAt%CounterSize != 0 {
		return nil, nil, errDamaged
	}
	if p.Build != d.program.Build || p.Kind != d.kind {
		return nil, nil, ErrOtherCopy
	}
	var additions []addition
	records := p.ByFunction()
	for d.description.Left() > 0 {
		at := d.header.CountersAt + uint64(d.counters.At)
		d.readFunction()
		record := records[d.function.Addr]
		for i, source := range d.sources {
			if source&^Leaks != Counter {
				continue
			}
			if len(record) > 0 && i < len(record[0].Edges) && record[0].Edges[i].Count.Value > 0 {
				additions = append(additions, addition{at, record[0].Edges[i].Count.Value})
			}
			at += CounterSize
		}
	}
	table, ok := d.findTable()
	if !ok || d.description.Failed() || d.counters.Failed() {
		return nil, nil, errDamaged
	}
	if !readsAs(additions, content, d.header, p) {
		return nil, nil, ErrOtherCopy
	}
	return additions, d.ballotsFor(p, table), nil
}

// readsAs reports whether the file would read as just that profile, if it held nothing but the additions.
func readsAs(additions []addition, content []byte, h header, p *profile.Profile) bool {
	alone := bytes.Clone(content)
	clear(alone[h.CountersAt:])
	for _, a := range additions {
		binary.LittleEndian.PutUint64(alone[a.at:], a.amount)
	}
	read, err := Decode(alone)
	if err != nil || len(read.Functions) != len(p.Functions) {
		return false
	}
	records := read.ByFunction()
	return !slices.ContainsFunc(p.Functions, func(f profile.Function) bool {
		record := records[f.Addr]
		return len(record) != 1 || !slices.Equal(record[0].Edges, f.Edges) || !slices.Equal(record[0].Blocks, f.Blocks)
	})
}

// addAll makes the additions and casts the ballots in a mapped file.
func addAll(mapped []byte, additions []addition, ballots []ballot) (undone int, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if isFaultIn(mapped, cause) {
			err = errors.New("cannot be written: its disk has no space left, or it was cut short")
		} else if cause != nil {
			panic(cause)
		}
	}()
	counter := func(at uint64) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&mapped[at])) }
	// A full disk must show before anything has changed, so this stores to each page first.
	for _, a := range additions {
		counter(a.at).Add(0)
	}
	for _, b := range ballots {
		counter(b.at).Add(0)
	}
	for _, b := range ballots {
		b.cast(counter(b.at))
	}
	const rounds = 1000
	for round := 0; round < rounds && len(additions) > 0; round++ {
		sums := make([]uint64, len(additions))
		for i, a := range additions {
			sums[i] = counter(a.at).Add(a.amount)
		}
		time.Sleep(time.Millisecond)
		var again []addition
		for i, a := range additions {
			if counter(a.at).Load() < sums[i] {
				again = append(again, a)
			}
		}
		additions = again
	}
	return len(additions), nil
}

// isFaultIn reports whether the value of a panic is a memory fault within a mapping. The kernel raises one for a page
// that the file no longer has, or that its disk has no room for.
func isFaultIn(mapped []byte, cause any) bool {
	fault, ok := cause.(interface{ Addr() uintptr })
	if !ok {
		return false
	}
	start := uintptr(unsafe.Pointer(unsafe.SliceData(mapped)))
	return fault.Addr()-start < uintptr(len(mapped))
}

package counts

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
)

// Matches reports whether a file that starts with these bytes is a counts file.
func Matches(start []byte) bool { return bytes.HasPrefix(start, []byte(magic)) }

// Read is Decode for a stream, whose size may be known.
func Read(r io.Reader, size int64) (*profile.Profile, error) {
	file, err := readWhole(r, size)
	if err != nil {
		return nil, err
	}
	return Decode(file)
}

// readWhole takes no more than a header from a stream that is of another kind.
func readWhole(r io.Reader, size int64) ([]byte, error) {
	var file bytes.Buffer
	_, err := file.ReadFrom(io.LimitReader(r, HeaderSize))
	if err == nil && Matches(file.Bytes()) {
		file.Grow(int(size) + bytes.MinRead)
		_, err = file.ReadFrom(r)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return file.Bytes(), nil
}

// Decode reads a file. An error reads as the rest of a sentence that starts with the file's name.
func Decode(file []byte) (*profile.Profile, error) {
	d, err := newDecoder(file)
	if err != nil {
		return nil, err
	}
	p := &profile.Profile{Program: d.program, Kind: d.kind}
	var sitesOf [][2]int // for each function that ran, the range of its sites' numbers
	for d.description.Left() > 0 {
		firstSite := len(d.sites)
		ran := d.readFunction()
		if !ran {
			continue
		}
		f := d.function
		f.Blocks = slices.Clone(f.Blocks)
		f.Edges = slices.Clone(f.Edges)
		f.Calls = slices.Clone(f.Calls)
		p.Functions = append(p.Functions, f)
		sitesOf = append(sitesOf, [2]int{firstSite, len(d.sites)})
	}
	table, ok := d.findTable()
	if !ok || d.description.Failed() || d.counters.Failed() {
		return nil, errDamaged
	}
	votes := d.votesBySite(table)
	for i, sites := range sitesOf {
		f := &p.Functions[i]
		for site := sites[0]; site < sites[1]; site++ {
			f.Targets = append(f.Targets, estimateCalls(votes[site], f.Blocks[d.sites[site].Block].Count.Value)...)
		}
		f.Targets = profile.SumTargets(f.Targets)
	}
	return p, nil
}

// These errors say that a file holds no counts at all. Like the others, they read as the rest of a sentence.
var (
	ErrEmpty       = errors.New("is empty")
	ErrOtherFormat = errors.New("is not a Temper profile")
)

var errDamaged = errors.New("is damaged; delete it and train again")

// newDecoder reads a file as far as its first function.
func newDecoder(file []byte) (*decoder, error) {
	var h header
	truncated := errors.New("is truncated; copy it again, or delete it and train again")
	_, err := binary.Decode(file, binary.LittleEndian, &h)
	switch {
	case len(file) == 0:
		return nil, ErrEmpty
	case !Matches(file):
		return nil, ErrOtherFormat
	case IsUnfinished(file):
		return nil, errors.New("has no counts yet, as its counting copy has not finished making it; run that again")
	case err != nil:
		return nil, truncated
	case h.Version == 0 || h.Version > version:
		return nil, fmt.Errorf("has format version %d, which needs a newer Temper", h.Version)
	case h.CountersAt > uint64(len(file)) || h.Counters > (uint64(len(file))-h.CountersAt)/CounterSize:
		return nil, truncated
	case HeaderSize+uint64(h.DescriptionSize) > h.CountersAt:
		return nil, errDamaged
	}
	description, err := wire.Expand(file[HeaderSize:][:h.DescriptionSize])
	if err != nil {
		return nil, errDamaged
	}
	d := &decoder{header: h, description: wire.Reader{Data: description}, isEntry: map[uint64]bool{}}
	d.counters = wire.Reader{Data: file[h.CountersAt:][:h.Counters*CounterSize]}
	d.program = profile.Program{Name: d.description.Text(), BuildID: []byte(d.description.Text()), Build: h.Build}
	if h.Version > 1 {
		d.kind = min(profile.Kind(d.description.Byte()), profile.BranchesKind)
	}
	return d, nil
}

type decoder struct {
	header                header
	program               profile.Program
	kind                  profile.Kind
	description, counters wire.Reader
	function              profile.Function // reused, since most functions never ran
	sources               []Source
	// These grow with each function that is read.
	sites   []Site
	isEntry map[uint64]bool
}

// readFunction reports whether the function ran.
func (d *decoder) readFunction() (ran bool) {
	r, f := &d.description, &d.function
	*f = profile.Function{
		Addr:   r.Unsigned(),
		Name:   r.Text(),
		Blocks: f.Blocks[:0],
		Edges:  f.Edges[:0],
		Calls:  f.Calls[:0],
	}
	d.isEntry[f.Addr] = true
	flags := r.Byte()
	partial := flags&isPartial != 0
	f.Basis = min(profile.Basis(flags>>basisShift&basisMask), profile.Guessed)
	next := f.Addr
	for range r.Count() {
		b := profile.Block{
			Addr:   next + uint64(r.Signed()),
			Size:   uint32(r.Unsigned()),
			Instrs: uint32(r.Unsigned()),
			Count:  cfg.Known(0),
		}
		f.Blocks = append(f.Blocks, b)
		next = b.Addr + uint64(b.Size)
	}
	ran = d.readEdges()
	block := uint64(0)
	for range r.Count() {
		block += min(r.Unsigned(), uint64(len(f.Blocks)))
		if block >= uint64(len(f.Blocks)) {
			r.Fail()
			return false
		}
		f.Calls = append(f.Calls, profile.Call{
			Block:  int32(block),
			Addr:   f.Blocks[block].Addr + r.Unsigned(),
			Target: r.Unsigned(),
		})
	}
	if flags&isSigned != 0 {
		f.Signature = readSignature(r, f, flags, ran)
	}
	if flags&hasSites != 0 {
		d.readSites()
	}
	if flags&hasTargets != 0 {
		f.Targets = readTargets(r, f)
	}
	if !ran {
		return false
	}
	d.sumOnwardEdges()
	leaked := d.deriveCounts()
	if partial || leaked {
		for i := range f.Blocks {
			f.Blocks[i].Count.Known = f.Blocks[i].Count.Value > 0
		}
		for i := range f.Edges {
			f.Edges[i].Count.Known = f.Edges[i].Count.Value > 0
		}
	}
	return true
}

func (d *decoder) readEdges() (ran bool) {
	d.sources = d.sources[:0]
	r, f := &d.description, &d.function
	from, blocks := int64(profile.Outside), int64(len(f.Blocks))
	for range r.Count() {
		word := r.Unsigned()
		distance := r.Signed()
		from += int64(word >> 4)
		source, to := Source(word>>1&7), from+distance
		e := profile.Edge{From: int32(from), To: int32(to)}
		leaves := word&1 != 0
		if from >= blocks || !leaves && (to < 0 || to >= blocks) {
			r.Fail()
			return false
		}
		if leaves {
			e.To = profile.Outside
			e.Target = f.Addr + uint64(distance)
		}
		if source&^Leaks == Counter {
			e.Count = cfg.Known(d.counters.Fixed(CounterSize))
		}
		ran = ran || e.Count.Value > 0
		f.Edges = append(f.Edges, e)
		d.sources = append(d.sources, source)
	}
	return ran
}

// sumOnwardEdges goes backwards, so a block's outflow is whole by the time that it is needed.
func (d *decoder) sumOnwardEdges() {
	f := &d.function
	outflow := slices.Repeat([]cfg.Count{cfg.Known(0)}, len(f.Blocks))
	for i := range slices.Backward(f.Edges) {
		e := &f.Edges[i]
		if d.sources[i] == Onward && e.To != profile.Outside {
			e.Count = outflow[e.To]
		}
		if e.From != profile.Outside {
			outflow[e.From] = profile.Sum(outflow[e.From], e.Count)
		}
	}
}

// deriveCounts sums the counts of blocks and passes them on to the edges that have no counter.
// Those go forwards, so a block's count is whole by the time that it is needed.
func (d *decoder) deriveCounts() (leaked bool) {
	f := &d.function
	for _, derived := range []bool{false, true} {
		for i := range f.Edges {
			e := &f.Edges[i]
			if derived != (d.sources[i]&^Leaks == Block) {
				continue
			}
			if derived && e.From != profile.Outside {
				e.Count = f.Blocks[e.From].Count
			}
			if e.To != profile.Outside {
				f.Blocks[e.To].Count = profile.Sum(f.Blocks[e.To].Count, e.Count)
			}
			leaked = leaked || e.Count.Value > 0 && d.sources[i]&Leaks != 0
		}
	}
	return leaked
}

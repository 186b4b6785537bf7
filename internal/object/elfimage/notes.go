package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"iter"
)

const (
	noteHeaderSize = 12
	noteBuildID    = 3 // with the owner GNU
	noteProbe      = 3 // with the owner stapsdt

	probeSection = ".note.stapsdt"
)

type note struct {
	owner       string
	kind        uint32
	description []byte
	offset      uint64 // of the description, in the file
}

func (img *Image) notes(s *Section) iter.Seq[note] {
	return func(yield func(note) bool) {
		data, align := img.Content(s), uint64(4)
		if s != nil && s.Addralign == 8 {
			align = 8
		}
		for at := uint64(0); at+noteHeaderSize <= uint64(len(data)); {
			start := AlignUp(at+noteHeaderSize+uint64(binary.LittleEndian.Uint32(data[at:])), align)
			end := start + uint64(binary.LittleEndian.Uint32(data[at+4:]))
			if end > uint64(len(data)) {
				return
			}
			owner := string(cString(data[:start], at+noteHeaderSize))
			if !yield(note{owner, binary.LittleEndian.Uint32(data[at+8:]), data[start:end], s.Off + start}) {
				return
			}
			at = AlignUp(end, align)
		}
	}
}

func appendNote(b []byte, n note) []byte {
	for _, field := range []uint32{uint32(len(n.owner) + 1), uint32(len(n.description)), n.kind} {
		b = binary.LittleEndian.AppendUint32(b, field)
	}
	b = padTo(append(append(b, n.owner...), 0), 4)
	return padTo(append(b, n.description...), 4)
}

func padTo(b []byte, align uint64) []byte {
	return append(b, make([]byte, AlignUp(uint64(len(b)), align)-uint64(len(b)))...)
}

// BuildID returns the GNU build id and its address, or nil.
func (img *Image) BuildID() (id []byte, addr uint64) {
	for i := range img.Sections {
		if s := &img.Sections[i]; s.is(elf.SHT_NOTE) && s.Loaded() {
			for n := range img.notes(s) {
				if n.owner == "GNU" && n.kind == noteBuildID && len(n.description) > 0 {
					return n.description, n.offset - s.Off + s.Addr
				}
			}
		}
	}
	return nil, 0
}

func (img *Image) probeNotes(yield func(note) bool) {
	for n := range img.notes(img.Section(probeSection)) {
		if n.owner == "stapsdt" && n.kind == noteProbe && len(n.description) >= 8 && !yield(n) {
			return
		}
	}
}

// Probes returns the addresses of the statically defined tracing probes.
func (img *Image) Probes() []uint64 {
	var addrs []uint64
	for n := range img.probeNotes {
		addrs = append(addrs, binary.LittleEndian.Uint64(n.description))
	}
	return addrs
}

package debugfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Identity is what a program says about its debug file. Either part may be missing.
type Identity struct {
	BuildID []byte
	Link    Link
}

// Link is the content of a [elfimage.DebugLinkSection].
type Link struct {
	Name string
	CRC  uint32
}

// IdentityOf returns what a program says about its debug file.
func IdentityOf(program *elfimage.Image) Identity {
	return Identity{buildID(program), linkOf(program)}
}

// buildID also reads the note of a supplementary file, which is not loaded.
func buildID(img *elfimage.Image) []byte {
	for i := range img.Sections {
		if s := &img.Sections[i]; elf.SectionType(s.Type) == elf.SHT_NOTE {
			if id := buildIDAmong(img.Content(s)); id != nil {
				return id
			}
		}
	}
	return nil
}

// buildIDAmong returns the build id in a section of notes, or nil.
func buildIDAmong(notes []byte) []byte {
	const headerSize, kindBuildID = 12, 3
	for len(notes) >= headerSize {
		start := headerSize + elfimage.AlignUp(uint64(binary.LittleEndian.Uint32(notes)), 4)
		end := start + uint64(binary.LittleEndian.Uint32(notes[4:]))
		if end > uint64(len(notes)) {
			break
		}
		kind, owner := binary.LittleEndian.Uint32(notes[8:]), notes[headerSize:start]
		if kind == kindBuildID && string(owner) == "GNU\x00" && end > start {
			return notes[start:end]
		}
		notes = notes[min(elfimage.AlignUp(end, 4), uint64(len(notes))):]
	}
	return nil
}

// LinkTo returns the link to a debug file, which has a name and a content.
func LinkTo(name string, content []byte) Link { return Link{name, crc32.ChecksumIEEE(content)} }

// Encode returns the link as its section holds it.
func (l Link) Encode() []byte {
	name := make([]byte, elfimage.AlignUp(uint64(len(l.Name))+1, 4))
	copy(name, l.Name)
	return binary.LittleEndian.AppendUint32(name, l.CRC)
}

func linkOf(program *elfimage.Image) Link {
	content := program.Content(program.Section(elfimage.DebugLinkSection))
	name, _, _ := bytes.Cut(content, []byte{0})
	at := elfimage.AlignUp(uint64(len(name))+1, 4)
	if at+4 > uint64(len(content)) {
		return Link{}
	}
	return Link{string(name), binary.LittleEndian.Uint32(content[at:])}
}

// check reports why a file is not the debug file that is meant, as the rest of a sentence that starts with its path.
// The build id decides where there are two, since tools that compress a debug file leave the link's checksum stale.
func (want Identity) check(file *elfimage.Image) error {
	id := buildID(file)
	switch {
	case len(id) > 0 && len(want.BuildID) > 0:
		if !bytes.Equal(id, want.BuildID) {
			return fmt.Errorf("is of another build: its build id is %x, and the program's is %x", id, want.BuildID)
		}
	case want.Link.Name != "":
		if sum := crc32.ChecksumIEEE(file.Data); sum != want.Link.CRC {
			return fmt.Errorf("is of another build: its checksum is %08x, and the program's link has %08x",
				sum, want.Link.CRC)
		}
	case len(id) > 0:
		return fmt.Errorf("is of another build: its build id is %x, and the program has none", id)
	case len(want.BuildID) > 0:
		return fmt.Errorf("is of another build: it has no build id, and the program's is %x", want.BuildID)
	}
	return nil
}

// CheckDescribes reports that the file has its code at other addresses than a program. That is all that can be known
// of a program with neither a build id nor a link. It also tells builds apart that were given one fixed build id.
func (f *File) CheckDescribes(program *elfimage.Image) error {
	for i := range program.Sections {
		s := &program.Sections[i]
		if !s.Executable() {
			continue
		}
		described := f.Section(s.Name)
		if described != nil && (described.Addr != s.Addr || described.Size != s.Size) {
			return f.unsuitable(fmt.Errorf("is of another build: its section %s has another address or size", s.Name))
		}
	}
	// Go's own build id is a note too.
	const goNote = ".note.go.buildid"
	note := f.Content(f.Section(goNote))
	if note != nil && !bytes.Equal(note, program.Content(program.Section(goNote))) {
		return f.unsuitable(errors.New("is of another build: it has another Go build id"))
	}
	if elf.Type(f.Header.Type) != elf.Type(program.Header.Type) {
		return f.unsuitable(errors.New("is not the debug file of this kind of program"))
	}
	return nil
}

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

// LinkSection names a program's debug file, and has that file's checksum.
const LinkSection = ".gnu_debuglink"

// Identity is what a program says about its debug file. Either part may be missing.
type Identity struct {
	BuildID []byte
	Link    Link
}

// Link is the content of a [LinkSection].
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
	if id, _ := img.BuildID(); id != nil {
		return id
	}
	const headerSize = 16 // with the owner's name
	note := img.Content(img.Section(".note.gnu.build-id"))
	if len(note) <= headerSize {
		return nil
	}
	return note[headerSize:min(headerSize+int(binary.LittleEndian.Uint32(note[4:])), len(note))]
}

func linkOf(program *elfimage.Image) Link {
	content := program.Content(program.Section(LinkSection))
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
			return f.mismatch(fmt.Errorf("is of another build: its section %s has another address or size", s.Name))
		}
	}
	// Go's own build id is a note too.
	const goNote = ".note.go.buildid"
	if note := f.Content(f.Section(goNote)); note != nil && !bytes.Equal(note, program.Content(program.Section(goNote))) {
		return f.mismatch(errors.New("is of another build: it has another Go build id"))
	}
	if elf.Type(f.Header.Type) != elf.Type(program.Header.Type) {
		return f.mismatch(errors.New("is not the debug file of this kind of program"))
	}
	return nil
}

func (f *File) mismatch(err error) error { return &elfimage.FormatError{Path: f.OnHost(), Err: err} }

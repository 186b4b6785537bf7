package record

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// buildIDs remembers the files that have been read, since a server's workers all map the same ones.
type buildIDs map[fileIdentity][]byte

type fileIdentity struct {
	path  string
	inode uint64
}

func (ids buildIDs) of(m perfdata.Mapping) []byte {
	file := fileIdentity{m.Path, m.Inode}
	if ids[file] == nil {
		ids[file] = buildIDOf(m)
	}
	return ids[file]
}

// buildIDOf reads the build id of a mapped file, or returns nil.
func buildIDOf(m perfdata.Mapping) []byte {
	f := openMapped(m)
	if f == nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	return buildIDIn(f)
}

// openMapped returns nil unless a mapping is of an ELF file that can be read. The process may have another root folder,
// and its program may have been replaced since it started.
func openMapped(m perfdata.Mapping) *elf.File {
	if !strings.HasPrefix(m.Path, "/") || strings.HasPrefix(m.Path, "//") {
		return nil
	}
	pid := int(m.PID)
	mapped := fmt.Sprintf("map_files/%x-%x", m.Start, m.Start+m.Size) // only root may open these
	paths := []string{proctree.Path(pid, mapped)}
	if program, _ := os.Readlink(proctree.Path(pid, "exe")); program == m.Path {
		paths = append(paths, proctree.Path(pid, "exe"))
	}
	for _, path := range append(paths, proctree.Path(pid, "root"+m.Path), m.Path) {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if f, err := elf.Open(path); err == nil {
			return f
		}
	}
	return nil
}

// buildIDIn looks in sections too, since Go's linker leaves the note out of the note segment.
func buildIDIn(f *elf.File) []byte {
	var places []io.Reader
	if s := f.Section(".note.gnu.build-id"); s != nil {
		places = append(places, s.Open())
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_NOTE {
			places = append(places, p.Open())
		}
	}
	const headerSize, gnuBuildID = 12, 3
	for _, place := range places {
		notes, _ := io.ReadAll(io.LimitReader(place, 64<<10))
		for len(notes) >= headerSize {
			nameSize, size := int(f.ByteOrder.Uint32(notes)), int(f.ByteOrder.Uint32(notes[4:]))
			start := headerSize + (nameSize+3)&^3
			if start+size > len(notes) {
				break
			}
			if f.ByteOrder.Uint32(notes[8:]) == gnuBuildID && string(notes[headerSize:start]) == "GNU\x00" {
				return notes[start : start+size]
			}
			notes = notes[min(len(notes), start+(size+3)&^3):]
		}
	}
	return nil
}

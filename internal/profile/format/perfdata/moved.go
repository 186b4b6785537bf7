package perfdata

import (
	"bytes"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

// withScratch is like with for memory that the process may have filled by itself. Where that replaces a file's code,
// it keeps the file's offsets, in a module of its own.
func (s addressSpace) withScratch(m mapping, modules *modules) addressSpace {
	var moved []mapping
	// A recorder that comes late sees only what is left of the file's mapping, which is the part before the first huge
	// page.
	before := s.find(m.start - 1)
	if !modules.live && before != nil && before.end == m.start && before.mayHaveMovedTo(m) {
		moved = append(moved, before.movedPart(m.start, m.end, modules))
	}
	for _, under := range s[s.after(m.start):] {
		if under.start >= m.end {
			break
		}
		if under.mayHaveMovedTo(m) {
			moved = append(moved, under.movedPart(max(under.start, m.start), min(under.end, m.end), modules))
		}
	}
	s = s.with(m)
	for _, part := range moved {
		s = s.with(part)
	}
	return s
}

// mayHaveMovedTo is false unless m is of a file. Scratch memory has a build id if it is another program that runs from
// there, and also if the first page of this one was copied to it.
func (m mapping) mayHaveMovedTo(scratch mapping) bool {
	path, id := m.module.Path, scratch.module.BuildID
	isFile := strings.HasPrefix(path, "/") && !profile.IsAnonymous(path)
	return isFile && m.module != scratch.module && (len(id) == 0 || bytes.Equal(id, m.module.BuildID))
}

func (m mapping) movedPart(start, end uint64, modules *modules) mapping {
	moved := m.module
	if !moved.IsMoved() {
		moved = modules.named(moved.Path+profile.MovedSuffix, moved.BuildID)
	}
	return mapping{start, end, m.offset + start - m.start, moved}
}

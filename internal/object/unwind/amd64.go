package unwind

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The columns of x86-64. [isa.Arch] has those of any architecture.
const (
	StackPointer  = 7
	ReturnAddress = 16
)

var amd64Frames = Frames{img: &elfimage.Image{Arch: elfimage.ArchOf(elf.EM_X86_64)}}

// AtEntry is [Frames.AtEntry] for x86-64.
func (s *State) AtEntry() bool { return amd64Frames.AtEntry(s) }

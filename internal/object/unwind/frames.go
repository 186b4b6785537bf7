// Package unwind reads a program's call frame information and exception tables,
// and writes them again so that they cover the copies too.
package unwind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Frames is the content of an .eh_frame section.
type Frames struct {
	CIEs []CIE
	FDEs []FDE // by address; those that cover nothing are left out

	img   *elfimage.Image
	data  []byte
	addr  uint64
	lsdas []uint64 // ascending
}

// CIE holds what several FDEs share.
type CIE struct {
	Personality uint64 // the routine, or the slot that points to it; zero for none
	Signal      bool
	Protection  Protection

	record        []byte
	personalityAt int // within record
	initial       Row
	initialErr    error
	codeAlign     uint64
	dataAlign     int64
	returnColumn  uint64
	augmented     bool

	addressEncoding, lsdaEncoding, personalityEncoding encoding
}

// Protection says what an unwinder must know about the way in which frames are protected.
type Protection struct {
	SecondKey   bool // return addresses are signed with the key B, not A
	TaggedStack bool // the frame's memory may have tags, which must be cleared on leaving it
}

// FDE describes the frames of the code from Start up to End.
type FDE struct {
	Start, End uint64
	LSDA       uint64 // the exception table; zero for none
	CIE        int32
	// Anchored says that the record has bytes which may mean something else at another address, so it must stay.
	Anchored bool

	record, program, recordEnd uint32 // offsets in the section
}

// Read parses an image's .eh_frame, if it has one.
// An error reads as the rest of a sentence that starts with the file's name.
func Read(img *elfimage.Image) (*Frames, error) {
	section := img.Section(elfimage.FrameSection)
	if section == nil || !section.Loaded() || !section.InFile() {
		return &Frames{img: img}, nil
	}
	if len(img.RelocationsIn(section.Addr, section.Addr+section.Size)) > 0 {
		return nil, errors.New("has unwind tables that the loader relocates; build it with -fPIC")
	}
	f := &Frames{img: img, data: img.Content(section), addr: section.Addr}
	cieAt := map[int]int32{}
	for at := 0; at+4 <= len(f.data); {
		c := newCursor(f.data, f.addr, at)
		length := c.Fixed(4)
		if length == 0 { // a terminator, which some linkers leave between the records
			at += 4
			continue
		}
		end := at + 4 + int(min(length, uint64(c.Left())))
		c.Data = f.data[:end]
		back := int(c.Fixed(4)) // the distance to an FDE's CIE
		if back == 0 {
			cieAt[at] = int32(len(f.CIEs))
			f.CIEs = append(f.CIEs, f.readCIE(&c, at))
		} else if cie, ok := cieAt[at+4-back]; ok {
			f.readFDE(&c, at, cie)
		} else {
			c.Fail()
		}
		if c.Failed() || uint64(end-at-4) != length {
			return nil, fmt.Errorf("has a damaged or unknown record at offset %#x of .eh_frame; "+
				"copy or build it again", at)
		}
		at = end
	}
	slices.SortStableFunc(f.FDEs, func(a, b FDE) int { return cmp.Compare(a.Start, b.Start) })
	slices.Sort(f.lsdas)
	return f, nil
}

func (f *Frames) readCIE(c *cursor, start int) CIE {
	cie := CIE{record: c.Data[start:], lsdaEncoding: omitted, personalityEncoding: omitted}
	version := c.Byte()
	augmentation := c.CString()
	cie.codeAlign = c.Unsigned()
	cie.dataAlign = c.Signed()
	switch version {
	case 1:
		cie.returnColumn = uint64(c.Byte())
	case 3:
		cie.returnColumn = c.Unsigned()
	default:
		c.Fail()
	}
	letters, augmented := strings.CutPrefix(augmentation, "z")
	programAt := c.At
	cie.augmented = augmented
	if augmented {
		size := c.Count()
		programAt = c.At + size
	}
	for _, letter := range letters {
		switch letter {
		case 'R':
			cie.addressEncoding = encoding(c.Byte())
		case 'L':
			cie.lsdaEncoding = encoding(c.Byte())
		case 'P':
			cie.personalityEncoding = encoding(c.Byte())
			cie.personalityAt = c.At - start
			cie.Personality = c.pointer(cie.personalityEncoding)
		case 'S':
			cie.Signal = true
		case 'B':
			cie.Protection.SecondKey = true
		case 'G':
			cie.Protection.TaggedStack = true
		default:
			c.Fail()
		}
	}
	isForeign := cie.Protection != Protection{} && !f.img.Arch.CFI.SignsReturnAddresses()
	if isForeign || !c.hasOnlyZerosUpTo(programAt) {
		c.Fail()
	} else if program := c.Data[programAt:]; movablePrefix(&f.img.Arch.CFI, program) < len(program) {
		c.Fail()
	}
	m := interpreter{arch: f.img.Arch, cie: &cie}
	cie.initialErr = m.run(newCursor(c.Data, f.addr, programAt), 0, 0, nil)
	cie.initial = m.row
	return cie
}

func (f *Frames) readFDE(c *cursor, start int, cieIndex int32) {
	cie := &f.CIEs[cieIndex]
	fde := FDE{CIE: cieIndex, record: uint32(start), recordEnd: uint32(len(c.Data))}
	fde.Start = c.pointer(cie.addressEncoding)
	fde.End = fde.Start + c.number(cie.addressEncoding)
	if cie.augmented {
		size := c.Count()
		programAt := c.At + size
		if cie.lsdaEncoding != omitted && size > 0 {
			fde.LSDA = c.pointer(cie.lsdaEncoding)
			f.lsdas = append(f.lsdas, fde.LSDA)
		}
		fde.Anchored = !c.hasOnlyZerosUpTo(programAt)
		c.At = programAt
	}
	fde.program = uint32(c.At)
	if program := c.Data[min(c.At, len(c.Data)):]; movablePrefix(&f.img.Arch.CFI, program) < len(program) {
		fde.Anchored = true
	}
	if fde.Start != 0 && fde.End > fde.Start && fde.End <= elfimage.AddressLimit {
		f.FDEs = append(f.FDEs, fde)
	}
}

// Find returns the index of the FDE that covers addr, or -1.
func (f *Frames) Find(addr uint64) int {
	i := sort.Search(len(f.FDEs), func(i int) bool { return f.FDEs[i].Start > addr }) - 1
	if i < 0 || addr >= f.FDEs[i].End {
		return -1
	}
	return i
}

// Address returns where an FDE's record is loaded.
func (f *Frames) Address(fde *FDE) uint64 { return f.addr + uint64(fde.record) }

// SameRules reports whether two CIEs, perhaps of different files, mean the same.
func (c *CIE) SameRules(other *CIE) bool {
	return c.Personality == other.Personality && c.personalityEncoding == other.personalityEncoding &&
		c.Signal == other.Signal && c.Protection == other.Protection && c.returnColumn == other.returnColumn &&
		c.codeAlign == other.codeAlign && c.dataAlign == other.dataAlign &&
		string(c.program()) == string(other.program())
}

// StartsAlike reports whether the rows of an FDE with one CIE mean the same in an FDE with the other.
func (c *CIE) StartsAlike(other *CIE) bool {
	return c.Signal == other.Signal && c.Protection == other.Protection && c.returnColumn == other.returnColumn &&
		c.codeAlign == other.codeAlign && c.dataAlign == other.dataAlign && c.initial.State == other.initial.State
}

// program returns the end of the record, after everything that depends on where the record stands.
func (c *CIE) program() []byte {
	if c.personalityEncoding == omitted {
		return c.record
	}
	return c.record[c.personalityAt+c.personalityEncoding.size():]
}

// Program returns an FDE's call frame instructions.
func (f *Frames) Program(fde *FDE) []byte { return f.data[fde.program:fde.recordEnd] }

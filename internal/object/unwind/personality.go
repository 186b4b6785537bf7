package unwind

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Personality says how much is known of the routine that reads an FDE's exception table.
type Personality uint8

// The grades.
const (
	// Ordinary stands for no routine, or for that of C, C++, Rust or Ada. Those read a table afresh for each
	// frame, so a function may have several.
	Ordinary Personality = iota
	// Unidentified is a routine of a stripped file that is not shown to be ordinary.
	Unidentified
	// Foreign is any other. Those of D, for instance, take two frames for one function's if their tables are the same.
	Foreign
)

// Personalities grades the routine of each CIE.
func (f *Frames) Personalities() []Personality {
	grades := make([]Personality, len(f.CIEs))
	byPointer := map[uint64]Personality{0: Ordinary}
	var classes *classSites
	for i := range f.CIEs {
		cie := &f.CIEs[i]
		if _, graded := byPointer[cie.Personality]; !graded {
			addr, names := f.routineAddress(cie), f.RoutineNames(cie)
			if len(names) == 0 && classes == nil {
				classes = f.findClasses()
			}
			byPointer[cie.Personality] = classes.grade(addr, names)
		}
		grades[i] = byPointer[cie.Personality]
	}
	return grades
}

// indirect marks an encoding whose pointer leads to a slot that holds the address.
const indirect encoding = 0x80

// routineAddress returns where a CIE's personality routine is, or zero if the loader looks it up.
func (f *Frames) routineAddress(cie *CIE) uint64 {
	if cie.personalityEncoding&indirect == 0 {
		return cie.Personality
	}
	addr, _ := f.img.Pointer(cie.Personality)
	return addr
}

// RoutineNames returns the symbols of a CIE's personality routine.
func (f *Frames) RoutineNames(cie *CIE) (names []string) {
	if name := f.img.ImportIn(cie.Personality); name != "" && cie.personalityEncoding&indirect != 0 {
		return []string{name}
	}
	// The symbol of an import has a value too, if its PLT entry stands for it.
	addr := f.routineAddress(cie)
	for _, table := range [][]elfimage.Symbol{f.img.DynSymbols, f.img.Symbols} {
		for i := range table {
			if s := &table[i]; s.Value == addr && s.Name != "" && addr != 0 && !f.img.IsMapping(s) {
				names = append(names, s.Name)
			}
		}
	}
	return names
}

// classSites says which runtimes' exception classes the code of a file holds. A runtime marks its exceptions with
// eight such letters, which a stripped file still has.
type classSites struct {
	ordinary map[uint64]bool // the functions that hold an ordinary class, and their own personality routines
	foreign  bool
}

func (c *classSites) grade(addr uint64, names []string) Personality {
	ordinaryNames := []string{
		"__gcc_personality_v0", "__gxx_personality_v0", "rust_eh_personality", "__gnat_personality_v0",
	}
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return slices.Contains(ordinaryNames, name) }):
		return Ordinary
	case len(names) > 0, c.foreign:
		return Foreign
	case c.ordinary[addr]:
		return Ordinary
	}
	return Unidentified
}

func (f *Frames) findClasses() *classSites {
	// A class is a big-endian number, which code compares with or subtracts. Newer Rust keeps the letters' order.
	number := func(letters string) uint64 { return binary.BigEndian.Uint64([]byte(letters)) }
	cxx, rust := number("GNUCC++\x00"), number("MOZ\x00RUST")
	sites := &classSites{ordinary: map[uint64]bool{}}
	ordinary := []uint64{cxx, -cxx, number("CLNGC++\x00"), number("GNU-Ada\x00"), rust, bits.ReverseBytes64(rust)}
	for _, class := range ordinary {
		for _, fde := range f.holdersOf(class) {
			sites.ordinary[fde.Start] = true
			if cie := &f.CIEs[fde.CIE]; cie.Personality != 0 {
				sites.ordinary[f.routineAddress(cie)] = true
			}
		}
	}
	// D's routines also know the class of C++.
	for _, class := range []uint64{number("GNUCD\x00\x00\x00"), number("DMD\x00D\x00\x00\x00")} {
		sites.foreign = sites.foreign || len(f.holdersOf(class)) > 0
	}
	return sites
}

// holdersOf returns the FDEs of the code that has a 64-bit constant.
func (f *Frames) holdersOf(constant uint64) (holders []*FDE) {
	for i := range f.img.Sections {
		s := &f.img.Sections[i]
		for code := f.img.Content(s); s.Executable(); {
			at := f.img.Arch.Idioms.FindConstant(code, constant)
			if at < 0 {
				break
			}
			if index := f.Find(s.Addr + s.Size - uint64(len(code)-at)); index >= 0 {
				holders = append(holders, &f.FDEs[index])
			}
			code = code[at+int(f.img.Arch.PCQuantum):]
		}
	}
	return holders
}

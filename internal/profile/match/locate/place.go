package locate

import (
	"bytes"
	"debug/elf"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/profile"
)

// A module without the program's build id must fit its code at so many different addresses. An address of other code
// starts an instruction by chance less than one time in three.
const (
	proofIfNamed  = 1  // it has the program's name, or its path leads to the program
	proofIfLikely = 4  // it took the place of the program's code, or the user says that the program ran
	proofAlone    = 32 // nothing else speaks for it
)

// A reading turns a place into an address in a file's code, or Elsewhere.
type reading func(profile.Place) uint64

// placement is a module as one form of the program has it.
type placement struct {
	*Observations
	address reading
	// proof counts the different addresses that start instructions, and is zero if the module does not fit.
	proof int
	// whole says that no sample lies outside the form's code.
	whole bool
}

// place returns a module's counts if it is some form of the program. A build id settles that. With none,
// the file must have the right name or path, and the addresses must fit.
func (l *Locator) place(m *profile.Module) *placement {
	named := l.hasName(m) || m.Path == ""
	own, _ := l.program.Image.BuildID()
	if !sameID(m.BuildID, own) {
		for _, f := range l.forms[1:] {
			if p := l.placeIn(f, m, named); p != nil {
				return p
			}
		}
		if f := l.atRecordedPath(m.File()).form; f != nil {
			if p := l.placeIn(f, m, true); p != nil {
				return p
			}
		}
	}
	return l.placeIn(l.forms[0], m, named)
}

func (l *Locator) placeIn(f *form, m *profile.Module, named bool) *placement {
	id, _ := f.BuildID()
	identified := sameID(m.BuildID, id)
	contradicted := len(id) > 0 && hasID(m) && !l.opts.IgnoreBuildID
	if !identified && (!named || contradicted) {
		return nil
	}
	p := l.read(f, m)
	switch {
	case m.IsMoved():
		if p.proof < proofIfLikely {
			return nil
		}
	case !identified && p.proof < proofIfNamed:
		return nil
	}
	return p
}

// read returns a module by the first reading that fits, or else by the usual one.
func (l *Locator) read(f *form, m *profile.Module) *placement {
	all := readings(f.Image, m)
	usual := l.readAs(f, m, all[0])
	if usual.proof > 0 {
		return usual
	}
	for _, other := range all[1:] {
		if p := l.readAs(f, m, other); p.proof >= proofIfLikely {
			return p
		}
	}
	return usual
}

func (l *Locator) readAs(f *form, m *profile.Module, address reading) *placement {
	p := &placement{Observations: translate(m, address), address: address}
	p.whole = Total(p.Samples) == Total(m.Samples)
	if f.origins != nil {
		p.Observations = wayBack{l.program, f.origins, f.Image}.all(p.Observations)
	}
	if f.origins != nil || l.sameLines(m, address) {
		p.proof = p.fit(l.program)
	}
	return p
}

// readings returns what a module's places may mean, the usual first. Continuous profilers take the load address off
// theirs, each in its own way, and their files do not say which.
func readings(img *elfimage.Image, m *profile.Module) []reading {
	asLinked := func(place profile.Place) uint64 { return inCode(img, uint64(place), false) }
	asOffsets := func(place profile.Place) uint64 { return inCode(img, uint64(place), true) }
	first := img.Segment(elf.PT_LOAD).Vaddr
	fromFirst := func(place profile.Place) uint64 { return inCode(img, first+uint64(place), false) }
	switch {
	case profile.IsAnonymous(m.Path):
		return []reading{asLinked}
	case m.Space == profile.FileOffsets:
		return []reading{asOffsets}
	case img.Movable():
		return []reading{fromFirst, asLinked, asOffsets}
	}
	return []reading{asLinked, asOffsets}
}

// inCode returns the address of a byte of a file's code, or Elsewhere.
func inCode(img *elfimage.Image, place uint64, isOffset bool) uint64 {
	for _, s := range img.Segments {
		start := s.Vaddr
		if isOffset {
			start = s.Off
		}
		if elf.ProgType(s.Type) == elf.PT_LOAD && elf.ProgFlag(s.Flags)&elf.PF_X != 0 && place-start < s.Filesz {
			return s.Vaddr + place - start
		}
	}
	return Elsewhere
}

// unplaced returns the sources of a module that have no address in the program.
func (p *placement) unplaced(m *profile.Module) (sources []profile.Source) {
	for _, source := range m.Sources {
		if source.Place == profile.Elsewhere || p.address(source.Place) == Elsewhere {
			sources = append(sources, source)
		}
	}
	return sources
}

// sameLines reports whether a Go program has at a module's addresses the functions and lines that the module has there.
func (l *Locator) sameLines(m *profile.Module, address reading) bool {
	if l.program.Go == nil {
		return true
	}
	var positions gotables.Positions
	for _, source := range m.Sources {
		addr := address(source.Place)
		function := l.program.Go.Find(addr)
		if function == nil || source.Samples == 0 || len(source.Frames) == 0 || source.Frames[0].Line == 0 {
			continue
		}
		positions.Read(l.program.Go, function)
		same := false
		for at := range positions.At(addr) { // the profile leaves out inlined wrappers
			same = same || at.Line == source.Frames[0].Line
		}
		if !same {
			return false
		}
	}
	return true
}

func hasID(m *profile.Module) bool { return len(bytes.Trim(m.BuildID, "\x00")) > 0 }

// sameID reports whether a recorded build id is a file's. perf cuts ids to 20 bytes, or pads them to that with zeros,
// and BOLT takes any prefix.
func sameID(recorded, id []byte) bool {
	recorded = bytes.TrimRight(recorded, "\x00")
	return len(recorded) > 0 && bytes.HasPrefix(id, recorded)
}

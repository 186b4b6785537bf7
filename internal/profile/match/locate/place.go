package locate

import (
	"bytes"
	"debug/elf"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
)

// A placeDecoder turns a place into an address in a file's code, or Elsewhere.
type placeDecoder func(profile.Place) uint64

// A placement is a module as it would be in one variant of the program.
type placement struct {
	*Observations
	addressOf placeDecoder
	// fit counts the different addresses that start instructions, and is zero if the module does not fit.
	fit int
	// witnesses counts those that would hardly fit another build's code, if instructions have one length.
	witnesses int
	// allInCode says that no sample lies outside the variant's code.
	allInCode bool
}

// place returns a module's counts if it is some variant of the program. A build id settles that. With none,
// the file must have the right name or path, and the addresses must fit.
func (l *Locator) place(m *profile.Module) *placement {
	named := l.hasName(m) || m.Path == ""
	ownID, _ := l.program.Image.BuildID()
	if !sameID(m.BuildID, ownID) {
		for _, v := range l.variants[1:] {
			if p := l.placeIn(v, m, named); p != nil {
				return p
			}
		}
		if v := l.atRecordedPath(m.File()).variant; v != nil {
			if p := l.placeIn(v, m, true); p != nil {
				return p
			}
		}
	}
	return l.placeIn(l.variants[0], m, named)
}

// placeIn returns nil unless the module is shown to be the variant. named says that its name or path suggests so.
func (l *Locator) placeIn(v *variant, m *profile.Module, named bool) *placement {
	id, _ := v.BuildID()
	identified := sameID(m.BuildID, id)
	contradicted := len(id) > 0 && hasID(m) && !l.opts.IgnoreBuildID
	if !identified && (!named || contradicted) {
		return nil
	}
	p := l.decode(v, m)
	evidence := l.evidence(p)
	switch {
	case m.IsMoved() && evidence < minFitIfLikely:
		return nil
	case !identified && evidence < minFitIfNamed:
		return nil
	}
	return p
}

// decode places a module by the first decoder that fits, or else by the usual one.
func (l *Locator) decode(v *variant, m *profile.Module) *placement {
	decoders := placeDecoders(v.Image, m)
	usual := l.decodeWith(v, m, decoders[0])
	if usual.fit > 0 {
		return usual
	}
	for _, other := range decoders[1:] {
		if p := l.decodeWith(v, m, other); p.fit >= minFitIfLikely {
			return p
		}
	}
	return usual
}

func (l *Locator) decodeWith(v *variant, m *profile.Module, addressOf placeDecoder) *placement {
	p := &placement{Observations: translate(m, addressOf), addressOf: addressOf}
	p.allInCode = Total(p.Samples) == Total(m.Samples)
	lines, areSame := 0, true
	if v.origins != nil {
		p.Observations = newBackMapper(l.program, v).mapBack(p.Observations)
	} else {
		lines, areSame = l.sameLines(m, addressOf)
	}
	if areSame {
		p.fit = p.countFitting(l.program)
	}
	if p.fit > 0 && !fitTellsBuildsApart(l.program.Arch) {
		heard := p.hearWitnesses(l.program)
		p.witnesses = lines + heard.agree
		if heard.contradicts() {
			p.fit = 0
		}
	}
	return p
}

// placeDecoders returns what a module's places may mean, the usual first. Continuous profilers take the load address
// off theirs, each in its own way, and their files do not say which.
func placeDecoders(img *elfimage.Image, m *profile.Module) []placeDecoder {
	asLinked := func(place profile.Place) uint64 { return inCode(img, uint64(place), false) }
	asOffsets := func(place profile.Place) uint64 { return inCode(img, uint64(place), true) }
	base := img.Segment(elf.PT_LOAD).Vaddr
	fromBase := func(place profile.Place) uint64 { return inCode(img, base+uint64(place), false) }
	switch {
	case profile.IsAnonymous(m.Path):
		return []placeDecoder{asLinked}
	case m.Space == profile.FileOffsets:
		return []placeDecoder{asOffsets}
	case img.Movable():
		return []placeDecoder{fromBase, asLinked, asOffsets}
	}
	return []placeDecoder{asLinked, asOffsets}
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
		if source.Place == profile.Elsewhere || p.addressOf(source.Place) == Elsewhere {
			sources = append(sources, source)
		}
	}
	return sources
}

func hasID(m *profile.Module) bool { return len(bytes.Trim(m.BuildID, "\x00")) > 0 }

// sameID reports whether a recorded build id is a file's. perf cuts ids to 20 bytes, or pads them to that with zeros,
// and BOLT takes any prefix.
func sameID(recorded, id []byte) bool {
	recorded = bytes.TrimRight(recorded, "\x00")
	return len(recorded) > 0 && bytes.HasPrefix(id, recorded)
}

package backtrace

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/present/crashlog"
)

// pageSize is the smallest unit in which a file is moved when it is loaded.
const pageSize = 4096

// placeByOffsets gives an address as linked to each frame that has an offset with just one meaning in the program.
func (a *annotation) placeByOffsets() {
	for i := range a.frames {
		f := &a.frames[i]
		if f.owner == foreign {
			continue
		}
		places := a.placesOf(f)
		if f.From != crashlog.FromLinkedZero {
			places = agreeingWith(f.PC, places)
		}
		switch {
		case len(places) == 1:
			f.addr, f.isPlaced = places[0], true
		case len(places) == 0 && f.From != crashlog.NoOffset:
			a.disown(f)
		}
	}
}

// agreeingWith keeps the addresses as linked that can have been at pc, unless that is zero.
func agreeingWith(pc uint64, places []uint64) []uint64 {
	return slices.DeleteFunc(places, func(addr uint64) bool { return pc != 0 && (pc-addr)%pageSize != 0 })
}

// disown leaves a frame alone whose offset counts from something that the program lacks.
func (a *annotation) disown(f *frame) {
	if f.owner == ours {
		a.warn(a.otherBuild())
	}
	f.owner = foreign
}

func (a *annotation) placesOf(f *frame) []uint64 {
	switch f.From {
	case crashlog.FromLinkedZero:
		return []uint64{f.Offset}
	case crashlog.FromSymbol:
		return a.program.placesAfterSymbol(f.Symbol, f.Offset)
	case crashlog.FromGoFunction:
		return a.program.placesInGoFunction(&f.Frame)
	case crashlog.FromFileStart, crashlog.FromMapping:
		return a.program.placesInSegments(&f.Frame)
	}
	return nil
}

// placesAfterSymbol may find several, since the pieces of a function's copy and its versions all have its name.
func (p *Program) placesAfterSymbol(name string, offset uint64) (places []uint64) {
	for _, s := range p.exports()[name] {
		if addr := s.Value + offset; !slices.Contains(places, addr) && (s.Size == 0 || offset <= s.Size) {
			places = append(places, addr)
		}
	}
	return places
}

func (p *Program) indexExports() map[string][]elfimage.Symbol {
	byName := map[string][]elfimage.Symbol{}
	for _, s := range p.img.DynSymbols {
		if s.Defined() {
			byName[s.Name] = append(byName[s.Name], s)
		}
	}
	for _, label := range p.img.Labels() {
		byName[label.Name] = append(byName[label.Name], label)
	}
	return byName
}

// placesInSegments reads the kernel's offsets. A mapping is known only by its size, so the code must tell the rest.
func (p *Program) placesInSegments(f *crashlog.Frame) (places []uint64) {
	for _, s := range p.img.Segments {
		if elf.ProgType(s.Type) != elf.PT_LOAD || elf.ProgFlag(s.Flags)&elf.PF_X == 0 {
			continue
		}
		addr := s.Vaddr + f.Offset - s.Off
		if f.From == crashlog.FromMapping {
			start, ok := p.startOfMapping(s, f.MappingSize)
			if !ok {
				continue
			}
			addr = start + f.Offset
		}
		if addr-s.Vaddr >= s.Filesz || !p.isCode(addr) || !p.img.Movable() && addr != f.PC {
			continue
		}
		if code := p.img.From(addr); bytes.HasPrefix(code, f.Code) || bytes.HasPrefix(f.Code, code) {
			places = append(places, addr)
		}
	}
	return places
}

// startOfMapping returns where a segment's mapping starts, if that has the given size with pages of any size.
func (p *Program) startOfMapping(s elf.Prog64, size uint64) (start uint64, ok bool) {
	for page := p.img.Arch.MinPageSize; page <= p.img.Arch.PageSize; page *= 4 {
		start = s.Vaddr &^ (page - 1)
		if elfimage.AlignUp(s.Vaddr+s.Filesz, page)-start == size {
			return start, true
		}
	}
	return 0, false
}

// placesInGoFunction tells the original and the pieces of its copies apart by the line that the log has.
func (p *Program) placesInGoFunction(f *crashlog.Frame) (places []uint64) {
	for _, function := range p.goFunctions()[f.Symbol] {
		addr := function.Entry + f.Offset
		isStopped := addr < function.End && p.hasGoLine(addr, f.SourceLine)
		isReturn := f.Offset > 0 && p.hasGoLine(addr-1, f.SourceLine)
		if f.Offset <= function.End-function.Entry && (isStopped || isReturn) {
			places = append(places, addr)
		}
	}
	// The same block may start both the original and a copy, and then it is the copy that runs.
	if copies := slices.DeleteFunc(slices.Clone(places), p.isOld); f.PC == 0 && len(copies) > 0 {
		return p.withoutRepeats(copies)
	}
	return places
}

// hasGoLine reports whether a traceback gives a line for the frame of an address, below any inlined calls.
func (p *Program) hasGoLine(addr uint64, line int) bool {
	chain := p.goChain(addr)
	return len(chain) > 0 && chain[len(chain)-1].Line == line
}

func (p *Program) isOld(addr uint64) bool { return addr < p.added }

// withoutRepeats keeps those of several addresses that follow a call, if any do, and one for each origin.
func (p *Program) withoutRepeats(places []uint64) []uint64 {
	if slices.ContainsFunc(places, p.followsCall) {
		places = slices.DeleteFunc(places, func(addr uint64) bool { return !p.followsCall(addr) })
	}
	return slices.CompactFunc(places, func(a, b uint64) bool {
		oldA, errA := p.Origin(a, p.followsCall(a))
		oldB, errB := p.Origin(b, p.followsCall(b))
		return errA == nil && errB == nil && oldA == oldB
	})
}

// indexGoFunctions lists functions under the names that a traceback prints, which have no type arguments.
func (p *Program) indexGoFunctions() map[string][]*gotables.Func {
	module, err := p.golang()
	if err != nil || module == nil {
		return nil
	}
	byName := map[string][]*gotables.Func{}
	for i := range module.Funcs {
		name := module.Name(&module.Funcs[i])
		if start, end := strings.Index(name, "["), strings.LastIndex(name, "]"); start >= 0 && start < end {
			name = name[:start] + "[...]" + name[end+1:]
		}
		byName[name] = append(byName[name], &module.Funcs[i])
	}
	return byName
}

package lift

import (
	"debug/elf"
	"encoding/binary"
	"strings"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/gotables"
	"github.com/temper-opt/temper/internal/x86"
)

// scanOtherCode gathers the targets of the code that no usable part covers.
func (p *Program) scanOtherCode() {
	for _, section := range p.code {
		at, end := section.Addr, section.Addr+section.Size
		for i := range p.parts {
			if pt := &p.parts[i]; section.Contains(pt.start) && p.starts.has(pt.start) && pt.start >= at {
				p.scanGap(at, pt.start)
				at = pt.end
			}
		}
		p.scanGap(at, end)
	}
}

func (p *Program) scanGap(start, end uint64) {
	var in x86.Inst
	code := p.Image.From(start)
	for addr := start; addr < end; addr += uint64(in.Len) {
		if first := code[addr-start]; first == x86.Breakpoint || first == 0 { // some linkers pad with zeros
			in.Len = 1
			continue
		}
		if !in.Decode(code[addr-start : end-start]) {
			p.sweep(start, end)
			return
		}
		p.noteUnknownCode(&in, addr)
	}
}

// sweep gathers the targets of bytes whose instruction boundaries are not known, by decoding at every one.
func (p *Program) sweep(start, end uint64) {
	var in x86.Inst
	code := p.Image.From(start)
	for addr := start; addr < end; addr++ {
		if in.Decode(code[addr-start:]) {
			p.noteUnknownCode(&in, addr)
		}
	}
}

func (p *Program) noteUnknownCode(in *x86.Inst, addr uint64) {
	if !in.Flow.Direct() {
		p.scanOperands(in, addr)
		return
	}
	target := in.Target(addr)
	p.targets.add(target)
	p.pinned.add(target)
	if in.Flow == x86.Call {
		p.called.add(target)
	}
}

// readSymbols names the parts, and records that a symbol is a way into code.
func (p *Program) readSymbols() {
	p.names = make([]string, len(p.parts))
	for i := range p.parts {
		if f := p.parts[i].goFunc; f != nil {
			p.names[i] = p.Go.Name(f)
		}
	}
	unframed := map[uint64]bool{}
	for table, symbols := range [][]elfimage.Symbol{p.Image.DynSymbols, p.Image.Symbols} {
		for i := range symbols {
			s := &symbols[i]
			if !s.Defined() || p.codeSection(s.Value) == nil {
				continue
			}
			p.targets.add(s.Value)
			if exported := table == 0; exported {
				p.called.add(s.Value)
				p.pointers.add(s.Value)
			}
			if !s.IsFunction() || p.Go != nil && isGoMarker(s.Name) {
				continue
			}
			if index := p.findPart(s.Value); index < 0 {
				unframed[s.Value] = true
			} else if pt := &p.parts[index]; pt.start == s.Value && pt.goFunc == nil {
				if s.Name == "_dl_debug_state" || s.Name == "__jit_debug_register_code" {
					pt.skipFor(DebuggerHook)
				}
				if startsRustBacktrace(s.Name) {
					pt.skipFor(LookedUpByPC)
				}
				if name := &p.names[index]; *name == "" || underscores(s.Name) < underscores(*name) {
					*name = s.Name
				}
			}
		}
	}
	p.Unframed = len(unframed)
}

// startsRustBacktrace recognises the functions that trim a backtrace up to the frame whose FDE starts at their own address.
func startsRustBacktrace(name string) bool {
	_, method, found := strings.Cut(name, "9backtrace")
	return found && (strings.Contains(method, "9Backtrace7capture") || strings.Contains(method, "9Backtrace13force_capture"))
}

// underscores counts the leading ones, which mark a library's inner aliases.
func underscores(name string) (n int) {
	for n < len(name) && name[n] == '_' {
		n++
	}
	return n
}

// scanData records the pointers that data holds, and returns those that point at code.
func (p *Program) scanData() (toCode []reference) {
	img := p.Image
	add := func(addr uint64, guessed bool) {
		if p.addPointer(addr) {
			toCode = append(toCode, reference{target: uint32(addr), guessed: guessed})
		}
	}
	initAddr, _ := img.Tag(elf.DT_INIT)
	finiAddr, _ := img.Tag(elf.DT_FINI)
	for _, addr := range []uint64{img.Header.Entry, initAddr, finiAddr} {
		p.addPointer(addr)
	}
	for _, r := range img.Relocations {
		if p.Go != nil && p.Go.Fields().Contains(r.Addr) {
			continue
		}
		if addr, ok := img.Pointee(r); ok && r.Symbol == 0 {
			add(addr, false)
		} else if ok {
			p.addPointer(addr)
		}
	}
	if img.Movable() {
		return toCode
	}
	// With no relocations, any word may be a pointer.
	for i := range img.Sections {
		s := &img.Sections[i]
		if !holdsProgramData(s) {
			continue
		}
		data := img.Content(s)
		for at := -s.Addr % 8; at+8 <= uint64(len(data)); at += 8 {
			if word := binary.LittleEndian.Uint64(data[at:]); word >= lowestAddress && word < elfimage.AddressLimit && !p.isNoGoPointer(word) {
				add(word, true)
			}
		}
	}
	return toCode
}

func holdsProgramData(s *elfimage.Section) bool {
	switch elf.SectionType(s.Type) {
	case elf.SHT_PROGBITS, elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		return s.Loaded() && !s.Executable() &&
			s.Name != elfimage.FrameSection && s.Name != elfimage.FrameIndexSection && s.Name != ".gcc_except_table" && s.Name != gotables.Section
	}
	return false
}

// entryAt returns where a table's entry leads. Entries are offsets from origin, or addresses if that is zero.
func (p *Program) entryAt(slot, origin uint64) (target uint64, ok bool) {
	if origin == 0 {
		return p.Image.ConstantPointer(slot)
	}
	offset, ok := p.Image.ConstantOffset(slot)
	return origin + uint64(offset), ok
}

// tableStride returns the size of the entries of a switch's table at addr, or zero if the first leads to no code.
func (p *Program) tableStride(addr uint64) uint64 {
	if target, ok := p.entryAt(addr, addr); ok && p.codeSection(target) != nil {
		return 4
	}
	if target, ok := p.entryAt(addr, 0); ok && p.codeSection(target) != nil {
		return 8
	}
	return 0
}

// scanTables records where the tables of switches seem to lead, for a cold part may have no other way in.
func (p *Program) scanTables() {
	for i := range p.parts {
		pt := &p.parts[i]
		for _, table := range pt.tables {
			addr, origin := uint64(table), uint64(0)
			stride := p.tableStride(addr)
			if stride == 4 {
				origin = addr
			}
			for slot := addr; slot == addr || !p.targets.has(slot); slot += stride {
				target, ok := p.entryAt(slot, origin)
				if !ok || p.codeSection(target) == nil {
					break
				}
				if p.targets.add(target); pt.contains(target) || !p.starts.has(target) {
					continue
				}
				if j := p.findPart(target); j >= 0 && p.parts[j].midFrame {
					pt.transfers = append(pt.transfers, transfer{target: uint32(target)})
				}
			}
		}
	}
}

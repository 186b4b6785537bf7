package lift

import (
	"debug/elf"
	"encoding/binary"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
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
	var in isa.Inst
	code, known := p.Image.From(start), len(p.stray)
	for addr := start; addr < end; addr += uint64(in.Len) {
		if p.startsWithFill(code[addr-start : end-start]) {
			in.Len = uint8(p.Arch.PCQuantum)
			continue
		}
		if !in.Decode(p.Arch, code[addr-start:end-start]) {
			p.stray = p.stray[:known] // it is data
			p.sweep(start, end)
			return
		}
		if ref, ok := p.noteUnknownCode(&in, addr); ok && !ref.touches {
			p.stray = append(p.stray, ref)
		}
	}
}

// startsWithFill reports whether code starts with a whole unit of what linkers put between functions: traps or zeros.
func (p *Program) startsWithFill(code []byte) bool {
	for _, b := range code[:min(uint64(len(code)), p.Arch.PCQuantum)] {
		if b != p.Arch.Filler && b != 0 {
			return false
		}
	}
	return true
}

// sweep gathers the targets of bytes whose instruction boundaries are not known, by decoding at every one.
func (p *Program) sweep(start, end uint64) {
	var in isa.Inst
	code := p.Image.From(start)
	for addr := start; addr < end; addr++ {
		if in.Decode(p.Arch, code[addr-start:]) {
			p.noteUnknownCode(&in, addr)
		}
	}
}

// noteUnknownCode records an instruction's targets, and returns an operand that lies in code.
func (p *Program) noteUnknownCode(in *isa.Inst, addr uint64) (ref reference, isCode bool) {
	if !in.Flow.Direct() {
		return p.scanOperands(in, addr)
	}
	target := in.Target(addr)
	p.targets.add(target)
	p.pinned.add(target)
	if in.Flow == isa.Call {
		p.called.add(target)
	}
	return ref, false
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
				if !s.IsFunction() && p.PartStart(s.Value) != s.Value {
					p.skipAt(s.Value, LookedUpByPC) // a label for other modules
				}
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
				if startsRustBacktrace(s.Name) || startsDBacktrace(s.Name) {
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

// startsDBacktrace recognises the function at which D's runtime trims a backtrace, by the name that dladdr gives a pc.
func startsDBacktrace(name string) bool {
	return name == "_d_throw_exception" || name == "_d_throwdwarf"
}

// underscores counts the leading ones, which mark a library's inner aliases.
func underscores(name string) (n int) {
	for n < len(name) && name[n] == '_' {
		n++
	}
	return n
}

// scanData records the pointers that data holds.
func (p *Program) scanData() {
	img := p.Image
	add := func(slot, addr uint64, guessed bool) {
		if p.addPointer(addr) {
			p.held = append(p.held, reference{target: uint32(addr), slot: uint32(slot), guessed: guessed})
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
		if addr, ok := img.Pointee(r); ok && r.Type != img.Arch.Relocations.JumpSlot {
			add(r.Addr, addr, false)
		}
	}
	if img.Movable() {
		return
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
				add(s.Addr+at, word, true)
			}
		}
	}
}

func holdsProgramData(s *elfimage.Section) bool {
	switch elf.SectionType(s.Type) {
	case elf.SHT_PROGBITS, elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		return s.Loaded() && !s.Executable() &&
			s.Name != elfimage.FrameSection && s.Name != elfimage.FrameIndexSection && s.Name != ".gcc_except_table" && s.Name != gotables.Section
	}
	return false
}

package amd64

import "github.com/temper-opt/temper/internal/isa"

// idioms returns the idioms of x86-64, which decode with arch.
func idioms(arch *isa.Arch) isa.Idioms {
	r := recognizer{arch}
	return isa.Idioms{
		CallsMoreStack:   r.callsMoreStack,
		StartsPatchable:  r.startsPatchable,
		ReturnsCallersPC: r.returnsCallersPC,
		ReadLinkageEntry: r.readLinkageEntry,
		CanReaim:         func(kind isa.RefKind) bool { return kind == isa.Rel32 },

		AddressLen:        4,
		MinLenWithAddress: 5, // after an opcode of one byte
		OperandReach:      1 << 31,
	}
}

// recognizer finds idioms in code.
type recognizer struct{ arch *isa.Arch }

// callsMoreStack recognizes a prologue that puts the size of its arguments in r11 and calls __morestack, which steps
// over the ret to run the body. It also finds the prologues from which gold has removed the check of the limit.
func (r recognizer) callsMoreStack(secondLast, last []byte) bool {
	var set, call isa.Inst
	if !call.Decode(r.arch, last) || call.Flow != isa.Call {
		return false
	}
	return set.Decode(r.arch, secondLast) && set.Effects().Replaces == R11.Set()
}

// startsPatchable recognizes NOPs with room for a short jump, and XRay's sled, which is a jump over such NOPs.
func (r recognizer) startsPatchable(code []byte) bool {
	const xraySledLen = 9 // after its jump
	var in isa.Inst
	if in.Decode(r.arch, code) && in.IsBranchMarker() {
		code = code[in.Len:]
	}
	if in.Decode(r.arch, code) && in.Flow == isa.Jump && in.Imm == xraySledLen {
		code = code[in.Len:]
	}
	room := 0
	for room < ShortLen && in.Decode(r.arch, code[room:]) && in.IsNop() {
		room += int(in.Len)
	}
	return room >= ShortLen
}

// returnsCallersPC recognizes a load of the return address into rax, with or without a frame pointer.
func (r recognizer) returnsCallersPC(code []byte, size uint64) bool {
	const longest = 32 // bytes
	if size > longest {
		return false
	}
	var in isa.Inst
	returnAddress := isa.At(RSP, 0)
	loaded := false
	for ; in.Decode(r.arch, code) && in.Flow == isa.Next; code = code[in.Len:] {
		op := in.Operation()
		switch {
		case in.IsBranchMarker(), op.Op == isa.Pop && op.Dst == RBP:
		case op.Op == isa.Push && op.Src == RBP:
			returnAddress = isa.At(RSP, 8)
		case op.Op == isa.Move && op.Dst == RBP && op.Src == RSP:
			returnAddress = isa.At(RBP, 8)
		case op.Op == isa.Load64 && op.Dst == RAX && op.Mem == returnAddress:
			loaded = true
		default:
			return false
		}
	}
	return loaded && in.Flow == isa.Return
}

// readLinkageEntry finds the entry's jump, which may follow endbr64 and a mov of the symbol's index.
func (r recognizer) readLinkageEntry(code []byte, addr uint64) (entry isa.LinkageEntry, ok bool) {
	const longest = 3 // instructions
	var in isa.Inst
	doesMore := false
	for n := 0; n < longest && in.Decode(r.arch, code); n++ {
		if in.Flow != isa.Next {
			onlyJumps := !doesMore && in.Operation().Op == isa.JumpMem
			return isa.LinkageEntry{Slot: in.Target(addr), Jump: addr, OnlyJumps: onlyJumps}, in.PCRelative()
		}
		doesMore = n > 0 || !in.IsBranchMarker()
		code = code[in.Len:]
		addr += uint64(in.Len)
	}
	return isa.LinkageEntry{}, false
}

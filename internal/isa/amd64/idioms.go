package amd64

import (
	"bytes"
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
)

func idioms() isa.Idioms {
	return isa.Idioms{
		CallsMoreStack:    callsMoreStack,
		StartsPatchable:   startsPatchable,
		ReturnsCallersPC:  returnsCallersPC,
		ReadLinkageEntry:  readLinkageEntry,
		MayCallDescriptor: mayCallDescriptor,
		FindConstant:      findConstant,
		CanReaim:          func(kind isa.RefKind) bool { return kind == isa.Rel32 },

		AddressLen:        4,
		MinLenWithAddress: 5, // after an opcode of one byte
		OperandReach:      1 << 31,
	}
}

// callsMoreStack recognizes a prologue that puts the size of its arguments in r11 and calls __morestack, which steps
// over the ret to run the body. It also finds the prologues from which gold has removed the check of the limit.
func callsMoreStack(secondLast, last []byte) bool {
	var set, call isa.Inst
	if !Decode(&call, last) || call.Flow != isa.Call {
		return false
	}
	return Decode(&set, secondLast) && Effects(&set).Replaces == R11.Set()
}

// startsPatchable recognizes NOPs with room for a short jump, and XRay's sled, which is a jump over such NOPs.
func startsPatchable(code []byte) bool {
	const xraySledLen = 9 // after its jump
	var in isa.Inst
	if Decode(&in, code) && in.IsBranchMarker() {
		code = code[in.Len:]
	}
	if Decode(&in, code) && in.Flow == isa.Jump && in.Imm == xraySledLen {
		code = code[in.Len:]
	}
	room := 0
	for room < ShortLen && Decode(&in, code[room:]) && in.IsNop() {
		room += int(in.Len)
	}
	return room >= ShortLen
}

// returnsCallersPC recognizes a load of the return address into rax, with or without a frame pointer.
func returnsCallersPC(code []byte, size uint64) bool {
	const longest = 32 // bytes
	if size > longest {
		return false
	}
	var in isa.Inst
	returnAddress := isa.At(RSP, 0)
	loaded := false
	for ; Decode(&in, code) && in.Flow == isa.Next; code = code[in.Len:] {
		op := Operation(&in)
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
func readLinkageEntry(code []byte, addr uint64) (entry isa.LinkageEntry, ok bool) {
	const longest = 3 // instructions
	var in isa.Inst
	doesMore := false
	for n := 0; n < longest && Decode(&in, code); n++ {
		if in.Flow != isa.Next {
			onlyJumps := !doesMore && Operation(&in).Op == isa.JumpMem
			return isa.LinkageEntry{Slot: in.Target(addr), Jump: addr, OnlyJumps: onlyJumps}, in.PCRelative()
		}
		doesMore = n > 0 || !in.IsBranchMarker()
		code = code[in.Len:]
		addr += uint64(in.Len)
	}
	return isa.LinkageEntry{}, false
}

// mayCallDescriptor recognizes call *(%rax).
func mayCallDescriptor(_, call []byte) bool {
	var in isa.Inst
	if !Decode(&in, call) {
		return false
	}
	op := Operation(&in)
	return op.Op == isa.CallMem && op.Mem == isa.At(RAX, 0)
}

func findConstant(code []byte, constant uint64) int {
	// The search is fastest for bytes that do not start with a zero.
	return bytes.Index(code, bytes.TrimLeft(binary.LittleEndian.AppendUint64(nil, constant), "\x00"))
}

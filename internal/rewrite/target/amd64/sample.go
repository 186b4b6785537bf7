package amd64

import (
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// A sampler saves every register that it uses, since a call may keep them all, as that of a TLS descriptor does.
//
// The three words fit on a goroutine's stack. At an indirect call, Go's linker leaves room for the return addresses of
// the call and of morestack, and the runtime's strict comparison leaves one word more.

const wordSize = 8

func borrowedRegisters() [3]isa.Reg { return [3]isa.Reg{x86.RSI, x86.RCX, x86.RDX} }

// CountDown adds subl $STEP, COUNTDOWN(%rip).
func (Target) CountDown(code *target.Code, _ isa.Regs) isa.Cond {
	extended := slices.Concat([]byte{0x81, 0x2d}, immediate(0), immediate(counts.CountdownStep))
	code.Add(append(code.Bytes, extended...), target.Field{At: 2, Kind: target.Rel32, Tail: fieldLen})
	return x86.Below
}

// LoadTarget saves the borrowed registers, and puts the target in RSI.
func (Target) LoadTarget(code *target.Code, s target.Sample) {
	if !s.InGo {
		growStack(code, redZone)
	}
	for _, r := range borrowedRegisters() {
		add(code, isa.Operation{Op: isa.Push, Src: r})
		code.Depth += wordSize
	}
	op := s.Call.Operation()
	load := isa.Operation{Op: isa.Load64, Dst: x86.RSI, Mem: op.Mem}
	switch {
	case op.Src != isa.NoReg:
		load = isa.Operation{Op: isa.Move, Dst: x86.RSI, Src: op.Src}
	case s.Call.PCRelative():
		load.Mem = x86.Relative()
	case op.Mem.Base == x86.RSP:
		load.Mem.Disp += int32(code.Depth)
	}
	add(code, load)
}

// RemoveLoadBias takes the address to which its field refers from RSI.
func (Target) RemoveLoadBias(code *target.Code, _ target.Sample) {
	add(code, isa.Operation{Op: isa.LoadAddress, Dst: x86.RCX, Mem: x86.Relative()})
	addPlain(code, []byte{0x48, 0x29, 0xce}) // sub %rcx, %rsi
}

// Vote votes for the target in RSI, and restores the borrowed registers. The votes go through a register, so that two
// threads cannot take the last one twice.
func (Target) Vote(code *target.Code, s target.Sample) {
	add(code, isa.Operation{Op: isa.LoadAddress, Dst: x86.RDX, Mem: x86.Relative()})
	shift, votes := 32-s.TableBits, byte(s.Votes())
	addPlain(code,
		[]byte{0x48, 0x81, 0xfe}, immediate(s.Limit), //           cmp  $LIMIT, %rsi
		[]byte{0x73, 0x2b},                               //        jae  done
		[]byte{0x69, 0xce}, immediate(counts.HashFactor), //        imul $FACTOR, %esi, %ecx
		[]byte{0x81, 0xc1}, immediate(s.Site<<shift), //        add  $SITE<<SHIFT, %ecx
		[]byte{0xc1, 0xe9, shift},      //        shr  $SHIFT, %ecx
		[]byte{0x48, 0x8d, 0x14, 0xca}, //        lea  (%rdx,%rcx,8), %rdx
		[]byte{0x8b, 0x0a},             //        mov  (%rdx), %ecx
		[]byte{0x39, 0x72, 0x04},       //        cmp  %esi, 4(%rdx)
		[]byte{0x74, 0x0a},             //        je   own
		[]byte{0x83, 0xe9, votes},      //        sub  $VOTES, %ecx
		[]byte{0x73, 0x0a},             //        jae  store
		[]byte{0x89, 0x72, 0x04},       //        mov  %esi, 4(%rdx)
		[]byte{0x31, 0xc9},             //        xor  %ecx, %ecx
		[]byte{0x83, 0xc1, votes},      // own:   add  $VOTES, %ecx
		[]byte{0x72, 0x02},             //        jc   done
		[]byte{0x89, 0x0a},             // store: mov  %ecx, (%rdx)
	)

	borrowed := borrowedRegisters()
	for _, r := range slices.Backward(borrowed[:]) {
		add(code, isa.Operation{Op: isa.Pop, Dst: r})
		code.Depth -= wordSize
	}
	if !s.InGo {
		growStack(code, -redZone)
	}
}

func immediate(v uint32) []byte { return binary.LittleEndian.AppendUint32(nil, v) }

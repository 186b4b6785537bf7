package amd64

import (
	"bufio"
	"encoding/hex"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"

	"github.com/temper-opt/temper/internal/isa"
)

func mustDecode(t *testing.T, text string) isa.Inst {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	var in isa.Inst
	if !Decode(&in, append(code, 0xc3, 0xc3)) || int(in.Len) != len(code) {
		t.Fatalf("%s: decoded %d bytes", text, in.Len)
	}
	if short := (isa.Inst{}); Decode(&short, code[:len(code)-1]) {
		t.Errorf("%s decodes without its last byte", text)
	}
	return in
}

func TestDecodesLengthFlowAndTarget(t *testing.T) {
	for _, c := range []struct {
		name, bytes string
		flow        isa.Flow
		target      uint64 // when the instruction is at 0x1000
	}{
		{"vzeroupper", "c5 f8 77", isa.Next, 0},
		{"endbr64", "f3 0f 1e fa", isa.Next, 0},
		{"adcx", "66 48 0f 38 f6 c3", isa.Next, 0},
		{"movabs from memory", "48 a1 01 02 03 04 05 06 07 08", isa.Next, 0},
		{"16-bit immediate", "66 81 38 34 12", isa.Next, 0},
		{"immediate after a RIP operand", "c7 05 10 00 00 00 01 00 00 00", isa.Next, 0x101a},
		{"VEX with RIP", "c5 fb 10 05 f8 ff ff ff", isa.Next, 0x1000},
		{"EVEX with RIP and immediate", "62 f3 7d 48 25 05 10 00 00 00 ff", isa.Next, 0x101b},
		{"XOP with RIP", "8f e8 78 c2 05 10 00 00 00 07", isa.Next, 0x101a},
		{"padded TLS call", "66 66 48 e8 00 01 00 00", isa.Call, 0x1108},
		{"bnd jump", "f2 e9 00 00 00 00", isa.Jump, 0x1006},
		{"backward branch", "75 fe", isa.Branch, 0x1000},
		{"jrcxz", "e3 10", isa.FixedBranch, 0x1012},
		{"xbegin", "c7 f8 10 00 00 00", isa.FixedBranch, 0x1016},
		{"notrack jump", "3e ff e0", isa.IndirectJump, 0},
		{"call through the GOT", "ff 15 00 01 00 00", isa.IndirectCall, 0x1106},
		{"rep ret", "f3 c3", isa.Return, 0},
		{"ud1", "0f b9 3d 53 30 05 53", isa.Trap, 0x5305405a},
	} {
		in := mustDecode(t, c.bytes)
		var target uint64
		if in.HasRef() {
			target = in.Target(0x1000)
		}
		if in.Flow != c.flow || target != c.target {
			t.Errorf("%s: flow %d, target %#x; want %d, %#x", c.name, in.Flow, target, c.flow, c.target)
		}
	}
}

func TestRefusesWhatCannotBeMoved(t *testing.T) {
	for name, code := range map[string]string{
		"16-bit jump":      "\x66\xe9\x00\x00\x00\x00",
		"EIP-relative":     "\x67\x8b\x05\x00\x00\x00\x00",
		"far jump":         "\xff\x28",
		"REX2":             "\xd5\x10\x01\xc0",
		"too many bytes":   strings.Repeat("\x66", 12) + "\x81\xc0\x00\x00",
		"nothing but REX":  strings.Repeat("\x48", 40),
		"REX before a VEX": "\x48\xc5\xf8\x77",
	} {
		if in := (isa.Inst{}); Decode(&in, []byte(code)) {
			t.Errorf("%s decodes", name)
		}
	}
}

// listed is one line of objdump's output.
type listed struct {
	addr uint64
	code []byte
	text string
}

func disassemble(t *testing.T, path string, each func(listed)) {
	t.Helper()
	cmd := exec.Command(testenv.Need(t, "objdump"), "-d", "--insn-width=16", path)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		fields := strings.SplitN(lines.Text(), "\t", 3)
		if len(fields) < 3 {
			continue
		}
		addr, _ := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
		code, _ := hex.DecodeString(strings.ReplaceAll(fields[1], " ", ""))
		each(listed{addr, code, fields[2]})
	}
	if err := cmd.Wait(); err != nil || lines.Err() != nil {
		t.Fatal(err, lines.Err())
	}
}

// isNoInstruction reports whether objdump met data: it shows bytes that it cannot read as (bad) or .byte,
// and prefixes that no instruction follows on a line of their own.
func (l listed) isNoInstruction() bool {
	isOpcode := func(b byte) bool { return oneByteForms[b] != 'p' && oneByteForms[b] != 'r' && b != fwait }
	isUnread := strings.Contains(l.text, "bad") || strings.HasPrefix(l.text, ".byte")
	return isUnread || !slices.ContainsFunc(l.code, isOpcode)
}

const fwait = 0x9b

func TestAgreesWithObjdump(t *testing.T) {
	testenv.SkipIfShort(t)
	for _, c := range []struct {
		query    string
		hasTable bool // keeps data among its code, which objdump shows as instructions of any kind
	}{
		{"-print-file-name=libc.so.6", false},
		{"-print-file-name=libm.so.6", false},
		{"-print-file-name=libcrypto.so.3", true},
		{"-print-prog-name=cc1", false},
	} {
		_, name, _ := strings.Cut(c.query, "=")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := strings.TrimSpace(testenv.Output(t, testenv.Need(t, "gcc"), c.query))
			if !filepath.IsAbs(path) {
				testenv.Missing(t, name)
			}
			agreed, refused := 0, 0
			disassemble(t, path, func(l listed) {
				if l.isNoInstruction() {
					return
				}
				switch problem := disagreement(l); {
				case problem == "":
					agreed++
				case problem == "refused" && c.hasTable && refusedOnPurpose(l):
					refused++
				default:
					t.Errorf("%x: % x (%s): %s", l.addr, l.code, l.text, problem)
				}
			})
			t.Logf("%d instructions agree; %d in data are refused", agreed, refused)
			if agreed < 50000 {
				t.Errorf("only %d instructions were compared", agreed)
			}
		})
	}
}

// refusedOnPurpose recognises what Decode does not take although objdump shows it.
func refusedOnPurpose(l listed) bool {
	for _, word := range strings.Fields("lret ljmp lcall iret sysret sysexit %cr %db %eip jmpw callw data16 rex") {
		if strings.Contains(l.text, word) {
			return true
		}
	}
	return false
}

func disagreement(l listed) string {
	var in isa.Inst
	// objdump shows fwait as a prefix of the x87 instruction after it.
	isWait := func(i *inst) bool { return i.op() == fwait && i.opMap() == mapOneByte }
	for len(l.code) > 1 && Decode(&in, l.code) && isWait((*inst)(&in)) && int(in.Len) < len(l.code) {
		l.code, l.addr = l.code[in.Len:], l.addr+uint64(in.Len)
	}
	switch {
	case !Decode(&in, append(l.code, make([]byte, maxLen)...)):
		return "refused"
	case int(in.Len) != len(l.code):
		return "length " + strconv.Itoa(int(in.Len))
	case in.PCRelative() != strings.Contains(l.text, "(%rip)"):
		return "RIP-relative in only one"
	case in.HasRef() && !strings.Contains(l.text+" ", " "+strconv.FormatUint(in.Target(l.addr), 16)+" "):
		return "target " + strconv.FormatUint(in.Target(l.addr), 16)
	}
	return missedEffect(&in, l.text)
}

// missedEffect checks Effects against the listing, in which the last operand is the one written.
func missedEffect(in *isa.Inst, text string) string {
	text, _, _ = strings.Cut(text, "#")
	words := strings.Fields(text)
	if len(words) < 2 || in.Flow != isa.Next {
		return ""
	}
	mnemonic, operands := words[len(words)-2], words[len(words)-1]
	e := Effects(in)
	for _, name := range strings.FieldsFunc(operands, func(c rune) bool { return strings.ContainsRune(",():", c) }) {
		if r := namedReg(name); r != isa.NoReg && !in.IsNop() && !(e.Reads | e.Writes).Has(r) {
			return "the use of " + name + " is missed"
		}
	}
	for _, readsOnly := range []string{"cmp", "test", "push", "nop", "mul", "div", "idiv", "imul", "out"} {
		if mnemonic == readsOnly && (mnemonic != "imul" || !strings.Contains(operands, ",")) {
			return ""
		}
	}
	last := operands[strings.LastIndex(operands, ",")+1:]
	if r := namedReg(last); r != isa.NoReg && mnemonic != "bt" && !in.IsNop() && !e.Writes.Has(r) {
		return "the write to " + last + " is missed"
	}
	return ""
}

func namedReg(name string) isa.Reg {
	name, ok := strings.CutPrefix(name, "%")
	if !ok || len(name) > 4 {
		return isa.NoReg
	}
	for r, names := range [...]string{
		" rax eax ax al ah ", " rcx ecx cx cl ch ", " rdx edx dx dl dh ", " rbx ebx bx bl bh ",
		" rsp esp sp spl ", " rbp ebp bp bpl ", " rsi esi si sil ", " rdi edi di dil ",
	} {
		if strings.Contains(names, " "+name+" ") {
			return isa.Reg(r)
		}
	}
	if n, err := strconv.Atoi(strings.Trim(name, "rdwb")); err == nil && name[0] == 'r' {
		return isa.Reg(n)
	}
	return isa.NoReg
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x62\xf3\x7d\x48\x25\x05\x10\x00\x00\x00\xff"))
	f.Add([]byte(strings.Repeat("\x66", 14) + "\x0f\x3a\x0f\x84\x00"))
	f.Fuzz(func(t *testing.T, code []byte) {
		var in isa.Inst
		if !Decode(&in, code) {
			return
		}
		e := Effects(&in)
		if int(in.Len) > len(code) || in.Ref.At+in.Ref.Kind.Len() > in.Len || e.Replaces&^e.Writes != 0 {
			t.Errorf("% x: %+v, %+v", code, in, e)
		}
	})
}

package crashlog

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, text string) *Log {
	t.Helper()
	log, err := Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// examples has a line or two of each form, as its runtime prints them.
func examples() map[string]Frame {
	const pc, linked = 0x55d0c8a05179, FromLinkedZero
	return map[string]Frame{
		"./prog(+0x5179)[0x55d0c8a05179]": {Module: "./prog", PC: pc, Offset: 0x5179, From: linked},
		"./prog(_Z1fv+0x12) [0x55d0c8a05179]": {
			Module: "./prog", PC: pc, Symbol: "_Z1fv", Offset: 0x12, From: FromSymbol,
		},
		"./prog() [0x401012]": {Module: "./prog", PC: 0x401012},
		"redis-server *:6379(call+0x9)[0x55d0c8a05179]": {
			Module: "*:6379", PC: pc, Symbol: "call", Offset: 9, From: FromSymbol,
		},
		" #4 0x000055d0c8a05179 f(int) (/a (2)/lib.so+0x5179)": {
			Number: 4, IsNumbered: true, Module: "/a (2)/lib.so", PC: pc, Offset: 0x5179, From: linked,
		},
		" #0 0x000055d0c8a05179 f(int) /src/f.cc:21:7": {IsNumbered: true, PC: pc, HasSource: true},
		"4  lib.so 0x000055d0c8a05179 f(int) + 54":     {Number: 4, IsNumbered: true, Module: "lib.so", PC: pc},
		"    #0 0x55d0c8a05179  (/bin/prog+0x5179) (BuildId: 576f)": {
			Role: Stopped, IsNumbered: true, MayBeInCall: true,
			Module: "/bin/prog", BuildID: "576f", PC: pc, Offset: 0x5179, From: linked,
		},
		"    #1 <null> <null> (prog+0x5179)": {
			Number: 1, IsNumbered: true, MayBeInCall: true, Module: "prog", Offset: 0x5179, From: linked,
		},
		"SUMMARY: AddressSanitizer: SEGV (/bin/prog+0x5179) ": {
			Role: Stopped, Module: "/bin/prog", Offset: 0x5179, From: linked,
		},
		"#0  0x000055d0c8a05179 n/a (prog + 0x5179)": {
			Role: Stopped, IsNumbered: true, Module: "prog", PC: pc, Offset: 0x5179, From: linked,
		},
		"#3  0x000055d0c8a05179 in ?? () from /lib/lib.so": {
			Role: Caller, Number: 3, IsNumbered: true, Module: "/lib/lib.so", PC: pc,
		},
		"#2  <signal handler called>":   {Role: Trampoline, Number: 2, IsNumbered: true, MayBeInCall: true},
		"0x000055d0c8a05179 in main ()": {Role: Stopped, PC: pc},
		"  11:     0x55d0c8a05179 - <unknown>\n       at ./src/main.rs:2:5": {
			Number: 11, IsNumbered: true, PC: pc, HasSource: true,
		},
		"[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x49a1b2]": {Role: Announced, PC: 0x49a1b2},
		"==7==    at 0x10D12F: f(int) (f.cc:3)":                                  {Role: Stopped, PC: 0x10d12f},
		"==7==    by 0x10D138: main (in /bin/prog)": {
			Role: Caller, MayBeInCall: true, Module: "/bin/prog", PC: 0x10d138,
		},
		"PC=0x49a1b2 m=0 sigcode=0": {Role: Announced, PC: 0x49a1b2},
		"main.(*T).f({0x1, 0x2})\n\t/src/main.go:12 +0x1d": {
			Symbol: "main.(*T).f", SourceLine: 12, Offset: 0x1d, From: FromGoFunction,
		},
		"created by main.g[...] in goroutine 1\n\t/src/main.go:12 +0x1d fp=0x30 sp=0x10 pc=0x49a1b2": {
			Symbol: "main.g[...]", SourceLine: 12, PC: 0x49a1b2, Offset: 0x1d, From: FromGoFunction,
		},
		"#1  0x0000aaaac8a00770 [PAC] in ?? ()":    {Role: Caller, Number: 1, IsNumbered: true, PC: 0xaaaac8a00770},
		"pc      0x49a1b4":                         {Role: Announced, PC: 0x49a1b4},
		"lr      0x49a1b4":                         {PC: 0x49a1b4},
		"lr : 0000aaaac8a00770":                    {PC: 0xaaaac8a00770},
		"PC: @     0x55d0c8a05179  (unknown)  f()": {Role: Announced, PC: pc},
		"    @     0x55d0c8a05179 (unknown)":       {PC: pc},
		"prog[7]: segfault at 0 ip 000055d0c8a05179 sp 00007ffc5a6b0180 error 6 in prog[4179,55d0c8a05000+1000]": {
			Role: Stopped, Module: "prog", PC: pc, Offset: 0x4179, From: FromFileStart,
		},
		"traps: prog[7] trap invalid opcode ip:55d0c8a05179 sp:7ffc5a6b0180 error:0 in prog[55d0c8a05000+2000]\n" +
			"Code: 48 5f <0f> 0b": {
			Role: Stopped, Module: "prog", PC: pc, Offset: 0x179, From: FromMapping, MappingSize: 0x2000,
			Code: []byte{0x0f, 0x0b},
		},
	}
}

func TestEveryFormIsReadWhateverALoggerAdds(t *testing.T) {
	dresses := map[string]func(string) string{
		"plain":   func(line string) string { return line },
		"CRLF":    func(line string) string { return line + "\r" },
		"journal": func(line string) string { return "Dec 31 16:00:00 host app[12]: " + line },
		"rsyslog": func(line string) string { return "app: " + strings.ReplaceAll(line, "\t", "#011") },
		"colour":  func(line string) string { return strings.ReplaceAll(line, "0x", "\x1b[1;34m0x") + "\x1b[m" },
		"damage":  func(line string) string { return "\ufeff\xff\x00 " + line },
	}
	for text, want := range examples() {
		for name, dress := range dresses {
			lines := strings.Split(text, "\n")
			for i := range lines {
				lines[i] = dress(lines[i])
			}
			frames := read(t, strings.Join(lines, "\n")).Frames
			if len(frames) != 1 {
				t.Errorf("%s: %q has the frames %+v", name, text, frames)
				continue
			}
			got := frames[0]
			got.Line, got.LastLine, got.Text, got.Lead = 0, 0, "", ""
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %q reads as\n%+v, want\n%+v", name, text, got, want)
			}
		}
	}
}

func TestOtherLinesHaveNoFrames(t *testing.T) {
	const text = `==7==ERROR: AddressSanitizer: SEGV on unknown address 0x0 (pc 0x55d0c8a05179 bp 0x1 sp 0x2 T0)
0x7be1d67e0010 is located 0 bytes inside of 4-byte region [0x7be1d67e0010,0x7be1d67e0014)
goroutine 1 gp=0x3743b92321e0 m=0 mp=0x55632227bfa0 [running]:
#0  ns::store (to=0x0) at c.cc:32
request #4 took 12 ms
rax    0x401000`
	if frames := read(t, text).Frames; len(frames) > 0 {
		t.Errorf("found %+v", frames)
	}
}

func TestMemoryMapsShowFirstPages(t *testing.T) {
	const text = `55d0c8a00000-55d0c8a01000 r--p 00000000 fd:01 1234   /bin/my prog (deleted)
55d0c8a01000-55d0c8a02000 r-xp 00001000 fd:01 1234   /bin/my prog (deleted)
      0x7ffff7dd2000     0x7ffff7df8000    0x26000        0x0  r--p   /lib/lib.so`
	want := []FirstPage{{"/bin/my prog", 0x55d0c8a00000}, {"/lib/lib.so", 0x7ffff7dd2000}}
	if got := read(t, text).FirstPages; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNotesLeaveEveryByte(t *testing.T) {
	long := strings.Repeat("\xfe", 2*maxFrameLine)
	wide := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for text, want := range map[string]string{
		"":                          "",
		"a\n0x12\nb\n":              "a\n0x12\n1\n2\nb\n",
		"\ufeff0x12\r\nb\n":         "\ufeff0x12\r\n1\r\n2\r\nb\n",
		"a\r\n0x12":                 "a\r\n0x12\r\n1\r\n2",
		"a\r0x12\r":                 "a\r0x12\r1\r2\r",
		"a" + long + "\n\n0x12\n\n": "a" + long + "\n\n0x12\n1\n2\n\n",
		wide("é\r\n0x12\r\n"):       wide("é\r\n0x12\r\n1\r\n2\r\n"),
	} {
		log, notes := read(t, text), map[int][]string{}
		for _, f := range log.Frames {
			notes[f.LastLine] = []string{"1", "2"}
		}
		if got, err := log.WithNotes(notes); err != nil || string(got) != want {
			t.Errorf("%.40q becomes %.40q, with the error %v", text, got, err)
		}
	}
}

func TestAArch64KernelNamesTheMappingBeforeThePC(t *testing.T) {
	const text = "prog[7]: unhandled exception: DABT (lower EL), ESR 0x0000000092000046, level 2 translation fault" +
		" in prog[aaaac8a00000+10000]\npstate: 60001000 (nZCv daif -PAN -UAO)\npc : 0000aaaac8a00754\n" +
		"pc : 0000aaaac8a00758\n"
	want := []Frame{{
		Line: 3, LastLine: 3, Text: "pc : 0000aaaac8a00754", Role: Stopped,
		Module: "prog", PC: 0xaaaac8a00754, Offset: 0x754, From: FromMapping, MappingSize: 0x10000,
	}, {Line: 4, LastLine: 4, Text: "pc : 0000aaaac8a00758", Role: Stopped, PC: 0xaaaac8a00758}}
	if got := read(t, text).Frames; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

package crashlog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A form is one way to print a frame. No pattern is tied to the start of a line, where a logger may have put anything.
type form struct {
	clues   []string // every match has one of them, and they are much faster to look for
	pattern *regexp.Regexp
	frame   func(r *reader, m match) Frame
}

const (
	hexDigits = `[[:xdigit:]]{1,16}\b`
	pc        = `0x(?P<pc>` + hexDigits + `)`
	paddedPC  = `0x(?P<pc>[[:xdigit:]]{16})`
	offset    = `0x(?P<offset>` + hexDigits + `)`
	// inModule is how LLVM, the sanitizers and systemd name a file. Its folders may have parentheses in pairs.
	inModule = `\((?P<module>(?:[^()]|\([^()]*\))+?) ?\+ ?` + offset + `\)(?:\s+\(BuildId: (?P<id>[[:xdigit:]]+)\))?`
	// inMapping is how Linux names the code in which a fault happened.
	inMapping = ` in (?P<module>[^\[]+)\[(?:(?P<offset>` + hexDigits + `),)?(?P<start>` + hexDigits + `)\+` +
		`(?P<size>` + hexDigits + `)\]`
	// signalFrame is how gdb shows a trampoline.
	signalFrame = "<signal handler called>"
)

// forms returns the forms in the order in which a line is tried against them.
func forms() []form {
	const goPC = `\s+fp=\S+\s+sp=\S+\s+pc=` + pc
	return []form{
		// prog[7]: segfault at 0 ip 000055d0c8a05179 sp 00007ffc5a6b0180 error 6 in prog[55d0c8a05000+1000]
		newForm(kernelFrame, `\bip[ :](?P<pc>`+hexDigits+`) sp[ :].*`+inMapping, " sp ", " sp:"),
		// pc : 0000aaaac8a05179
		newForm(kernelPCFrame, `\bpc : (?P<pc>[[:xdigit:]]{16})\s*$`, "pc : "),
		// lr : 0000aaaac8a05190, and the same register in Go's dump
		newForm(frameOfRole(Unsure), `\blr(?: : |\s{2,}0x)(?P<pc>`+hexDigits+`)\s*$`, "lr "),
		// ./prog(main+0x12)[0x55d0c8a05179]
		newForm(glibcFrame,
			`(?P<lead>.*?)(?:\((?P<symbol>[^()\s]*?)(?:(?P<sign>[+-])(?:`+offset+`|0))?\)\s*)?\[`+pc+`\]`, "[0x"),
		// #4 0x000055d0c8a05179 in main (/bin/prog+0x5179)
		newForm(numberedFrame, `#(?P<number>\d{1,6}):?(?P<gap>\s+)(?:`+pc+`)?(?P<rest>.*)`,
			" 0x", "+0x", "\t0x", signalFrame),
		// ==7==    by 0x10D138: main (in /bin/prog)
		newForm(valgrindFrame, `\b(?P<verb>at|by) `+pc+`: .*?(?:\(in (?P<module>.+)\))?\s*$`, "at 0x", "by 0x"),
		// /src/main.go:12 +0x1d fp=0xc000046730 sp=0xc000046700 pc=0x49a1b2
		newForm(goFrame, `\S+:(?P<line>\d+)(?:\s+\+`+offset+`(?:`+goPC+`|\s*$)|`+goPC+`)`, "+0x", "pc=0x"),
		// [signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x49a1b2], and the like from Redis and Abseil
		newForm(frameOfRole(Announced),
			`(?:\[signal .* pc=|\bPC=|\brip\s+|\bpc\s{2,}|the instruction at:\s+|\bPC:\s+@\s+)`+pc+`.*`,
			"pc=0x", "PC=0x", "rip ", "pc  ", "instruction at:", "PC:"),
		// 11:     0x55d0c8a05179 - prog::main
		newForm(frameOfRole(Unsure), `(?:\b(?P<number>\d{1,6}):|^|\s)\s+`+pc+`\s+-\s.*`, " 0x"),
		// 4  prog 0x000055d0c8a05179 main + 54
		newForm(frameOfRole(Unsure),
			`\b(?P<number>\d{1,3})\s+(?P<module>[^\s:]+)\s+`+paddedPC+`(?:\s.* \+ \d+)?\s*$`, " 0x0000"),
		// @     0x55d0c8a05179  main
		// non-Go function at pc=0x49a1b2
		newForm(frameOfRole(Unsure), `(?:^|\s)(?:@\s+|pc=)`+pc+`(?:\s.*|$)`, "@ ", "pc=0x"),
		// 0x000055d0c8a05179 in main ()
		newForm(frameOfRole(Stopped), paddedPC+` in .*`, "0x0000"),
		// SUMMARY: AddressSanitizer: SEGV (/bin/prog+0x5179)
		newForm(frameOfRole(Stopped), inModule, "SUMMARY: "),
		// The rest are what a program may print by itself.
		newForm(frameOfRole(Unsure), `(?:^|\s)`+inModule, "+0x"),
		newForm(frameOfRole(Unsure), `(?P<module>[^\s(]+)\((?P<symbol>[^()\s]*)\+`+offset+`\)`, "+0x"),
		newForm(frameOfRole(Unsure), `^\s*(?:`+pc+`|(?P<module>\S+)\+`+offset+`)\s*$`, "0x"),
	}
}

func newForm(frame func(*reader, match) Frame, pattern string, clues ...string) form {
	return form{clues, regexp.MustCompile(pattern), frame}
}

func (f *form) mayBeIn(text string) bool {
	return slices.ContainsFunc(f.clues, func(clue string) bool { return strings.Contains(text, clue) })
}

// match is a pattern's match in a line.
type match struct {
	names, parts []string
}

func find(pattern *regexp.Regexp, text string) (m match, ok bool) {
	m = match{pattern.SubexpNames(), pattern.FindStringSubmatch(text)}
	return m, m.parts != nil
}

// text returns what a named group has matched. Several alternatives may use one name.
func (m match) text(name string) string {
	for i, part := range m.parts {
		if part != "" && m.names[i] == name {
			return part
		}
	}
	return ""
}

// hex and decimal return zero for a group that is absent.
func (m match) hex(name string) uint64 {
	number, _ := strconv.ParseUint(m.text(name), 16, 64)
	return number
}

func (m match) decimal(name string) int {
	number, _ := strconv.Atoi(m.text(name))
	return number
}

// frame has what the groups of a match say, whose names mean the same in all forms.
func (m match) frame(role Role) Frame {
	f := Frame{
		Text:       strings.TrimSpace(m.parts[0]),
		Role:       role,
		Number:     m.decimal("number"),
		IsNumbered: m.text("number") != "",
		PC:         m.hex("pc"),
	}
	f.takePlace(m)
	return f
}

func (f *Frame) takePlace(m match) {
	f.Module, f.BuildID = m.text("module"), m.text("id")
	f.Symbol, f.Offset = m.text("symbol"), m.hex("offset")
	switch {
	case f.Symbol != "":
		f.From = FromSymbol
	case m.text("offset") != "":
		f.From = FromLinkedZero
	}
}

func frameOfRole(role Role) func(*reader, match) Frame {
	return func(_ *reader, m match) Frame { return m.frame(role) }
}

// kernelFrame reads the line that Linux logs for a fault. Only newer kernels give the position in the file.
func kernelFrame(_ *reader, m match) Frame {
	return inKernelMapping(m.frame(Stopped), m)
}

// kernelPCFrame reads the pc among the registers that Linux logs on AArch64, some lines after it has named the mapping.
func kernelPCFrame(r *reader, m match) Frame {
	f, fault := m.frame(Stopped), r.fault
	r.fault = match{}
	if fault.parts == nil {
		return f
	}
	f.takePlace(fault)
	return inKernelMapping(f, fault)
}

func inKernelMapping(f Frame, m match) Frame {
	if f.From != NoOffset {
		f.From = FromFileStart
		return f
	}
	f.From, f.Offset, f.MappingSize = FromMapping, f.PC-m.hex("start"), m.hex("size")
	return f
}

func glibcFrame(_ *reader, m match) Frame {
	f := m.frame(Unsure)
	f.Lead = strings.TrimSpace(m.text("lead"))
	f.Module = f.Lead[strings.LastIndexAny(f.Lead, " \t\"")+1:]
	f.Text = strings.TrimSpace(f.Text[len(f.Lead)-len(f.Module):])
	if m.text("sign") == "-" {
		f.Offset = -f.Offset
	}
	return f
}

// numberedFrame reads the lines of gdb, LLVM, the sanitizers and systemd. All but the sanitizers pad an address to
// 16 digits. LLVM alone has one space before that and no "in" after it, and starts at a return address.
func numberedFrame(r *reader, m match) Frame {
	f, rest := m.frame(Unsure), m.text("rest")
	if place, ok := find(r.endsInModule, rest); ok {
		f.takePlace(place)
	} else if library, ok := find(r.endsInLibrary, rest); ok {
		f.Module = library.text("module")
	}
	f.HasSource = r.source.MatchString(rest)
	isPadded := len(m.text("pc")) == 16
	const signed = " [PAC]" // how gdb marks a return address that had a signature
	isDebugger := isPadded && strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(rest, signed)), "in ")
	isLLVM := isPadded && !isDebugger && m.text("gap") == " "
	f.MayBeInCall = !isPadded
	switch {
	case strings.Contains(rest, signalFrame):
		f.Role = Trampoline
	case f.Number == 0 && !isLLVM:
		f.Role = Stopped
	case isDebugger:
		f.Role = Caller
	}
	return f
}

// valgrindFrame knows that a caller's address is the last byte of its call.
func valgrindFrame(_ *reader, m match) Frame {
	if m.text("verb") == "at" {
		return m.frame(Stopped)
	}
	f := m.frame(Caller)
	f.MayBeInCall = true
	return f
}

// goFrame reads the second line of a frame in Go's traceback. The first has the function.
func goFrame(r *reader, m match) Frame {
	f := m.frame(Unsure)
	call, ok := find(r.goCall, r.previous)
	if !ok {
		f.From, f.Offset = NoOffset, 0
		return f
	}
	f.From, f.Symbol, f.SourceLine = FromGoFunction, call.text("symbol"), m.decimal("line")
	if f.Symbol == "panic" {
		f.Symbol = "runtime.gopanic"
	}
	return f
}

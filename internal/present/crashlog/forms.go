package crashlog

import (
	"regexp"
	"strconv"
	"strings"
)

// A form is one way to print a frame. No pattern is tied to the start of a line, where a logger may have put anything.
type form struct {
	clue    string // is in every match, and is much faster to look for
	pattern *regexp.Regexp
	frame   func(r *reader, m match) Frame
}

const (
	hexDigits = `[[:xdigit:]]{1,16}\b`
	pc        = `0x(?P<pc>` + hexDigits + `)`
	offset    = `0x(?P<offset>` + hexDigits + `)`
	// inModule is how LLVM, the sanitizers and systemd name a file. Its folders may have parentheses in pairs.
	inModule = `\((?P<module>(?:[^()]|\([^()]*\))+?) ?\+ ?` + offset + `\)(?:\s+\(BuildId: (?P<id>[[:xdigit:]]+)\))?`
)

// forms returns the forms in the order in which a line is tried against them.
func forms() []form {
	return []form{
		// prog[7]: segfault at 0 ip 000055d0c8a05179 sp 00007ffc5a6b0180 error 6 in prog[55d0c8a05000+1000]
		{" ip", regexp.MustCompile(`\bip[ :](?P<pc>` + hexDigits + `) sp[ :].* in (?P<module>[^\[]+)` +
			`\[(?:(?P<offset>` + hexDigits + `),)?(?P<start>` + hexDigits + `)\+(?P<size>` + hexDigits + `)\]`), kernelFrame},
		// ./prog(main+0x12)[0x55d0c8a05179]
		{"[0x", regexp.MustCompile(`(?P<lead>.*?)(?:\((?P<symbol>[^()\s]*?)(?:(?P<sign>[+-])(?:` + offset + `|0))?\)\s*)?` +
			`\[` + pc + `\]`), glibcFrame},
		// #4 0x000055d0c8a05179 in main (/bin/prog+0x5179)
		{"#", regexp.MustCompile(`#(?P<number>\d{1,6}):?(?P<gap>\s+)(?:` + pc + `)?(?P<rest>.*)`), numberedFrame},
		// /src/main.go:12 +0x1d fp=0xc000046730 sp=0xc000046700 pc=0x49a1b2
		{"0x", regexp.MustCompile(`\S+:(?P<line>\d+)(?:\s+\+` + offset + `(?:\s+fp=\S+\s+sp=\S+\s+pc=` + pc + `)?\s*$|` +
			`\s+fp=\S+\s+sp=\S+\s+pc=` + pc + `)`), goFrame},
		// Go's signals and registers, Redis, Abseil and glog
		{"0x", regexp.MustCompile(`(?:\[signal .* pc=|\bPC=|\brip\s+|the instruction at:\s+|\bPC:\s+@\s+)` + pc + `.*`),
			frameOfRole(Announced)},
		// 11:     0x55d0c8a05179 - prog::main
		{" - ", regexp.MustCompile(`(?:\b(?P<number>\d{1,6}):|^|\s)\s+` + pc + `\s+-\s.*`), frameOfRole(Unsure)},
		// 4  prog 0x000055d0c8a05179 main + 54
		{" 0x0000", regexp.MustCompile(`\b(?P<number>\d{1,3})\s+(?P<module>[^\s:]+)\s+0x(?P<pc>[[:xdigit:]]{16})` +
			`(?:\s.* \+ \d+)?\s*$`), frameOfRole(Unsure)},
		// Abseil's and glog's stacks, and the C frames in Go's
		{"0x", regexp.MustCompile(`(?:^|\s)(?:@\s+|pc=)` + pc + `(?:\s.*|$)`), frameOfRole(Unsure)},
		// Where gdb has stopped
		{" in ", regexp.MustCompile(`0x(?P<pc>[[:xdigit:]]{16}) in .*`), frameOfRole(Stopped)},
		{"SUMMARY: ", regexp.MustCompile(inModule), frameOfRole(Stopped)},
		{"+0x", regexp.MustCompile(inModule), frameOfRole(Unsure)},
		// glibc's form without its address, and what a program prints by itself
		{"+0x", regexp.MustCompile(`(?P<module>[^\s(]+)\((?P<symbol>[^()\s]*)\+` + offset + `\)`), frameOfRole(Unsure)},
		{"0x", regexp.MustCompile(`^\s*(?:` + pc + `|(?P<module>\S+)\+` + offset + `)\s*$`), frameOfRole(Unsure)},
	}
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
	f := m.frame(Stopped)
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
	isDebugger := isPadded && strings.HasPrefix(strings.TrimSpace(rest), "in ")
	isLLVM := isPadded && !isDebugger && m.text("gap") == " "
	f.MayBeInCall = !isPadded
	switch {
	case strings.Contains(rest, "<signal handler called>"):
		f.Role = Trampoline
	case f.Number == 0 && !isLLVM:
		f.Role = Stopped
	case isDebugger:
		f.Role = Caller
	}
	return f
}

// goFrame reads the second line of a frame in Go's traceback. The first has the function.
func goFrame(r *reader, m match) Frame {
	f := m.frame(Unsure)
	f.From, f.SourceLine = FromGoFunction, m.decimal("line")
	if call, ok := find(r.goCall, r.previous); ok {
		f.Symbol = call.text("symbol")
	}
	if f.Symbol == "panic" {
		f.Symbol = "runtime.gopanic"
	}
	return f
}

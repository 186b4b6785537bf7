package crashlog

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// maxFrameLine is how much of a line is searched. The names of C++ templates can take tens of kilobytes.
const maxFrameLine = 1 << 17

// reader goes through a log line by line.
type reader struct {
	log      *Log
	forms    []form
	previous string // the last line that was not empty
	fault    match  // of unhandled, until the registers that go with it

	unhandled                                                                          *regexp.Regexp
	colour, firstPage, source, continuation, code, endsInModule, endsInLibrary, goCall *regexp.Regexp
}

func newReader(log *Log) *reader {
	return &reader{
		log:   log,
		forms: forms(),
		// prog[7]: unhandled exception: ..., level 2 translation fault in prog[aaaac8a00000+1000]
		unhandled: regexp.MustCompile(`unhandled exception: .*` + inMapping),
		colour:    regexp.MustCompile(`(?:\x1b|#033)(?:\[[0-9;:?]*[A-Za-z]|\(B)|\x{feff}`),
		// As in /proc/PID/maps, or in gdb's "info proc mappings".
		firstPage: regexp.MustCompile(`(?:\b(?P<start>` + hexDigits + `)-` + hexDigits + ` r[-wxps]{3} 0{8} \S+ \d+|` +
			`\b0x(?P<start>` + hexDigits + `)(?:\s+0x` + hexDigits + `){2}\s+0x0(?:\s+r[-wxps]{3})?)` +
			`\s+(?P<path>/.*?)(?: \(deleted\))?\s*$`),
		source:        regexp.MustCompile(`[^\s:]:\d+(?:\s|:\d|$)`),
		continuation:  regexp.MustCompile(`\s\sat \S.*:\d+\s*$`),
		code:          regexp.MustCompile(`Code: .*<(?P<first>[[:xdigit:]]{2})>(?P<rest>(?: [[:xdigit:]]{2})*)`),
		endsInModule:  regexp.MustCompile(`(?:^|\s)` + inModule + `[^()]*$`),
		endsInLibrary: regexp.MustCompile(`\) from (?P<module>\S.*?)\s*$`),
		goCall:        regexp.MustCompile(`created by (?P<symbol>\S+)|(?P<symbol>\S+)\([^()]*\)\s*$`),
	}
}

func (r *reader) read(number int, raw []byte) {
	text := r.plain(string(raw[:min(len(raw), maxFrameLine)]))
	if strings.TrimSpace(text) == "" {
		return
	}
	if !r.readFrames(number, text) {
		r.extendLastFrame(number, text)
		r.readSurroundings(text)
	}
	r.previous = text
}

// plain takes out what a terminal does not show, and undoes how rsyslog writes a tab.
func (r *reader) plain(text string) string {
	if strings.ContainsAny(text, "\x1b\ufeff") || strings.Contains(text, "#033") {
		text = r.colour.ReplaceAllString(text, "")
	}
	return strings.ReplaceAll(text, "#011", "\t")
}

// readFrames adds the frames of the first form that finds any in a line.
func (r *reader) readFrames(number int, text string) (found bool) {
	for _, form := range r.forms {
		if !form.mayBeIn(text) {
			continue
		}
		for _, parts := range form.pattern.FindAllStringSubmatch(text, -1) {
			f := form.frame(r, match{form.pattern.SubexpNames(), parts})
			if f.PC == 0 && f.From == NoOffset && f.Role != Trampoline && f.Role != Announced {
				continue
			}
			f.Line, f.LastLine = number, number
			r.log.Frames = append(r.log.Frames, f)
			found = true
		}
		if found {
			return true
		}
	}
	return false
}

// extendLastFrame reads the line in which Rust and gdb give a frame's source, or the kernel its code.
func (r *reader) extendLastFrame(number int, text string) {
	if len(r.log.Frames) == 0 {
		return
	}
	f := &r.log.Frames[len(r.log.Frames)-1]
	if f.LastLine != number-1 {
		return
	}
	if !f.HasSource && r.continuation.MatchString(text) {
		f.LastLine, f.HasSource = number, true
	}
	if m, ok := find(r.code, text); ok {
		f.Code, _ = hex.DecodeString(m.text("first") + strings.ReplaceAll(m.text("rest"), " ", ""))
	}
}

func (r *reader) readSurroundings(text string) {
	if strings.Contains(text, "unhandled exception: ") {
		r.fault, _ = find(r.unhandled, text)
	}
	if strings.Contains(text, "`RUST_BACKTRACE=full`") {
		r.log.HasShortRustTrace = true
	}
	if !strings.Contains(text, " 00000000 ") && !strings.Contains(text, " 0x0 ") {
		return
	}
	if m, ok := find(r.firstPage, text); ok {
		r.log.FirstPages = append(r.log.FirstPages, FirstPage{m.text("path"), m.hex("start")})
	}
}

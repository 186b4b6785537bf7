package backtrace

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Frame is an address as a report prints it.
type Frame struct {
	Text   string
	module string // the file that it names, if any
	symbol string // what number counts from, if anything
	number uint64
	pc     uint64 // the address at run time that glibc adds to an offset, or zero
	// isOffset says that number is the same wherever the file is loaded.
	isOffset bool
}

// FrameAt returns the frame of a plain address.
func FrameAt(addr uint64) Frame { return Frame{Text: fmt.Sprintf("%#x", addr), number: addr} }

const (
	hexNumber = `(?P<number>(?:0[xX])?[[:xdigit:]]+)`
	// glibc ends a frame with its address at run time.
	brackets = `(?: ?\[(?P<pc>0x[[:xdigit:]]+)\])?`
	// LLVM and the sanitizers put a number, an address and perhaps a function before the file, whose folders may have
	// parentheses in pairs.
	numbered = `.*\s\((?P<module>(?:[^()]|\([^()]*\))+)\+` + hexNumber + `\)`
)

// Parser reads frames.
type Parser struct{ forms []form }

type form struct {
	*regexp.Regexp
	isOffset bool
}

// NewParser returns a parser of plain numbers, and of what glibc, LLVM and the sanitizers print.
func NewParser() Parser {
	whole := func(pattern string) *regexp.Regexp { return regexp.MustCompile("^" + pattern + "$") }
	return Parser{[]form{
		{whole(`(?:pc=)?` + hexNumber), false},
		{whole(numbered), true},
		{whole(`(?P<module>.*)\((?P<symbol>[^()/]*)\+` + hexNumber + `\)` + brackets), true},
		{whole(`(?P<module>.*?)(?:\(\))? ?\[` + hexNumber + `\]`), false},
		{whole(`(?P<module>.*[^ ])?\+` + hexNumber), true},
	}}
}

// Parse reads one frame.
func (p Parser) Parse(text string) (Frame, error) {
	text = strings.TrimSpace(text)
	bare, _, _ := strings.Cut(text, " (BuildId: ")
	if strings.HasPrefix(bare, "(") && strings.HasSuffix(bare, ")") {
		bare = bare[1 : len(bare)-1]
	}
	for _, f := range p.forms {
		match := f.FindStringSubmatch(bare)
		if match == nil {
			continue
		}
		part := func(name string) string {
			if i := f.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		number, err := ParseHex(part("number"))
		if err != nil {
			break
		}
		pc, _ := ParseHex(part("pc")) // zero if it is absent
		return Frame{text, part("module"), part("symbol"), number, pc, f.isOffset}, nil
	}
	const format = "%q is no address; write it in hex, as 0x1234, 1234, prog+0x1234 or prog(+0x1234)"
	return Frame{}, fmt.Errorf(format, text)
}

// ParseLine reads a line that has any number of frames between spaces, or one frame with spaces in it.
func (p Parser) ParseLine(line string) (frames []Frame, err error) {
	for word := range strings.FieldsSeq(line) {
		frame, err := p.Parse(word)
		if err != nil || len(frames) > 0 && word[0] == '[' && frames[0].module != "" {
			frame, err = p.Parse(line)
			return []Frame{frame}, err
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

// ParseLines reads the frames of all the lines. An error starts with the line's number.
func (p Parser) ParseLines(lines []string) (frames []Frame, err error) {
	for i, line := range lines {
		found, err := p.ParseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		frames = append(frames, found...)
	}
	return frames, nil
}

// ParseHex reads a number with or without 0x.
func ParseHex(text string) (uint64, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	if err != nil {
		return 0, errors.New("give a hex number of at most 64 bits")
	}
	return number, nil
}

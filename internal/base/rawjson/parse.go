package rawjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Error says why and where a text was refused.
type Error struct {
	Offset int    // in bytes, from 0
	Path   string // as in "blocks[3].count"; empty for the outermost value
	Err    error  // [io.ErrUnexpectedEOF] if the text ends too soon
}

func (e *Error) Error() string {
	return fmt.Sprintf("bad JSON at byte %d, in %s: %v", e.Offset+1, cmp.Or(e.Path, "the text"), e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Parse checks that text is one JSON value. Its error is an [*Error].
//
// It also refuses what encoding/json would silently lose: a name that an object has twice, and a string that is not
// Unicode.
func Parse(text []byte) (Value, error) {
	if !json.Valid(text) {
		return nil, syntaxError(text)
	}
	var c checker
	if err := c.check(text); err != nil {
		return nil, err
	}
	return bytes.Trim(text, space), nil
}

// syntaxError describes the fault of a text that is not valid JSON.
func syntaxError(text []byte) error {
	var first json.RawMessage
	cause := json.NewDecoder(bytes.NewReader(text)).Decode(&first)
	if cause == nil { // the first value is whole, so the fault lies after it
		cause = json.Unmarshal(text, &first)
	}
	offset := len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](cause); ok {
		offset = int(syntax.Offset) - 1
		before := bytes.TrimRight(text[:offset], space)
		if nesting(text[offset:offset+1]) < 0 && bytes.HasSuffix(before, []byte(",")) {
			offset, cause = len(before)-1, errors.New("nothing follows this comma")
		}
	} else {
		cause = io.ErrUnexpectedEOF
	}
	var c checker
	if err := c.check(text[:offset]); err != nil {
		return err
	}
	return &Error{offset, c.path(), cause}
}

// checker goes through valid JSON, or through the start of it, and knows where it is.
type checker struct {
	open  []container // from the outermost inwards
	names []name      // those that the open objects have had so far
}

// container is an array or object that has begun and not ended.
type container struct {
	isObject  bool
	firstName int  // its own names start here in the checker's
	index     int  // of the current element
	inValue   bool // a member's name or the start of an element has been read, but not the end of the value
}

type name struct {
	text   []byte
	offset int
}

func (c *checker) check(text []byte) error {
	for start, end := nextToken(text, 0); start < end; start, end = nextToken(text, end) {
		token := Value(text[start:end])
		if nesting(token) < 0 {
			if err := c.leave(); err != nil {
				return err
			}
			continue
		}
		isName := c.expectsName()
		if !isName {
			c.setInValue(true)
		}
		if nesting(token) > 0 {
			c.open = append(c.open, container{isObject: token.IsObject(), firstName: len(c.names)})
			continue
		}
		if end == len(text) && !json.Valid(token) {
			return nil // the token is cut off
		}
		if token.IsString() && !isUnicode(token) {
			return &Error{start, c.path(), errors.New("a string is not valid UTF-8, or has half of a surrogate pair")}
		}
		if isName {
			c.names = append(c.names, name{token.Text(), start})
		}
		c.setInValue(isName)
	}
	return nil
}

func (c *checker) expectsName() bool {
	n := len(c.open)
	return n > 0 && c.open[n-1].isObject && !c.open[n-1].inValue
}

// setInValue notes that the current value of the innermost container has begun, or has ended.
func (c *checker) setInValue(inValue bool) {
	if len(c.open) == 0 {
		return
	}
	innermost := &c.open[len(c.open)-1]
	innermost.inValue = inValue
	if !inValue {
		innermost.index++
	}
}

// leave ends the innermost container, unless it has a name twice.
func (c *checker) leave() error {
	innermost := c.open[len(c.open)-1]
	names := c.names[innermost.firstName:]
	slices.SortStableFunc(names, func(a, b name) int { return bytes.Compare(a.text, b.text) })
	for i := 1; i < len(names); i++ {
		if bytes.Equal(names[i-1].text, names[i].text) {
			path := strings.TrimPrefix(c.path()+"."+printable(names[i].text), ".")
			return &Error{names[i].offset, path, errors.New("duplicate object member name")}
		}
	}
	c.names = c.names[:innermost.firstName]
	c.open = c.open[:len(c.open)-1]
	c.setInValue(false)
	return nil
}

// path names the value that is being read.
func (c *checker) path() string {
	var path strings.Builder
	for depth, open := range c.open {
		namesEnd := len(c.names)
		if depth+1 < len(c.open) {
			namesEnd = c.open[depth+1].firstName
		}
		switch {
		case !open.inValue:
		case open.isObject:
			path.WriteString("." + printable(c.names[namesEnd-1].text))
		default:
			path.WriteString("[" + strconv.Itoa(open.index) + "]")
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// printable escapes what would break a message's line, or act on a terminal.
func printable(name []byte) string {
	quoted := strconv.Quote(string(name))
	return quoted[1 : len(quoted)-1]
}

// escape matches one escape sequence, or a surrogate pair. Its group matches only for half of a pair.
var escape = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]|(ud[89a-f])|.)`)

func isUnicode(quoted Value) bool {
	if bytes.IndexByte(quoted, '\\') >= 0 && bytes.ContainsRune(quoted.Text(), utf8.RuneError) {
		for _, match := range escape.FindAllSubmatch(quoted, -1) {
			if match[1] != nil {
				return false
			}
		}
	}
	return utf8.Valid(quoted)
}

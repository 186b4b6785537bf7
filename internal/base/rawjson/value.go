// Package rawjson goes through the text of a JSON value without decoding it.
//
// It adds what encoding/json lacks for a format whose unknown fields are passed on: an object's members in their
// order and under their exact names, and errors that say where they are. The syntax is left to encoding/json.
package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
)

const space = " \t\r\n"

// Value is the text of a JSON value that [Parse] has accepted, or of a part of one. It has no space around it.
type Value []byte

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v[0] == 'n' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v[0] == '"' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v[0] == '[' }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v[0] == '{' }

// Text returns the content of a string. The result may share memory with v.
func (v Value) Text() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	var text string
	_ = json.Unmarshal(v, &text) // v is valid
	return []byte(text)
}

// Elements yields the elements of an array, with their indexes.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		element, rest := Cut(v[1 : len(v)-1])
		for i := 0; len(element) > 0 && yield(i, element); i++ {
			element, rest = Cut(rest)
		}
	}
}

// Members yields the name, which is a string, and the value of each member of an object, in their order.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for name, rest := Cut(v[1 : len(v)-1]); len(name) > 0; name, rest = Cut(rest) {
			var value []byte
			value, rest = Cut(rest)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Cut returns the first value in text, without the space, commas and colons before it, and what follows that value.
// It only matches quotes and brackets, so the value need not be valid.
func Cut(text []byte) (value, rest []byte) {
	start, end := nextToken(text, 0)
	for depth := nesting(text[start:end]); depth > 0 && end < len(text); {
		var next int
		next, end = nextToken(text, end)
		depth += nesting(text[next:end])
	}
	return text[start:end], text[end:]
}

// nesting returns 1 for an opening bracket, -1 for a closing one, and 0 for any other token.
func nesting(token []byte) int {
	if len(token) == 1 {
		switch token[0] {
		case '{', '[':
			return 1
		case '}', ']':
			return -1
		}
	}
	return 0
}

func isSeparator(c byte) bool {
	return c == ',' || c == ':' || c == ' ' || c == '\t' || c == '\r' || c == '\n'
}

func isBracket(c byte) bool { return c == '{' || c == '}' || c == '[' || c == ']' }

// nextToken finds the first bracket, string, number or literal at or after an offset. It is empty if there is none.
func nextToken(text []byte, offset int) (start, end int) {
	start = offset
	for start < len(text) && isSeparator(text[start]) {
		start++
	}
	if start == len(text) {
		return start, start
	}
	end = start + 1
	switch {
	case isBracket(text[start]):
	case text[start] == '"':
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(text))
	default:
		for end < len(text) && !isSeparator(text[end]) && !isBracket(text[end]) {
			end++
		}
	}
	return start, end
}

// AppendCompact appends v with no space between its tokens, and with its strings escaped as [Marshal] escapes them.
// Numbers keep their spelling.
func (v Value) AppendCompact(out []byte) []byte {
	for offset := 0; offset < len(v); {
		start, end := nextToken(v, offset)
		out = append(out, bytes.Trim(v[offset:start], space)...)
		token := v[start:end]
		if token.IsString() && bytes.IndexByte(token, '\\') >= 0 {
			token, _ = Marshal(string(token.Text())) // any string can be written
		}
		out = append(out, token...)
		offset = end
	}
	return out
}

// needlessEscapes undoes the escapes that encoding/json always writes although JSON does not require them.
// The first pair keeps an escaped backslash from being read as the start of one.
var needlessEscapes = strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029", `\ufffd`, "\ufffd")

// Marshal is [json.Marshal] with only the escapes that JSON requires, so a name such as "vector<int>" stays readable.
func Marshal[T any](value T) (Value, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	text := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
	if bytes.Contains(text, []byte(`\u`)) {
		return Value(needlessEscapes.Replace(string(text))), nil
	}
	return text, nil
}

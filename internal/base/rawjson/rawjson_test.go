package rawjson

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const awkward = ` { "z" : [ 1.0 , "]\"}\\" , { } , [ ] ] , "\u0061" : { "z" : null } , "Z" : -1e6 } `

func TestMembersAndElementsComeInTheirOrder(t *testing.T) {
	object, err := Parse([]byte(awkward))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for name, value := range object.Members() {
		got = append(got, string(name.Text()))
		if value.IsArray() {
			for _, element := range value.Elements() {
				got = append(got, string(element))
			}
		}
	}
	want := []string{"z", "1.0", `"]\"}\\"`, "{ }", "[ ]", "a", "Z"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCompactTextHasOnlyTheEscapesThatItNeeds(t *testing.T) {
	for text, want := range map[string]string{
		awkward:                   `{"z":[1.0,"]\"}\\",{},[]],"a":{"z":null},"Z":-1e6}`,
		`"\u003c&\u00e9\/\u000A"`: `"<&é/\n"`,
		`"\ud83d\ude00\ufffd"`:    "\"😀\ufffd\"",
		`"\u2028\\u2028\\ud800"`:  "\"\u2028" + `\\u2028\\ud800"`,
	} {
		value, err := Parse([]byte(text))
		if got := string(value.AppendCompact(nil)); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestErrorsSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":[1,{"b":x}]}`:             "byte 14, in a[1].b: invalid character 'x'",
		`{"a":[1,tru]}`:                 "byte 12, in a[1]: invalid character ']'",
		`{"a":{"b":1} "c":2}`:           "byte 14, in the text: invalid character",
		`{"a":[1, ]}`:                   "byte 8, in a: nothing follows this comma",
		`{} {}`:                         "byte 4, in the text: invalid character '{' after top-level value",
		`{"a":[{},{"b":1,"\u0062":2}]}`: "byte 17, in a[1].b: duplicate",
		`{"\n":1,"b":2,"\n":3}`:         `byte 15, in \n: duplicate`,
		"{\"a\":[\"\xff\"]}":            "byte 7, in a[0]: a string is not valid UTF-8",
		`{"a":"\ud800"}`:                "in a: a string is not valid UTF-8, or has half of a surrogate pair",
		`{"a":"\uDC00\uD800"}`:          "half of a surrogate pair",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

func TestTextThatIsCutOffEndsUnexpectedly(t *testing.T) {
	text := strings.TrimSpace(awkward)
	for end := range len(text) {
		if _, err := Parse([]byte(text[:end])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s gives %v", text[:end], err)
		}
	}
}

// FuzzParse checks that whatever is accepted means the same to encoding/json after it has been copied.
func FuzzParse(f *testing.F) {
	f.Add([]byte(awkward))
	f.Add([]byte(`[{"a":"\ud83d\ude00","b":true},]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		value, err := Parse(text)
		if err != nil {
			return
		}
		if whole, _ := Cut(text); !slices.Equal(whole, value) {
			t.Errorf("the first value of %q is %q", text, whole)
		}
		var before, after any
		if json.Unmarshal(text, &before) != nil {
			return // a number is too large for a float64
		}
		compact := value.AppendCompact(nil)
		if err := json.Unmarshal(compact, &after); err != nil || !reflect.DeepEqual(before, after) {
			t.Errorf("%q becomes %q, %v", text, compact, err)
		}
	})
}

package backtrace

import "testing"

func TestParse(t *testing.T) {
	parser := NewParser()
	for _, want := range []Frame{
		{Text: "0x12aB", number: 0x12ab},
		{Text: "0X12", number: 0x12},
		{Text: "1234", number: 0x1234},
		{Text: "0000555555555139", number: 0x555555555139},
		{Text: "pc=0x4a5b", number: 0x4a5b},
		{Text: "+0x12", number: 0x12, isOffset: true},
		{Text: "prog+0x12", module: "prog", number: 0x12, isOffset: true},
		{Text: "/usr/bin/g+++12", module: "/usr/bin/g++", number: 0x12, isOffset: true},
		{Text: "(/my files/prog+0x12)", module: "/my files/prog", number: 0x12, isOffset: true},
		{Text: "prog(+0x12)", module: "prog", number: 0x12, isOffset: true},
		{Text: "./prog(+0x12)[0x55550012]", module: "./prog", number: 0x12, pc: 0x55550012, isOffset: true},
		{Text: "#4 0x00007f000162d6b3 (lib.so+0x162d6b3)", module: "lib.so", number: 0x162d6b3, isOffset: true},
		{Text: "#0 0x7f0012 in f(int) (/a (2)/prog+0x12)", module: "/a (2)/prog", number: 0x12, isOffset: true},
		{Text: "#1 <null> <null> (prog+0x12) (BuildId: 576f)", module: "prog", number: 0x12, isOffset: true},
		{Text: "(prog+0x12) (BuildId: 576f)", module: "prog", number: 0x12, isOffset: true},
		{
			Text:   "libstdc++.so.6(_Z1fv+0x12) [0x7f000012]",
			module: "libstdc++.so.6", symbol: "_Z1fv", number: 0x12, pc: 0x7f000012, isOffset: true,
		},
		{Text: "./prog[0x401012]", module: "./prog", number: 0x401012},
		{Text: "./prog() [0x401012]", module: "./prog", number: 0x401012},
		{Text: "[0x401012]", number: 0x401012},
	} {
		if got, err := parser.Parse(" " + want.Text + "\r"); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	// The last is from a Go traceback, and counts from a function that it does not name.
	bad := []string{"", "0x", "main", "-1", "prog+", "0x10000000000000000", "12 34", "/src/main.go:12 +0x1d"}
	for _, text := range bad {
		if got, err := parser.Parse(text); err == nil {
			t.Errorf("%q reads as %+v", text, got)
		}
	}
}

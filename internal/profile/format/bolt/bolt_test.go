package bolt

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile"
)

type (
	reader = func(io.Reader) (*profile.Recording, error)
	places = map[profile.Place]uint64
	pairs  = map[profile.Pair]uint64
)

const elsewhere = profile.Elsewhere

func pair(from, to profile.Place) profile.Pair { return profile.Pair{From: from, To: to} }

const branchText = `1 main 3f 2 f/a.c/1 0 1 20
1 main 3f 1 f/a.c/1 0 0 5
1  f/a.c/1  2  1 a\ b\\c 10 0 7
0 [unknown] 0 1 main 0 0 1
1 main 44 0 /lib/libc.so.6 7f0000001000 0 2
0 [unknown] 0 0 [unknown] 0 0 100
4 main 10 3 [heap] 7f00 9
`

const sampleText = `no_lbr cycles:u:
1 main 3f 20
1 main 3f 1
0 [unknown] 0 4
`

const preaggregatedText = `E cycles
S 10 3
S X:10 1
B 20 30 5 1
F 30 38 4
f 40 48 1
r 40 48 2
T 20 30 38 10
R 50 60 68 6 1
T 70 80 ffffffffffffffff 7
T -1 80 88 8
T fffffffffffffffe 80 88 1
R -3 80 88 1
B X:7f 90 2 0
B 0 90 1 0
T a0 abcd:10 abcd:18 9
F 38 30 100
F 30 abcd:38 100
`

const yamlText = `---
header:
  profile-version: 1
  binary-name:     'my prog'
  binary-build-id: 1234
  profile-flags:   [ lbr ]
  profile-origin:  branch profile reader
  profile-events:  'cycles:u,branches'
  dfs-order:       false
functions:
  - name:            'main.(*T).run'
    fid:             2
    exec:            1
    nblocks:         3
    blocks:
      - bid:             2
        insns:           4
        events:          6
      - bid:             0
        insns:           7
        hash:            0xFAD5619AF5A50018
        exec:            1
        calls:           [ { off: 0x27, fid: 11, cnt: 20 },
                           { off: 0x27, fid: 0, cnt: 3, mis: 1 } ]
        succ:            [ { bid: 2, cnt: 5 }, { bid: 1, cnt: 0 } ]
  - name:            'f/a.c/1(*2)'
    fid:             11
    exec:            20
    nblocks:         0
pseudo_probe_desc:
  - gs: [ 1 ]
...
`

func mustRead(t *testing.T, read reader, text string) *profile.Recording {
	t.Helper()
	r, err := read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantRecording(t *testing.T, got *profile.Recording, want profile.Recording) {
	t.Helper()
	if !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v, want %+v", *got, want)
		for _, m := range append(got.Modules, want.Modules...) {
			t.Logf("%+v", *m)
		}
	}
}

func TestFdataBranches(t *testing.T) {
	m, at := profile.NewModule("", nil, profile.Symbols), profile.InSymbol
	m.Symbols = []string{"main", "f/a.c/1", `a b\c`}
	m.Branches = pairs{
		pair(at(0, 0x3f), at(1, 0)):  25,
		pair(at(1, 2), at(2, 0x10)):  7,
		pair(elsewhere, at(0, 0)):    1,
		pair(at(0, 0x44), elsewhere): 2,
	}
	want := profile.Recording{Branches: 135, Modules: []*profile.Module{m}}
	for _, header := range []string{"", "boltedcollection\n"} {
		wantRecording(t, mustRead(t, ReadFdata, header+branchText), want)
	}
}

func TestFdataSamples(t *testing.T) {
	m := profile.NewModule("", nil, profile.Symbols)
	m.Symbols = []string{"main"}
	m.Samples = places{profile.InSymbol(0, 0x3f): 21}
	want := profile.Recording{Samples: 25, Events: []string{"cycles:u"}, Modules: []*profile.Module{m}}
	for _, text := range []string{
		sampleText,
		"boltedcollection\n" + sampleText,
		strings.Replace(sampleText, "\n", "\nboltedcollection\n", 1),
	} {
		wantRecording(t, mustRead(t, ReadFdata, text), want)
	}
}

func TestPreaggregated(t *testing.T) {
	program := profile.NewModule("", nil, profile.Addresses)
	library := profile.NewModule("", []byte{0xab, 0xcd}, profile.Addresses)
	program.Samples = places{0x10: 3}
	program.Branches = pairs{
		pair(0x20, 0x30):      15,
		pair(0x50, 0x60):      6,
		pair(0x70, 0x80):      7,
		pair(elsewhere, 0x90): 3,
		pair(0xa0, elsewhere): 9,
	}
	program.Runs = pairs{pair(0x30, 0x38): 14, pair(0x40, 0x48): 3, pair(0x60, 0x68): 6, pair(0x80, 0x88): 10}
	library.Branches, library.Runs = pairs{pair(elsewhere, 0x10): 9}, pairs{pair(0x10, 0x18): 9}
	wantRecording(t, mustRead(t, ReadPreaggregated, preaggregatedText), profile.Recording{
		Samples:  4,
		Branches: 40,
		Events:   []string{"cycles"},
		Modules:  []*profile.Module{program, library},
	})
}

func TestYAML(t *testing.T) {
	m := profile.NewModule("my prog", []byte{0x12, 0x34}, profile.Symbols)
	m.Outlines = []profile.Outline{
		{Name: "main.(*T).run", Entered: 1, AllBlocks: 3, Blocks: []profile.OutlineBlock{
			{
				ID: 0, Instrs: 7, Offset: 0x18, Entered: 1,
				Calls: []profile.OutlineCall{
					{Offset: 0x27, Callee: "f/a.c/1", Count: 20},
					{Offset: 0x27, Count: 3},
				},
				Successors: []profile.OutlineEdge{{To: 2, Count: 5}, {To: 1}},
			},
			{ID: 2, Instrs: 4, Offset: -1, Samples: 6},
		}},
		{Name: "f/a.c/1", Entered: 20},
	}
	want := profile.Recording{
		Samples:  6,
		Branches: 28,
		Events:   []string{"branches", "cycles:u"},
		Modules:  []*profile.Module{m},
	}
	wantRecording(t, mustRead(t, ReadYAML, yamlText), want)

	m.BuildID = nil
	m.Outlines[0].DepthFirst = true
	m.Outlines[1].DepthFirst = true
	old := strings.NewReplacer("  dfs-order:       false\n", "", "1234", "'<unknown>'").Replace(yamlText)
	wantRecording(t, mustRead(t, ReadYAML, old), want)
}

// longYAML is laid out as a script would write it. Each function takes five lines, and calls the last.
func longYAML(functions int) string {
	var text strings.Builder
	text.WriteString("functions:\n")
	for id := 1; id <= functions; id++ {
		fmt.Fprintf(&text, "- name: f%d\n  fid: %d\n  nblocks: 1\n", id, id)
		fmt.Fprintf(&text, "  blocks:\n  - {bid: 0, calls: [{fid: %d, cnt: 2}]}\n", functions)
	}
	return text.String() + "header:\n  profile-version: 1\n"
}

func TestYAMLInPieces(t *testing.T) {
	text, pieces := longYAML(3000), 0
	_, err := eachPiece(strings.NewReader(text), func(piece) error {
		pieces++
		return nil
	})
	if err != nil || pieces < 3 {
		t.Fatalf("got %d pieces and %v", pieces, err)
	}
	r := mustRead(t, ReadYAML, text)
	if o := r.Modules[0].Outlines; len(o) != 3000 || r.Branches != 6000 || o[0].Blocks[0].Calls[0].Callee != "f3000" {
		t.Errorf("got %d functions and %d branches, the first %+v", len(o), r.Branches, o[0])
	}
}

func TestSavedDifferently(t *testing.T) {
	for _, format := range []struct {
		text    string
		matches func([]byte) bool
		read    reader
	}{
		{branchText, MatchesFdata, ReadFdata},
		{sampleText, MatchesFdata, ReadFdata},
		{preaggregatedText, MatchesPreaggregated, ReadPreaggregated},
		{yamlText, MatchesYAML, ReadYAML},
	} {
		text, want := format.text, mustRead(t, format.read, format.text)
		for _, saved := range []string{
			strings.ReplaceAll(text, "\n", "\r\n"),
			strings.ReplaceAll(text, "\n", "\r"),
			strings.ReplaceAll(text, "\n", " \n"),
			"\n \n" + strings.ReplaceAll(text, "\n", "\n\n"),
			strings.TrimSuffix(text, "\n"),
			"\ufeff" + text,
			"\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00", // UTF-16
		} {
			if !format.matches([]byte(saved)) {
				t.Errorf("%q is not recognized", saved)
			}
			wantRecording(t, mustRead(t, format.read, saved), *want)
		}
	}
}

func TestRefusals(t *testing.T) {
	yamlWith := func(old, replacement string) string { return strings.Replace(yamlText, old, replacement, 1) }
	for _, test := range []struct {
		read       reader
		text, want string
	}{
		{ReadFdata, branchText + "\n1 main 3f 1 ma", "line 9: it has 5 fields"},
		{ReadFdata, branchText + "4 main 10 3", "line 8: it has 4 fields"},
		{ReadFdata, branchText + sampleText, "line 8: no_lbr follows branches"},
		{ReadFdata, sampleText + branchText, "line 5: it has 8 fields"},
		{ReadFdata, "1 f 0 1 g 0 0 -1", `line 1: "-1" is not a count`},
		{ReadFdata, "1 f 0 7 g 0 0 1", `"7" is not a kind`},
		{ReadFdata, "1 f 100000000 1 g 0 0 1", "too large"},
		{ReadFdata, "no_lbr\n" + strings.Repeat("x", maxLine+1), "line 2: it is longer"},
		{ReadPreaggregated, "S 10 1\nB 10 20 3", "line 2: it has 4 fields"},
		{ReadPreaggregated, "T 1 2 3 4 5 6", "it has 7 fields"},
		{ReadPreaggregated, "B 0x10 20 3 0", "without 0x"},
		{ReadPreaggregated, "S 10000000000000000 1", "not a hexadecimal"},
		{ReadPreaggregated, "S libc:10 1", "neither X nor a build id"},
		{ReadPreaggregated, "Q 10 1", "not one of the records"},
		{ReadYAML, yamlWith("...\n", ""), `line 31: the line "..."`},
		{ReadYAML, strings.Split(yamlText, "mis:")[0], "at line 24"},
		{ReadYAML, yamlText + yamlText, "line 33: the profile has ended"},
		{ReadYAML, yamlWith("version: 1", "version: 2"), "profile-version 2"},
		{ReadYAML, yamlWith("cnt: 5", "cnt: -5"), "at line 25"},
		{ReadYAML, yamlWith("bid: 2,", "bid: 3,"), "line 11: \"main.(*T).run\" has a bid"},
		{ReadYAML, yamlWith("bid:             2", "bid: 0"), "has a bid twice"},
		{ReadYAML, yamlWith("    nblocks:         0\n", ""), "line 26: \"f/a.c/1\" has no valid nblocks"},
		{ReadYAML, "functions: []", "no header"},
		{ReadYAML, strings.Replace(longYAML(3000), "fid: 2900\n", "fid: x\n", 1), "at line 14498"},
		{ReadYAML, "functions:\n" + strings.Repeat(strings.Repeat(" ", 1<<16)+"x\n", 1<<8), "more than 16 MiB"},
	} {
		if _, err := test.read(strings.NewReader(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.60q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func written(t *testing.T, m *profile.Module) string {
	t.Helper()
	var text strings.Builder
	if err := WriteFdata(&text, m); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWriteFdata(t *testing.T) {
	for text, want := range map[string]string{
		branchText: `0 [unknown] 0 1 main 0 0 1
1 f/a.c/1 2 1 a\ b\\c 10 0 7
1 main 3f 1 f/a.c/1 0 0 25
1 main 44 0 [unknown] 0 0 2
`,
		sampleText: "no_lbr\n1 main 3f 21\n",
		fmt.Sprint("no_lbr\n1 f 0 ", uint64(math.MaxUint64)): fmt.Sprintln("no_lbr\n1 f 0", math.MaxInt64),
	} {
		if got := written(t, mustRead(t, ReadFdata, text).Modules[0]); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	for _, m := range []profile.Module{
		{Space: profile.Addresses},
		{Space: profile.Symbols, Symbols: []string{"a\nb"}},
	} {
		if WriteFdata(io.Discard, &m) == nil {
			t.Errorf("%+v was written", m)
		}
	}
}

// FuzzFdata checks that what is written reads back as itself.
func FuzzFdata(f *testing.F) {
	for _, seed := range []string{branchText, sampleText, "boltedcollection\nno_lbr\n1 \\\\\\  0 1", "1 f 0 1 g\\"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := ReadFdata(bytes.NewReader(text))
		if err != nil {
			return
		}
		first := written(t, r.Modules[0])
		if second := written(t, mustRead(t, ReadFdata, first).Modules[0]); first != second {
			t.Errorf("%q became %q", first, second)
		}
	})
}

func FuzzPreaggregated(f *testing.F) {
	for _, seed := range []string{preaggregatedText, "B X:1 X:2 3 4", "T -2 :1 ab:-1 18446744073709551615"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := ReadPreaggregated(bytes.NewReader(text))
		if err != nil {
			return
		}
		for _, m := range r.Modules {
			for p, count := range m.Branches {
				if p == pair(elsewhere, elsewhere) || count > r.Branches {
					t.Errorf("the branch %x has %d of %d", p, count, r.Branches)
				}
			}
			for p := range m.Runs {
				if p.From > p.To || p.To == elsewhere {
					t.Errorf("the run %x is not straight", p)
				}
			}
		}
	})
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{
		yamlText,
		longYAML(2),
		"header: {profile-version: 1}\nfunctions: [&f {name: f, nblocks: 1, blocks: [~]}, *f, ~]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := ReadYAML(bytes.NewReader(text))
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\n\r") {
				t.Errorf("the error %q has a control character", err)
			}
			return
		}
		for _, o := range r.Modules[0].Outlines {
			if o.Name == "" || !o.IsValid() {
				t.Errorf("%+v was accepted", o)
			}
		}
	})
}

package gotables

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// buildSample returns a program with symbols from a release, or from the running toolchain for "".
func buildSample(t *testing.T, release string, flags ...string) []byte {
	t.Helper()
	if testing.Short() {
		t.Skip("builds a Go program")
	}
	program := filepath.Join(t.TempDir(), "program")
	cmd := testenv.GoCommand(t, release, slices.Concat([]string{"build", "-o", program}, flags, []string{"."})...)
	cmd.Dir = "../../verify/testdata/gosample"
	cmd.Env = append(cmd.Env, "GO111MODULE=off") // this module asks for a newer release
	testenv.OutputOf(t, cmd)
	file, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func called(version string) string { return "-ldflags=-w -X 'runtime.buildVersion=" + version + "'" }

func readFile(t *testing.T, file []byte) (*Module, error) {
	t.Helper()
	img, err := elfimage.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	return Read(img)
}

func mustRead(t *testing.T, file []byte) *Module {
	t.Helper()
	m, err := readFile(t, file)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestWhichVersionsAreChecked(t *testing.T) {
	for want, versions := range map[bool][]string{
		true: {
			"go1.21.0", "go1.27.3", "go1.27.14", "go1.27", "go1.24.2 X:nocoverageredesign", "go1.26.1-X:nodwarf5",
			"go1.22.9 (Red Hat 1.22.9-2.el9_5)", "go1.25.3-microsoft",
		},
		false: {
			"go1.28.0", "go1.210.1", "go2.21.0", "go1.27rc1", "go1.27rc2 X:simd", "go1.22beta1", "unknown",
			"go1.27-devel_0a1b2c3d Mon Mar 2 10:00:00 2026 -0800", "go1.27.1-devel_0a1b2c3d", "go1.27-20260302-RC00",
			"devel go1.24-0a1b2c3d Mon Sep 2 10:00:00 2024 +0000",
		},
	} {
		for _, version := range versions {
			if isChecked(version) != want {
				t.Errorf("%q is checked: %t, want %t", version, !want, want)
			}
		}
	}
}

// The wanted layouts are from each release's source. The name of the release must play no part in finding them.
func TestLayoutOfEachReleaseIsFound(t *testing.T) {
	t.Parallel()
	for release, want := range map[string]Layout{
		"1.21": {FuncData: 40, textSections: 41, wrapperID: 21, ChecksTextStart: true},
		"1.22": {FuncData: 40, textSections: 41, wrapperID: 22, ChecksTextStart: true},
		"1.23": {FuncData: 40, textSections: 41, wrapperID: 22, ChecksTextStart: true},
		"1.24": {FuncData: 40, textSections: 41, wrapperID: 22, ChecksTextStart: true},
		"1.25": {FuncData: 40, textSections: 41, wrapperID: 23, ChecksTextStart: true},
		"1.26": {FuncData: 40, EndTable: 41, textSections: 42, wrapperID: 23},
		"1.27": {FuncData: 43, EndTable: 44, textSections: 45, wrapperID: 23},
	} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			for version, unchecked := range map[string]bool{"go" + release + ".1": false, "go1.99.1": true} {
				m := mustRead(t, buildSample(t, release, called(version)))
				if m.Layout != want || m.Version != version || m.Unchecked != unchecked {
					t.Errorf("%s is read as %q, unchecked %t, with %+v; want %+v",
						version, m.Version, m.Unchecked, m.Layout, want)
				}
				if !hasMethodSlot(m) {
					t.Errorf("as %s, the sample's interface table is not found", version)
				}
			}
		})
	}
}

func hasMethodSlot(m *Module) bool {
	for _, method := range m.MethodSlots() {
		if m.Name(m.Find(method)) == "main.(*square).area" {
			return true
		}
	}
	return false
}

func TestFieldsThatMovedAreFound(t *testing.T) {
	t.Parallel()
	file := buildSample(t, "", called("go1.99.0"))
	old := mustRead(t, file)
	want := old.Layout
	want.FuncData += 2
	want.EndTable += 2
	want.textSections += 2

	rest := old.img.From(old.At(EndText + 1))[:(old.textSections-EndText+12)*wordSize]
	copy(rest[2*wordSize:], rest)
	if m := mustRead(t, file); m.Layout != want || !hasMethodSlot(m) {
		t.Errorf("with two more fields the layout is %+v, want %+v and the interface tables", m.Layout, want)
	}
}

// A change stands for what a later release might do. It edits the file that m was read from.
type change func(m *Module)

func setField(m *Module, f Field, value uint64) {
	binary.LittleEndian.PutUint64(m.img.From(m.At(f)), value)
}

func header(m *Module) []byte { return m.img.From(m.Table.Start) }

func funcNamed(m *Module, name string) *Func {
	return &m.Funcs[slices.IndexFunc(m.Funcs, func(f Func) bool { return m.Name(&f) == name })]
}

func funcDataOf(m *Module, name string, number int) []byte {
	offset, _ := funcNamed(m, name).funcDataOffset(number)
	return m.funcBytes[offset:]
}

func TestLaterReleaseThatDiffersIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	const spare = EndText + 1 // a field that Temper does not use
	measure := func(m *Module) *Func { return funcNamed(m, "main.measure") }
	whole := buildSample(t, "", called("go1.99.0"))
	for what, c := range map[string]struct {
		change
		reason string
	}{
		"another format":   {func(m *Module) { header(m)[0]-- }, "known format"},
		"a longer header":  {func(m *Module) { header(m)[headerRecords*wordSize] += 8 }, "header disagrees"},
		"another text":     {func(m *Module) { header(m)[headerTextStart*wordSize]++ }, "start of the text"},
		"cut pc tables":    {func(m *Module) { setField(m, Values+1, m.Len(Values)-100) }, "pc tables do not end"},
		"another pcsp":     {func(m *Module) { measure(m).Record[funcTables+3] = 1 }, "frame sizes"},
		"no minpc":         {func(m *Module) { setField(m, MinPC, 0) }, "does not span"},
		"no etext":         {func(m *Module) { setField(m, EndText, 0) }, "sections of the text"},
		"no textsectmap":   {func(m *Module) { setField(m, m.textSections, m.Table.Start) }, "sections of the text"},
		"no gofunc":        {func(m *Module) { setField(m, m.FuncData, m.Pointer(m.FuncData)+4) }, "0 fields"},
		"two of gofunc":    {func(m *Module) { setField(m, spare, m.Pointer(m.FuncData)) }, "2 fields"},
		"no epclntab":      {func(m *Module) { setField(m, m.EndTable, 0) }, "does not end with findfunctab"},
		"one more pointer": {func(m *Module) { setField(m, spare, m.Pointer(Values)) }, "unknown pointer"},
		"a pointer after":  {func(m *Module) { setField(m, m.textSections+3, m.Pointer(Values)) }, "unknown pointer"},
		"other buckets":    {func(m *Module) { clear(m.img.From(m.Pointer(Buckets))[:200]) }, "does not lead"},
		"other stack maps": {func(m *Module) { funcDataOf(m, "main.measure", localMaps)[0]++ }, "stack maps"},
		"other trees":      {func(m *Module) { funcDataOf(m, "main.measure", InlineTree)[4]++ }, "inline trees"},
		"a new funcdata":   {func(m *Module) { measure(m).Record[funcDataCount] = 9 }, "unknown kind"},
		"other funcIDs":    {func(m *Module) { funcNamed(m, "runtime.deferreturn").Record[funcID]++ }, "funcID"},
	} {
		file := slices.Clone(whole)
		c.change(mustRead(t, file))
		_, err := readFile(t, file)
		if err == nil || !strings.Contains(err.Error(), c.reason) || !strings.Contains(err.Error(), "go1.99.0") {
			t.Errorf("with %s the error is %v, want the version and %q", what, err, c.reason)
		}
	}
}

// Programs that use OpenTelemetry have such an init function: it starts in an inlined call whose mark is zero.
func TestInlinedCallMayLackItsMark(t *testing.T) {
	m := &Module{names: "f\x00", funcBytes: make([]byte, inlinedCallSize)}
	f := &Func{Record: make([]byte, funcSize+4*(InlineTree+1))}
	f.Record[funcDataCount] = InlineTree + 1
	for mark, want := range map[byte]bool{0: true, 2: false, 7: true, 10: false} {
		m.funcBytes[8] = mark
		if got := m.inlineTreeFits(f, Rows{{5, 0}, {10, None}}); got != want {
			t.Errorf("with the mark at %d the tree fits: %t, want %t", mark, got, want)
		}
	}
}

func TestBuildInformationIsAsTheStandardLibraryReadsIt(t *testing.T) {
	t.Parallel()
	file := buildSample(t, "")
	want, err := buildinfo.Read(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	img := mustRead(t, file).img
	for _, name := range []string{".go.buildinfo", ".data"} {
		img.Section(".go.buildinfo").Name = name
		if got := readBuildInfo(img); got == nil || got.String() != want.String() || len(got.Settings) == 0 {
			t.Errorf("in %s the build information is\n%v\nwant\n%v", name, got, want)
		}
	}
}

// patchelf leaves such a segment, and package debug/buildinfo takes it to hold every address.
func TestEmptySegmentDoesNotHideTheBuildInformation(t *testing.T) {
	t.Parallel()
	file := buildSample(t, "", called("go1.99.0"))
	firstSegment := file[mustRead(t, file).img.Header.Phoff:]
	empty := elf.Prog64{Type: uint32(elf.PT_GNU_STACK)}
	if _, err := binary.Encode(firstSegment, binary.LittleEndian, empty); err != nil {
		t.Fatal(err)
	}
	if m := mustRead(t, file); m.Version != "go1.99.0" {
		t.Errorf("the version is %q", m.Version)
	}
}

// Up to Go 1.17 the build information only points to the version.
func TestVeryOldReleaseIsRefusedByName(t *testing.T) {
	const version, variable = "go1.16.5", elftest.FirstAddress + 8 + buildInfoHeaderSize
	data := append(make([]byte, 8), buildInfoMagic+"\x08\x00"...)
	for _, value := range []uint64{variable, 0, variable + 2*wordSize, uint64(len(version))} {
		data = binary.LittleEndian.AppendUint64(data, value)
	}
	data = append(data, version...)
	file := elftest.Build(t, elftest.Section{Name: ".go.buildinfo", Flags: elf.SHF_ALLOC, Data: data})
	if _, err := readFile(t, file); err == nil || !strings.Contains(err.Error(), version) {
		t.Errorf("the error is %v, want one that names %s", err, version)
	}
}

package locate

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/testkit/sample"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// source has a function of many instructions that are three bytes long, and one with a branch.
const source = `
function straight
	.rept 40
	add $1, %eax
	.endr
	ret
end straight
function choose
	test %edi, %edi
branch:
	je taken
fallen:
	add $1, %eax
	ret
taken:
	add $2, %eax
takenEnd:
	ret
end choose
`

const (
	instrLen = 3
	// base is the difference between the addresses and the file offsets of a sample's code.
	base = 0x400000

	ownID, otherID = "\x01\x02\x03\x04", "\x09\x09\x09\x09"
	// ownPath has the name of a sample, and renamed does not. Neither exists.
	ownPath, renamed = "/deployed/sample", "/deployed/renamed"
)

func assemble(t *testing.T, text, id string) *sample.Program {
	t.Helper()
	return sample.Assemble(t, text, "-no-pie", fmt.Sprintf("-Wl,--build-id=0x%x", id))
}

func newLocator(t *testing.T, p *sample.Program, opts Options) *Locator {
	t.Helper()
	opts.Path = p.Path
	l, err := New(p.Program, p.Image.Fingerprint(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func offsetOf(addr uint64) profile.Place { return profile.Place(addr - base) }

func recordingOf(m *profile.Module) *profile.Recording {
	return &profile.Recording{Modules: []*profile.Module{m}}
}

func wantCounts[K comparable](t *testing.T, what string, got, want map[K]uint64) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("the %s are %#v, want %#v", what, got, want)
	}
}

func TestFileOffsetsBecomeAddresses(t *testing.T) {
	p := assemble(t, source, ownID)
	branch, taken, end := p.Addr("branch"), p.Addr("taken"), p.Addr("takenEnd")
	m := profile.NewModule(ownPath, []byte(ownID), profile.FileOffsets)
	m.Samples[offsetOf(taken)] = 5
	m.Samples[0] = 9 // the ELF header, which is not code
	m.Callers[offsetOf(branch)] = 4
	m.Branches[profile.Pair{From: offsetOf(branch), To: offsetOf(taken)}] = 3
	m.Branches[profile.Pair{From: offsetOf(end), To: profile.Elsewhere}] = 2
	m.Runs[profile.Pair{From: offsetOf(taken), To: offsetOf(end)}] = 1

	found := newLocator(t, p, Options{}).Find(recordingOf(m))
	wantCounts(t, "samples", found.Samples, map[uint64]uint64{taken: 5})
	wantCounts(t, "callers", found.Callers, map[uint64]uint64{branch: 4})
	wantCounts(t, "branches", found.Branches, map[Pair]uint64{{branch, taken}: 3, {end, Elsewhere}: 2})
	wantCounts(t, "runs", found.Runs, map[Pair]uint64{{taken, end}: 1})
}

// A moduleCase is a module with one sample at each of the first instructions of a function.
type moduleCase struct {
	path, id string
	samples  uint64
	// shift moves the samples into the instructions, as if they were of another build.
	shift uint64
	opts  Options

	wantFound bool
	wantDoubt Doubt // if it is not found
}

func (c moduleCase) check(t *testing.T, p *sample.Program) {
	m := profile.NewModule(c.path, []byte(c.id), profile.FileOffsets)
	for i := range c.samples {
		m.Samples[offsetOf(p.Addr("straight")+i*instrLen+c.shift)] = 1
	}
	l := newLocator(t, p, c.opts)
	got := Total(l.Find(recordingOf(m)).Samples)
	if c.wantFound {
		if got != c.samples {
			t.Errorf("%d of %d samples were placed", got, c.samples)
		}
		return
	}
	if doubt, _ := l.Explain(recordingOf(m)); got != 0 || doubt != c.wantDoubt {
		t.Errorf("%d samples were placed and the doubt is %d, want none and %d", got, doubt, c.wantDoubt)
	}
}

func TestWhichModulesAreTheProgram(t *testing.T) {
	p := assemble(t, source, ownID)
	ignoreID := Options{IgnoreBuildID: true}
	for name, c := range map[string]moduleCase{
		"its id":                  {path: renamed, id: ownID, samples: 1, wantFound: true},
		"its id padded":           {path: renamed, id: ownID + "\x00\x00", samples: 1, wantFound: true},
		"its name":                {path: ownPath, samples: 1, wantFound: true},
		"its name, deleted":       {path: ownPath + profile.DeletedSuffix, samples: 1, wantFound: true},
		"its name and other code": {path: ownPath, samples: 10, shift: 1, wantDoubt: OtherCode},
		"another id":              {path: ownPath, id: otherID, samples: 40, wantDoubt: OtherID},
		"another id, ignored":     {path: ownPath, id: otherID, samples: 1, opts: ignoreID, wantFound: true},
		"other code, id ignored":  {path: ownPath, samples: 10, shift: 1, opts: ignoreID, wantDoubt: OtherCode},
		"renamed, many samples":   {path: renamed, samples: minFitAlone, wantFound: true},
		"renamed, few samples":    {path: renamed, samples: minFitAlone - 1, wantDoubt: OtherName},
		"renamed, vouched for":    {path: renamed, samples: minFitIfLikely, opts: ignoreID, wantFound: true},
		"renamed, one sample":     {path: renamed, samples: 1, wantDoubt: Unproved},
		"a library":               {path: renamed, id: otherID, samples: 40, wantDoubt: Absent},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, p) })
	}
}

func TestAnotherBuildIsKeptForStaleMatching(t *testing.T) {
	p := assemble(t, source, ownID)
	m := profile.NewModule(ownPath, []byte(otherID), profile.FileOffsets)
	m.Samples[offsetOf(p.Addr("taken"))] = 1
	found := newLocator(t, p, Options{}).Find(recordingOf(m))
	if len(found.OtherBuilds) != 1 || found.OtherBuilds[0] != m {
		t.Errorf("the other builds are %v", found.OtherBuilds)
	}
}

// bySymbol returns a module with 1 sample at an instruction of straight, and 10 at an offset of choose.
func bySymbol(offsetInChoose uint32) *profile.Recording {
	m := profile.NewModule("", nil, profile.Symbols)
	m.Symbols = []string{"straight/1", "choose/1"} // as BOLT spells local symbols
	m.Samples[profile.InSymbol(0, instrLen)] = 1
	m.Samples[profile.InSymbol(1, offsetInChoose)] = 10
	return recordingOf(m)
}

func TestFunctionsThatAreNamedAreJudgedOneByOne(t *testing.T) {
	p := assemble(t, source, ownID)
	found := newLocator(t, p, Options{}).Find(bySymbol(1))
	wantCounts(t, "samples", found.Samples, map[uint64]uint64{p.Addr("straight") + instrLen: 1})
	if found.Dropped != 10 {
		t.Errorf("%d samples were dropped, want 10", found.Dropped)
	}
}

// copyOfChoose has the arms in the other order, and so the opposite branch.
const copyOfChoose = `
newChoose:
	test %edi, %edi
newBranch:
	jne newFallen
newTaken:
	add $2, %eax
newTakenEnd:
	ret
newFallen:
	add $1, %eax
	ret
newEnd:
	ud2
`

// rewrite returns the program with a copy of choose, and the map of that copy's origins.
func rewrite(t *testing.T, original *sample.Program) *sample.Program {
	t.Helper()
	p := assemble(t, source+copyOfChoose, otherID)
	span := func(newLabel, oldLabel string, kind origin.Kind) origin.Span {
		return origin.Span{New: uint32(p.Addr(newLabel)), Old: uint32(original.Addr(oldLabel)), Kind: kind}
	}
	origins := origin.Map{Original: original.Image.Fingerprint(), Spans: []origin.Span{
		span("newChoose", "choose", origin.Copied),
		span("newBranch", "branch", origin.Recoded),
		span("newTaken", "taken", origin.Copied),
		span("newFallen", "fallen", origin.Copied),
		{New: uint32(p.Addr("newEnd")), Kind: origin.Gap},
	}}
	encoded, err := origins.Encode()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "origins")
	if err := os.WriteFile(path, encoded, 0o600); err != nil {
		t.Fatal(err)
	}
	objcopy := testenv.Need(t, "objcopy")
	withMap := filepath.Join(t.TempDir(), "rewritten")
	testenv.Output(t, objcopy, "--add-section", origin.Section+"="+path, p.Path, withMap)
	p.Path = withMap
	return p
}

func TestPlacesInARewrittenProgramAreMappedBack(t *testing.T) {
	p := assemble(t, source, ownID)
	rewritten := rewrite(t, p)
	at := func(label string) profile.Place { return offsetOf(rewritten.Addr(label)) }
	// The locator finds the rewritten file where the recording says it was, or where the user says it is.
	for path, opts := range map[string]Options{rewritten.Path: {}, renamed: {Profiled: rewritten.Path}} {
		m := profile.NewModule(path, []byte(otherID), profile.FileOffsets)
		m.Samples[at("newTakenEnd")] = 5
		m.Samples[at("newFallen")] = 6
		m.Samples[at("straight")] = 7
		m.Branches[profile.Pair{From: at("newBranch"), To: at("newFallen")}] = 2
		m.Runs[profile.Pair{From: at("newChoose"), To: at("newTakenEnd")}] = 3

		found := newLocator(t, p, opts).Find(recordingOf(m))
		wantCounts(t, "samples", found.Samples, map[uint64]uint64{
			p.Addr("takenEnd"): 5,
			p.Addr("fallen"):   6,
			p.Addr("straight"): 7,
		})
		// The original branches where the copy falls through, and the other way round.
		wantCounts(t, "branches", found.Branches, map[Pair]uint64{{p.Addr("branch"), p.Addr("taken")}: 3})
		if got := found.Runs[Pair{p.Addr("branch"), p.Addr("fallen")}]; got != 2 {
			t.Errorf("the original falls through %d times, want 2", got)
		}
	}
}

func TestAProfiledFileMustHoldTheProgramsCode(t *testing.T) {
	p := assemble(t, source, ownID)
	other := assemble(t, strings.Replace(source, "$2", "$3", 1), ownID)
	for _, path := range []string{other.Path, rewrite(t, other).Path} {
		_, err := New(p.Program, p.Image.Fingerprint(), Options{Path: p.Path, Profiled: path})
		if unrelated, ok := errors.AsType[*UnrelatedError](err); !ok || unrelated.Profiled != path {
			t.Errorf("got %v", err)
		}
	}
}

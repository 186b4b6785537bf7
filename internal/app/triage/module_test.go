package triage

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
	"github.com/temper-opt/temper/internal/testkit/sample"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// branching has many branches, each with one block that is reached by falling through and one that is jumped to.
const branching = `
function branching
	xor %eax, %eax
first:
	.rept 100
	.p2align 5
	test %edi, %edi
	jz 1f
	.p2align 3
	inc %eax
	ret
	.p2align 4
1:	dec %edi
	.endr
	ret
end branching
frameless:
	ret
`

// fileWith returns a sample's file with ten samples at an offset in each of its branches.
func fileWith(p *sample.Program, offsets ...uint64) record.CensusFile {
	file := record.CensusFile{Path: p.Path, Offsets: map[uint64]uint64{}}
	first, _ := p.Image.Offset((p.Addr("first")+31)&^31, 1)
	for i := range uint64(100) {
		for _, offset := range offsets {
			file.Offsets[first+32*i+offset] += 10
			file.Samples += 10
		}
	}
	return file
}

const fallenTo, jumpedTo = 8, 16

func examined(t *testing.T, files ...record.CensusFile) []Module {
	census := &record.Census{Files: files}
	for _, file := range files {
		census.Samples += file.Samples
	}
	find := func(file record.CensusFile) (source, error) { return source{file.Path, true}, nil }
	modules, err := examineHot(t.Context(), &observation{&workload.Turn{Census: census}, find}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return modules
}

func TestCodeIsLaidOutIfItsHotBranchesFallThrough(t *testing.T) {
	p := sample.Assemble(t, branching)
	if m := examined(t, fileWith(p, fallenTo))[0]; !m.LaidOut || m.Refusal != nil {
		t.Errorf("with branches that fall through, got %+v", m)
	}
	if m := examined(t, fileWith(p, fallenTo, jumpedTo))[0]; m.LaidOut || m.Refusal != nil {
		t.Errorf("with half of the branches taken, got %+v", m)
	}
}

func TestTimeInSkippedFunctionsIsCounted(t *testing.T) {
	p := sample.Assemble(t, branching)
	file := fileWith(p, fallenTo)
	frameless, _ := p.Image.Offset(p.Addr("frameless"), 1)
	file.Offsets[frameless] = 3 * file.Samples
	file.Samples *= 4
	if m := examined(t, file)[0]; math.Abs(m.Skipped["no unwind table"]-0.75) > 1e-9 || len(m.Skipped) != 1 {
		t.Errorf("got %v", m.Skipped)
	}
}

func TestMarksOfOptimizersSurviveStrip(t *testing.T) {
	for section, want := range map[string]string{
		`.bolt.org.text, "ax"`:       ByBOLT,
		`.bolt.text, "ax"`:           ByBOLT,
		`.note.bolt_info, "", @note`: ByBOLT,
		`.bolted, "ax"`:              "",
	} {
		p := sample.Assemble(t, branching+".section "+section+"\n.long 0, 0, 0")
		file := fileWith(p, fallenTo)
		testenv.Output(t, testenv.Need(t, "strip"), p.Path)
		if m := examined(t, file)[0]; m.ProcessedBy != want {
			t.Errorf("with %s, got %+v", section, m)
		}
	}
}

func TestModulesThatCannotBeTakenAreNamedAndColdOnesAreNot(t *testing.T) {
	p := sample.Assemble(t, branching)
	text := filepath.Join(t.TempDir(), "text")
	write(t, text)
	at := func(path string, samples uint64) record.CensusFile {
		return record.CensusFile{Path: path, Samples: samples, Offsets: map[uint64]uint64{1 << 30: samples}}
	}
	got := examined(t, at(text, 100), at(text+"-absent", 100), at(p.Path, 100), at("/cold", 1))
	want := []string{"not an ELF file", "cannot be read", "is not the file that ran"}
	if len(got) != len(want) {
		t.Fatalf("got %+v", got)
	}
	for i, m := range got {
		if m.Refusal == nil || !strings.Contains(m.Refusal.Error(), want[i]) {
			t.Errorf("%s: got %v, want %q", m.Path, m.Refusal, want[i])
		}
	}
}

func TestWhatTheCommandsWroteIsNoInstalledModule(t *testing.T) {
	file := record.CensusFile{Path: filepath.Join(t.TempDir(), "made")}
	write(t, file.Path)
	if _, err := findInstalled(file, time.Now().Add(-time.Hour)); !errors.Is(err, errMadeByCommands) {
		t.Errorf("for a new file, got %v", err)
	}
	if _, err := findInstalled(file, time.Now().Add(time.Hour)); err != nil {
		t.Errorf("for an old file, got %v", err)
	}
}

func write(t *testing.T, path string) {
	t.Helper()
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("text"), 0o700))
	if err != nil {
		t.Fatal(err)
	}
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestSFrameCoversTheCopies(t *testing.T) {
	t.Parallel()
	newTools := t.TempDir()
	for _, name := range []string{"as", "ld"} {
		must(t, os.Symlink(testenv.NeedTool(t, testenv.New, name), filepath.Join(newTools, name)))
	}
	for age, flags := range map[string]string{"": "", "new:": " -Wl,--sysroot=/ -B" + newTools} {
		t.Run(age+"binutils", func(t *testing.T) {
			t.Parallel()
			p := buildProgram(t, newConfig("programs/calls.c", "gcc -O2 pie -Wa,--gsframe"+flags))
			dir := p.rewrite(t, mode{kind: shuffled, seed: 1})
			checkSFrameAgrees(t, findTool(t, age+"readelf"), filepath.Join(dir, executableName))
			checkSurvives(t, p, dir, []string{age + "strip"})
		})
	}
}

func TestSFrameCoversSignedCopies(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("fixtures/frames.c", "gcc aarch64 -O2 pie -mbranch-protection=pac-ret -Wa,--gsframe"))
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	checkSFrameAgrees(t, p.machine().Tool(t, "readelf"), output)
}

// checkSFrameAgrees wants the rows that readelf lists for the copies to give the frames that .eh_frame gives.
func checkSFrameAgrees(t *testing.T, readelf, path string) {
	t.Helper()
	img, err := elfimage.Parse(readFile(t, path))
	must(t, err)
	frames, err := unwind.Read(img)
	must(t, err)
	listing, compared := testenv.Output(t, readelf, "--sframe", path), 0
	rowPattern := regexp.MustCompile(`(?m)^ +([0-9a-f]{16}) +([sf]p\+\d+) .*`)
	for _, row := range rowPattern.FindAllStringSubmatch(listing, -1) {
		addr, err := strconv.ParseUint(row[1], 16, 64)
		must(t, err)
		if addr < img.Section(".temper.hot").Addr {
			continue
		}
		rows, err := frames.Rows(&frames.FDEs[frames.Find(addr)], nil)
		must(t, err)
		cfa, base := rows[rows.Index(addr)].CFA, "fp"
		if cfa.Register == img.Arch.CFI.StackPointer {
			base = "sp"
		}
		if want := fmt.Sprintf("%s+%d", base, cfa.Offset); row[2] != want {
			t.Errorf("at %#x the frame is at %s, want %s", addr, row[2], want)
		}
		if isSigned := rows[rows.Index(addr)].Signed; strings.Contains(row[0], "[s]") != isSigned {
			t.Errorf("%q differs from .eh_frame on whether the return address is signed", row[0])
		}
		compared++
	}
	if compared < 50 {
		t.Errorf("only %d rows are for copies:\n%s", compared, listing)
	}
}

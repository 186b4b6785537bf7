package e2e

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestAArch64CrashLogs(t *testing.T) {
	t.Parallel()
	program, output := filepath.Join(t.TempDir(), "crash"), filepath.Join(t.TempDir(), "crash")
	testenv.Output(t, testenv.AArch64.Tool(t, "gcc"),
		"-g", "-O2", "-mbranch-protection=standard", "-o", program, "testdata/fixtures/late_crash.c")
	temper(t, nil, "optimize", program, "-o", output, "--train", emulated(t, testenv.AArch64)+"{} harmless")
	printed := testenv.OutputOf(t, testenv.Command(t, output))

	// After the handler's own frame come the one that crashed and its callers.
	const base, signature = 0xaaaac8a00000, 0x35 << 48
	var offsets []uint64
	for _, match := range regexp.MustCompile(`crash\(\+(0x\w+)\)`).FindAllStringSubmatch(printed, 4) {
		offset, err := strconv.ParseUint(match[1], 0, 64)
		must(t, err)
		offsets = append(offsets, offset)
	}
	if len(offsets) < 4 {
		t.Fatalf("the program printed:\n%s", printed)
	}
	pc, inMiddle, inMain := offsets[1], offsets[2], offsets[3]
	sanitizers := func(n int, offset uint64) string {
		return fmt.Sprintf("    #%d %#x  (crash+%#x)\n", n, base+offset, offset)
	}
	const all = `(?s)poke at \S+:13:.*middle at \S+:17:.*main at \S+:22:`
	for name, log := range map[string]string{
		"glibc":      printed,
		"sanitizers": sanitizers(0, pc) + sanitizers(1, inMiddle-4) + sanitizers(2, inMain-4),
		"kernel, and a walk along signed frames": fmt.Sprintf(
			"crash[7]: unhandled exception: DABT in crash[%x,%x+10000]\npc : %016x\nlr : %016x\n%#x\n",
			fileOffsetOf(t, output, pc), base+pc&^0xffff, base+pc, signature+base+inMiddle, signature+base+inMain),
	} {
		annotate := exec.CommandContext(t.Context(), temperPath, "addr", output, "--annotate")
		annotate.Stdin = strings.NewReader(log)
		t.Run(name, func(t *testing.T) { wantText(t, testenv.OutputOf(t, annotate), all) })
	}
}

func fileOffsetOf(t *testing.T, path string, addr uint64) uint64 {
	file, err := elf.Open(path)
	must(t, err)
	defer file.Close() //nolint:errcheck // only read
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && addr-p.Vaddr < p.Filesz {
			return p.Off + addr - p.Vaddr
		}
	}
	t.Fatalf("%s has nothing at %#x", path, addr)
	return 0
}

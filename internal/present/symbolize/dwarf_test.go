package symbolize

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// Two units share a header, so that a package has to be cut, and dwz has something to move.
const sources = `
cat > shared.h <<'END'
extern volatile int sink;
namespace shapes {
struct Box {
  int width(int n) { if (n & 1) sink = n; return sink * 3; }
  int area(int n) { int sum = 0; while (n--) sum += width(n); return sum; }
};
}
END
echo '#include "shared.h"
volatile int sink; int other(int);
int main(int n, char **) { return other(n) ? shapes::Box().area(n) : 1; }' > one.cc
echo '#include "shared.h"
int first(int n) { return sink + n; }
int other(int n) { return n > 3 ? shapes::Box().area(n) : shapes::Box().width(n); }' > two.cc
`

// built runs a script that makes "program" from the sources, and returns its path.
func built(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", sources+script)
	cmd.Dir = t.TempDir()
	testenv.OutputOf(t, cmd)
	return filepath.Join(cmd.Dir, "program")
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func sectionOf(t *testing.T, path, name string) elf.SectionHeader {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // only read
	return file.Section(name).SectionHeader
}

// chainsByLLVM returns what llvm-symbolizer says of each byte of code that has a line.
func chainsByLLVM(t *testing.T, path string) map[uint64][]Location {
	t.Helper()
	text := sectionOf(t, path, ".text")
	args := []string{"--output-style=JSON", "-e", path}
	for i := range text.Size {
		args = append(args, fmt.Sprintf("%#x", text.Addr+i))
	}
	var results []struct {
		Symbol []struct {
			FunctionName, FileName string
			Line, Column           int
		}
	}
	printed := testenv.Output(t, testenv.Need(t, "llvm-symbolizer-22"), args...)
	if err := json.Unmarshal([]byte(printed), &results); err != nil {
		t.Fatal(err)
	}
	chains := map[uint64][]Location{}
	for i, result := range results {
		for _, s := range result.Symbol {
			if addr := text.Addr + uint64(i); result.Symbol[0].Line != 0 && s.FunctionName != "" {
				location := Location{s.FunctionName, filepath.Clean(s.FileName), s.Line, s.Column}
				chains[addr] = append(chains[addr], location)
			}
		}
	}
	return chains
}

func TestChainsAreThoseOfLLVM(t *testing.T) {
	const build = " -O2 one.cc two.cc -o program; cp program plain; "
	const dwz = "g++ -g" + build + "cp program twin; dwz -m common program twin "
	const pack = "llvm-dwp-22 -e program -o program.dwp; cp program.dwp plain.dwp; rm *.dwo"
	for _, name := range []string{"g++", "clang++-22", "dwz", "llvm-dwp-22"} {
		testenv.Need(t, name)
	}
	for name, script := range map[string]string{
		"compressed":              "g++ -g -gz" + build,
		"dwz":                     dwz,
		"dwz with standard forms": dwz + "--dwarf-5",
		"split":                   "g++ -g -gsplit-dwarf" + build,
		"split version 4, packed": "g++ -gdwarf-4 -gsplit-dwarf" + build + pack,
		"split by Clang, packed":  "clang++-22 -g -gsplit-dwarf" + build + pack,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := built(t, script)
			var supplement []byte
			if strings.HasPrefix(name, "dwz") {
				supplement = contentOf(t, filepath.Join(filepath.Dir(path), "common"))
			}
			d, err := ReadDWARF(contentOf(t, path), supplement, []string{path})
			if err != nil {
				t.Fatal(err)
			}
			deepest := 0
			for addr, want := range chainsByLLVM(t, filepath.Join(filepath.Dir(path), "plain")) {
				deepest = max(deepest, len(want))
				if got, err := d.Chain(addr, ""); err != nil || !slices.Equal(got, want) {
					t.Fatalf("at %#x: got %v and the error %v, want %v", addr, got, err, want)
				}
			}
			if deepest < 3 {
				t.Errorf("the longest chain has %d locations", deepest)
			}
		})
	}
}

func TestDamageGivesErrors(t *testing.T) {
	path := built(t, testenv.Need(t, "g++")+" -g -O2 one.cc two.cc -o program")
	content, text := contentOf(t, path), sectionOf(t, path, ".text")
	failures := 0
	for _, name := range []string{".debug_info", ".debug_abbrev", ".debug_line", ".debug_rnglists"} {
		s := sectionOf(t, path, name)
		for at := s.Offset; at < s.Offset+s.Size; at += 3 {
			content[at] ^= 0xff
			d, err := ReadDWARF(content, nil, nil)
			for addr := text.Addr; err == nil && addr < text.Addr+text.Size; addr += 16 {
				_, err = d.Chain(addr, "")
			}
			if err != nil {
				failures++
			}
			content[at] ^= 0xff
		}
	}
	if failures == 0 {
		t.Error("no damage was noticed")
	}
}

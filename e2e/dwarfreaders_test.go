package e2e

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// leavingReferences counts those that lead to another unit.
func leavingReferences(t *testing.T, path string) (count int) {
	t.Helper()
	data, err := openImage(t, path).DWARF()
	must(t, err)
	var unit dwarf.Offset
	unitOf := map[dwarf.Offset]dwarf.Offset{}
	entries := entriesOf(t, data)
	for _, e := range entries {
		if e.Tag == dwarf.TagCompileUnit {
			unit = e.Offset
		}
		unitOf[e.Offset] = unit
	}
	for _, e := range entries {
		for _, f := range e.Field {
			target, isReference := f.Val.(dwarf.Offset)
			if isReference && f.Attr != dwarf.AttrSibling && unitOf[target] != unitOf[e.Offset] {
				count++
			}
		}
	}
	return count
}

func entriesOf(t *testing.T, data *dwarf.Data) (entries []*dwarf.Entry) {
	t.Helper()
	for r := data.Reader(); ; {
		e, err := r.Next()
		must(t, err)
		if e == nil {
			return entries
		}
		if e.Tag != 0 {
			entries = append(entries, e)
		}
	}
}

// The readers in language runtimes are small. Zig's, for one, gives up on the whole file at a reference that it
// cannot follow.
func TestUnitsThatStoodAloneStillDo(t *testing.T) {
	t.Parallel()
	forEachDWARF(t, func(t *testing.T, d debugged) {
		if got := leavingReferences(t, d.output); got > 0 && leavingReferences(t, d.executable()) == 0 {
			t.Errorf("%d references lead to another unit", got)
		}
	})
}

func TestProgramReadsItsOwnDWARF(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "g++")
	headers := strings.TrimSpace(testenv.Output(t, "g++", "-print-file-name=include"))
	for build, m := range map[string]mode{
		"g++ -O2 -g":                    {kind: fromProfile},
		"g++ -O2 -g -flto -gz":          {kind: shuffled, seed: 1},
		"g++ -O2 -g -gdwarf-4":          {kind: counting},
		"clang++-22 -O2 -gdwarf-4 mold": {kind: halved, seed: 2},
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			// Without PIE, the program's addresses are those of the file.
			d := debuggedBuild(t, "symbolizer.cc", build+" nopie -lbacktrace -idirafter "+headers, m)
			d.checkChain(t, d.unseen.stdout, "COMPLAIN", "CHECKED", "ENTER", "MAIN")

			olds, news := copiedAddresses(t, d.output)
			want := selfDescribed(t, d.executable(), olds)
			checkDescriptions(t, news, selfDescribed(t, d.output, news), want)

			// The old code still runs where a block was left behind.
			olds = unpatchedAddresses(t, d)
			checkDescriptions(t, olds, selfDescribed(t, d.output, olds), selfDescribed(t, d.executable(), olds))
		})
	}
}

// selfDescribed returns what a build of symbolizer.cc says of its own addresses.
func selfDescribed(t *testing.T, path string, addresses []string) []string {
	t.Helper()
	list := filepath.Join(t.TempDir(), "addresses")
	must(t, os.WriteFile(list, []byte(strings.Join(addresses, "\n")), 0o644))
	return strings.Split(testenv.Output(t, path, unseenArgument, list), "\n")
}

func checkDescriptions(t *testing.T, addresses, got, want []string) {
	t.Helper()
	compared := 0
	for i, address := range addresses {
		if want[i] == "" {
			continue // libbacktrace's own code has no DWARF
		}
		compared++
		if got[i] != want[i] && !hasMoreFrames(got[i], want[i]) {
			t.Fatalf("%s is\n%s\nwant\n%s", address, got[i], want[i])
		}
	}
	if compared < 200 {
		t.Errorf("only %d bytes have a function", compared)
	}
}

// hasMoreFrames reports whether a description has all of another's places, and more. libbacktrace misses some inlined
// calls in the original, where GCC has written empty ranges.
func hasMoreFrames(got, want string) bool {
	places := regexp.MustCompile(`\S+:\d+;`)
	wanted := places.FindAllString(want, -1)
	isMissing := func(place string) bool { return !strings.Contains(got, place) }
	return len(places.FindAllString(got, -1)) > len(wanted) && !slices.ContainsFunc(wanted, isMissing)
}

// unpatchedAddresses returns those of the original's functions, but for the starts, which a jump may have replaced.
func unpatchedAddresses(t *testing.T, d debugged) (addresses []string) {
	t.Helper()
	for _, s := range functionSymbols(t, d.executable()) {
		for offset := uint64(patchSize); s.Section != elf.SHN_UNDEF && offset < s.Size; offset++ {
			addresses = append(addresses, fmt.Sprintf("%#x", s.Value+offset))
		}
	}
	return addresses
}

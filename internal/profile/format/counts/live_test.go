package counts

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/temper-opt/temper/internal/profile"
)

// copysFile returns a file as a counting copy writes it, for a function with five counters.
func copysFile(t *testing.T, counters ...uint64) []byte {
	f := loop()
	description := Describe(nil, &f, []Source{Counter, Counter, Block, Counter, Counter, Counter | Leaks}, false)
	layout, err := NewLayout(sample().Program, [][]byte{description}, 5)
	if err != nil {
		t.Fatal(err)
	}
	file := layout.Empty()
	if _, err := binary.Encode(file[layout.CountersAt:], binary.LittleEndian, counters); err != nil {
		t.Fatal(err)
	}
	return file
}

func stored(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "counts")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func decoded(t *testing.T, content []byte) *profile.Profile {
	p, err := Decode(content)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestOnlyACopysFileIsLive(t *testing.T) {
	marked, err := NewLayout(sample().Program, [][]byte{LiveMark()}, 0)
	if err != nil {
		t.Fatal(err)
	}
	idle := sample()
	idle.Functions = append(idle.Functions, profile.Function{Addr: 0x2000})
	saved, err := Encode(idle)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		content []byte
		live    bool
	}{
		"a copy's file":   {copysFile(t, 1, 1, 1, 1, 1), true},
		"a marked file":   {marked.Empty(), true},
		"a saved profile": {saved, false},
		"a cut file":      {copysFile(t)[:4096], false},
		"a text":          {[]byte("1 main 0 1 f 0 0 5\n"), false},
	} {
		if got := IsLive(stored(t, c.content)); got != c.live {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAddingToALiveFileChangesOnlyItsCounters(t *testing.T) {
	other := decoded(t, copysFile(t, 10, 0, 30, 40, 1))
	reencoded, err := Encode(other)
	if err != nil {
		t.Fatal(err)
	}
	path := stored(t, copysFile(t, 1, 2, 3, 4, 0))
	for _, p := range []*profile.Profile{other, decoded(t, reencoded)} {
		if undone, err := AddToLive(path, p); undone != 0 || err != nil {
			t.Fatal(undone, err)
		}
	}
	if got, _ := os.ReadFile(path); !bytes.Equal(got, copysFile(t, 21, 2, 63, 84, 2)) {
		t.Errorf("the file reads as %+v", decoded(t, got))
	}
}

func TestALiveFileRefusesWhatItCannotHold(t *testing.T) {
	before := copysFile(t, 1, 2, 3, 4, 0)
	for name, change := range map[string]func(*profile.Profile){
		"another build":    func(p *profile.Profile) { p.Build[0]++ },
		"samples":          func(p *profile.Profile) { p.Kind = profile.SamplesKind },
		"another function": func(p *profile.Profile) { p.Functions[0].Addr++ },
		"another graph":    func(p *profile.Profile) { p.Functions[0].Edges = p.Functions[0].Edges[:3] },
		"a derived count":  func(p *profile.Profile) { p.Functions[0].Edges[2].Count.Value++ },
	} {
		path, p := stored(t, before), decoded(t, before)
		change(p)
		_, err := AddToLive(path, p)
		if after, _ := os.ReadFile(path); !errors.Is(err, ErrOtherCopy) || !reflect.DeepEqual(after, before) {
			t.Errorf("%s: got %v, or the file changed", name, err)
		}
	}
}

func TestAnUnfinishedFileIsRefusedAsSuch(t *testing.T) {
	whole := copysFile(t)
	claim := (&Layout{Head: whole}).Claim()
	for _, file := range [][]byte{claim, append(bytes.Clone(claim), whole[ClaimSize:]...)} {
		if _, err := Decode(file); err == nil || !strings.Contains(err.Error(), "has no counts yet") {
			t.Errorf("with %d bytes, got %v", len(file), err)
		}
	}
}

// mappedFile maps a file of one page, as AddToLive does.
func mappedFile(t *testing.T) (path string, mapped []byte) {
	path = stored(t, make([]byte, leastPadding))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	const readWrite = syscall.PROT_READ | syscall.PROT_WRITE
	mapped, err = syscall.Mmap(int(file.Fd()), 0, leastPadding, readWrite, syscall.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(mapped) })
	return path, mapped
}

func TestAFileThatShrinksGivesAnError(t *testing.T) {
	path, mapped := mappedFile(t)
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	_, err := addAll(mapped, []addition{{at: 8, amount: 1}}, nil)
	if err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}

func TestABugIsNotTakenForAShrunkenFile(t *testing.T) {
	_, mapped := mappedFile(t)
	defer func() {
		if recover() == nil {
			t.Error("an index out of range did not panic")
		}
	}()
	_, _ = addAll(mapped, []addition{{at: leastPadding, amount: 1}}, nil)
}

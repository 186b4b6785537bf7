package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
)

func TestWhatLiesAtThePath(t *testing.T) {
	layoutOf := func(name string) *counts.Layout {
		layout, err := counts.NewLayout(profile.Program{Name: name}, nil, 1)
		if err != nil {
			t.Fatal(err)
		}
		return layout
	}
	own, other := layoutOf("own"), layoutOf("other")
	for name, c := range map[string]struct {
		content       []byte
		plain, asBOLT string // words of the warning
		temporary     bool
	}{
		"an empty file":   {},
		"its own counts":  {content: own.Empty()},
		"its own claim":   {content: own.Claim(), temporary: true},
		"another build's": {content: other.Empty(), plain: "another build; until it is removed, the copy counts in"},
		"BOLT's profile":  {content: []byte("1 main 0 1 f 0 0 5\n"), plain: "will not count", asBOLT: ".fdata"},
	} {
		path := filepath.Join(t.TempDir(), "counts")
		if err := os.WriteFile(path, c.content, 0o644); err != nil {
			t.Fatal(err)
		}
		for replace, want := range map[bool]string{false: c.plain, true: c.asBOLT} {
			got := Destination{Path: path, Replace: replace}.Warning(own)
			if !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("%s, with Replace %v: got %q, want %q", name, replace, got, want)
			}
		}
		if got := IsTemporary(path); got != c.temporary {
			t.Errorf("%s: IsTemporary is %v", name, got)
		}
	}
}

package output

import (
	"debug/elf"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
)

// Only a file's owner can learn whether a program has it mapped.
func TestAnotherUsersCountsFileIsNotReplaced(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can act as another user")
	}
	layout, err := counts.NewLayout(profile.Program{Name: "server"}, [][]byte{counts.LiveMark()}, 0)
	check(t, err)
	enterPublicFolder(t)
	check(t, os.WriteFile("counts", layout.Empty(), 0o600))

	for _, mode := range []fs.FileMode{0o644, 0o600, 0o700} {
		check(t, os.Chmod("counts", mode))
		for _, access := range []Access{PrivateData(), ProgramFrom("/bin/sh")} {
			asNobody(t, func() { _, err = write(t.Context(), "counts", access, "new") })
			if err == nil || !strings.Contains(err.Error(), "counting copy") || !counts.IsLive("counts") {
				t.Fatalf("with the mode %v, another user gets %v", mode, err)
			}
		}
	}
	warnings, err := write(t.Context(), "counts", PrivateData(), "new")
	if err != nil || len(warnings) != 1 {
		t.Errorf("the owner gets %q and %v", warnings, err)
	}
}

func TestFileThatCannotBeReadIsReplacedOnlyIfHarmless(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can act as another user")
	}
	for _, test := range []struct {
		name, content string
		owner         int
		access        Access
		isReplaced    bool
	}{
		{"data over another's program", elf.ELFMAG, 0, DataFrom(), false},
		{"data over our program", elf.ELFMAG, nobody, DataFrom(), false},
		{"a program over ours", elf.ELFMAG, nobody, ProgramFrom("/bin/sh"), true},
		{"data over an empty file", "", 0, DataFrom(), true},
	} {
		t.Run(test.name, func(t *testing.T) {
			enterPublicFolder(t)
			check(t, os.WriteFile("out", []byte(test.content), 0o100), os.Chown("out", test.owner, -1))
			var refusal error
			asNobody(t, func() { _, refusal = write(t.Context(), "out", test.access, "new") })
			content, err := os.ReadFile("out")
			check(t, err)
			if (string(content) == "new") != test.isReplaced || (refusal == nil) != test.isReplaced {
				t.Errorf("the file has %q, and the error is %v", content, refusal)
			}
		})
	}
}

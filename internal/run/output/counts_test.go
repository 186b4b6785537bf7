package output

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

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
	check(t, os.WriteFile("counts", layout.Empty(), 0o644))

	asNobody(t, func() { _, err = write(t.Context(), "counts", PrivateData(), "new") })
	if !errors.Is(err, unix.EACCES) || !strings.Contains(err.Error(), "counting copy") || !counts.IsLive("counts") {
		t.Errorf("another user gets %v", err)
	}
	warnings, err := write(t.Context(), "counts", PrivateData(), "new")
	if err != nil || len(warnings) != 1 {
		t.Errorf("the owner gets %q and %v", warnings, err)
	}
}

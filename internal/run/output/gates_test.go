package output

import (
	"cmp"
	"io/fs"
	"os"
	"testing"

	"github.com/pkg/xattr"
	"golang.org/x/sys/unix"
)

// aclWithNobody returns an ACL that gives that user the permissions, the owner all, and everyone else r-x.
func aclWithNobody(permissions byte) []byte {
	return []byte{
		2, 0, 0, 0,
		0x01, 0, 7, 0, 0, 0, 0, 0,
		namedUser, 0, permissions, 0, nobody & 0xff, nobody >> 8, 0, 0,
		owningGroup, 0, 5, 0, 0, 0, 0, 0,
		0x10, 0, 7, 0, 0, 0, 0, 0,
		0x20, 0, 5, 0, 0, 0, 0, 0,
	}
}

// One rule decides for new data, for data that replaces a file, and for the copy of a folder's entry.
func TestOutputKeepsOutWhomTheInputsFolderDoes(t *testing.T) {
	defer unix.Umask(unix.Umask(0o022))
	otherGroup := func() error { return os.Chown("to", -1, nobody) }
	otherOwner := func() error { return os.Chown("to", nobody, -1) }
	sameOwner := func() error { return cmp.Or(otherOwner(), os.Chown("from", nobody, -1)) }
	denying := func() error { return xattr.Set("from", aclAttribute, aclWithNobody(0)) }
	granting := func() error { return xattr.Set("from", aclAttribute, aclWithNobody(7)) }
	for _, test := range []struct {
		name     string
		from, to fs.FileMode
		arrange  func() error
		want     fs.FileMode // what is left of 0644
	}{
		{"both open", 0o755, 0o755, nil, 0o644},
		{"both private", 0o700, 0o700, nil, 0o644},
		{"private to a group's", 0o700, 0o750, nil, 0o600},
		{"private to all but a group's", 0o700, 0o705, nil, 0o600},
		{"private to another user's", 0o700, 0o700, otherOwner, 0o600},
		{"another user's to the same user's", 0o700, 0o700, sameOwner, 0o644},
		{"a group's to open", 0o750, 0o755, nil, 0o640},
		{"a group's to the same group's", 0o750, 0o750, nil, 0o644},
		{"a group's to another group's", 0o750, 0o750, otherGroup, 0o640},
		{"an ACL that shuts a user out", 0o755, 0o755, denying, 0o600},
		{"an ACL that only gives more", 0o755, 0o755, granting, 0o644},
	} {
		t.Run(test.name, func(t *testing.T) {
			enterPublicFolder(t)
			check(t, os.Mkdir("from", test.from), os.Mkdir("to", test.to))
			create(t, "from/in", 0o644)
			create(t, "to/replaced", 0o644)
			if test.arrange != nil {
				if err := test.arrange(); err != nil {
					t.Skip("this user or file system cannot arrange it: ", err)
				}
			}
			wantNew := test.want
			if wantNew != 0o644 {
				wantNew = 0o600
			}
			for path, want := range map[string]fs.FileMode{"to/new": wantNew, "to/replaced": test.want} {
				_, err := write(t.Context(), path, DataFrom("from/in"), "new")
				check(t, err)
				if got := rightsOf(t, path).mode; got != want {
					t.Errorf("%s has the mode %v, want %v", path, got, want)
				}
			}
			if got := (Rights{rightsOf(t, "from/in")}).MovedTo("from", "to").Mode(); got != test.want {
				t.Errorf("a copy has the mode %v, want %v", got, test.want)
			}
		})
	}
}

func TestFolderThatDoesNotExistYetIsTakenToBeOpen(t *testing.T) {
	enterPublicFolder(t)
	check(t, os.Mkdir("private", 0o700))
	if !FolderHides("private/in", "missing/out") || FolderHides("private/in", "private/missing/out") {
		t.Error("only the folders that exist should decide")
	}
}

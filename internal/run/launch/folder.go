package launch

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// spareLevels is how far a path with too many ".." may climb above the mirror's root and still find the
// entries of "/", as it does in the real tree, where "/.." is "/".
const spareLevels = 4

// A folder is the temporary home of a stand-in. A command that drops privileges must be able to pass through it,
// and anyone can see its path among the command's arguments. So the mirror inside shuts out whom the real folders do.
type folder struct {
	top     string
	cache   string // private, for the versions that are not in place
	mirrors string // holds the spare levels, and below them root
	root    string // stands for "/"
	guard   *Job   // removes the folder if the caller is killed
}

func makeFolder() (folder, error) {
	parent, err := temporaryParent()
	if err != nil {
		return folder{}, err
	}
	// Names have a fixed length because the length of a program's path shifts its stack.
	top := filepath.Join(parent, "temper-"+randomName())
	f := folder{top: top, cache: filepath.Join(top, "cache"), mirrors: filepath.Join(top, "mirror")}
	f.guard, err = startJob(order{OnlyGuard: true, Litter: top}, RunOptions{})
	if err != nil {
		return folder{}, fmt.Errorf("cannot start a supervisor: %w", err)
	}
	if err := makeDir(f.top, 0o711); err != nil {
		f.guard.End()
		return folder{}, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	f.root, err = makeRoot(f.mirrors)
	if err := cmp.Or(err, makeDir(f.cache, 0o700)); err != nil {
		return folder{}, WithWarnings(err, f.remove())
	}
	return f, nil
}

// remove warns of what could not be removed.
func (f folder) remove() (warnings []string) {
	defer f.guard.End()
	return Remove(f.top)
}

// temporaryParent returns the temporary folder by an absolute path, which survives a command's chdir.
func temporaryParent() (string, error) {
	dir, err := absolute(os.TempDir())
	if err != nil {
		return "", err
	}
	var mount unix.Statfs_t
	if err := unix.Statfs(dir, &mount); err != nil {
		return "", fmt.Errorf("cannot use the temporary folder %s: %w; set TMPDIR to another", dir, err)
	}
	if mount.Flags&unix.ST_NOEXEC != 0 {
		const format = "the temporary folder %s is mounted noexec; set TMPDIR to one where programs may run"
		return "", fmt.Errorf(format, dir)
	}
	return dir, nil
}

// makeRoot makes the spare levels, starting with dir, and returns the empty folder below them.
func makeRoot(dir string) (string, error) {
	entries, err := list("/")
	if err != nil {
		return "", err
	}
	const below = "_"
	for range spareLevels {
		if err := makeDir(dir, 0o755); err != nil {
			return "", err
		}
		for _, entry := range entries {
			if entry.Name() == below {
				continue
			}
			if err := os.Symlink("/"+entry.Name(), filepath.Join(dir, entry.Name())); err != nil {
				return "", err
			}
		}
		dir = filepath.Join(dir, below)
	}
	return dir, makeDir(dir, 0o755)
}

// makeDir makes a folder with exactly the given mode, whatever the umask.
func makeDir(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }

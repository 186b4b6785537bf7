package launch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/temper-opt/temper/internal/run/output"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// A mirror is an image of the file system under root. The folders and links on the way to the program
// are repeated, so that argv[0], /proc/self/exe and $ORIGIN relate to each other as they do for the
// program. Every other entry of those folders is a link to the real thing.
type mirror struct {
	root    string
	program fs.FileInfo
}

// build makes the mirror for the program at an absolute path, and returns the vacant place of its file.
func (m mirror) build(path string) (string, error) {
	r, err := routeTo(path)
	if err != nil {
		return "", err
	}
	return filepath.Join(m.root, r.file), m.repeat(r)
}

// repeat makes the folders and links of a route, and leaves its end vacant.
func (m mirror) repeat(r route) error {
	for _, dir := range r.dirs {
		if dir != "/" {
			if err := m.makeFolder(filepath.Join(m.root, dir), dir); err != nil {
				return err
			}
		}
		if err := m.fill(dir, r); err != nil {
			return err
		}
	}
	for _, link := range r.links {
		if err := m.repeatLink(link); err != nil {
			return err
		}
	}
	return nil
}

// makeFolder makes the image of a real folder, which nobody can list or pass who cannot do so there.
func (m mirror) makeFolder(image, model string) error {
	if err := makeDir(image, 0o700); err != nil {
		return err
	}
	folder, err := os.Open(image)
	if err != nil {
		return err
	}
	return errors.Join(output.MatchReaders(folder, model), folder.Close())
}

// fill links the entries of dir that are not on the route.
func (m mirror) fill(dir string, r route) error {
	entries, err := list(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if r.passes(path) {
			continue
		}
		target := path
		if entry.Type() == fs.ModeSymlink && m.isProgram(path) {
			target = filepath.Join(m.root, r.file) // another name of a multi-call program
		}
		if err := os.Symlink(target, filepath.Join(m.root, path)); err != nil {
			return err
		}
	}
	return nil
}

func (m mirror) repeatLink(path string) error {
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if filepath.IsAbs(target) {
		target = m.root + target
	}
	return os.Symlink(target, filepath.Join(m.root, path))
}

func (m mirror) isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, m.program)
}

// A route is what the kernel visits to resolve a path. No path in it has a link before its last element.
type route struct {
	dirs  []string // parents before children
	links []string
	file  string
}

func (r route) passes(path string) bool {
	return path == r.file || slices.Contains(r.dirs, path) || slices.Contains(r.links, path)
}

func routeTo(path string) (route, error) {
	r := route{dirs: []string{"/"}}
	at, followed := "/", 0
	for pending := strings.Split(path, "/"); len(pending) > 0; {
		next := filepath.Join(at, pending[0])
		pending = pending[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return route{}, err
		}
		if info.Mode().Type() != fs.ModeSymlink {
			at = next
			if info.IsDir() && !r.passes(at) {
				r.dirs = append(r.dirs, at)
			}
			continue
		}
		followed++
		if followed > maxLinks {
			return route{}, syscall.ELOOP
		}
		if !r.passes(next) {
			r.links = append(r.links, next)
		}
		target, err := os.Readlink(next)
		if err != nil {
			return route{}, err
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	r.file = at
	return r, nil
}

// absolute is like filepath.Abs, but reads a ".." that follows a link as the kernel does.
func absolute(path string) (string, error) {
	if !filepath.IsAbs(path) {
		cwd, err := syscall.Getwd()
		if err != nil {
			return "", err
		}
		path = cwd + "/" + path
	}
	last := strings.LastIndex(path, "/../")
	if last < 0 {
		return filepath.Clean(path), nil
	}
	rest := last + len("/../")
	dir, err := filepath.EvalSymlinks(path[:rest])
	return filepath.Join(dir, path[rest:]), err
}

// list reads a folder. One that may be entered but not read, as /home often is, counts as empty.
func list(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return entries, err
}

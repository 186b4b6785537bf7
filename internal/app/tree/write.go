package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/output"
)

// Replacements maps the first name of a module to the file on this machine that has its new content.
type Replacements map[string]string

func (r Replacements) has(m *module) bool {
	_, found := r[m.Names[0]]
	return found
}

func (t *Tree) checkReplacements(r Replacements) error {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if e := t.byName[name]; e == nil || e.module == nil || e.module.Names[0] != name {
			return fmt.Errorf("cannot replace %s: it is not the first name of a module", printable(t.path(name)))
		}
	}
	return nil
}

// Write makes the output at dest, which is an existing empty folder, and gives dest the metadata of the tree's root.
// The warnings name what could not be carried over. After an error, the caller removes dest with output.RemoveAll.
func (t *Tree) Write(
	ctx context.Context, dest string, r Replacements, debugFiles ...DebugFile,
) (warnings []string, err error) {
	if err := t.checkReplacements(r); err != nil {
		return nil, err
	}
	if output.Within(dest, t.dir) {
		return nil, fmt.Errorf("writing %s would change the input folder %s", dest, t.dir)
	}
	dest, err = claim(dest)
	if err != nil {
		return nil, err
	}
	w := t.newWriter(dest, r, copyKeepingHoles)
	w.debugFiles = debugFiles
	for _, name := range t.sockets {
		w.shortfalls.leftOut(name, "a socket cannot be copied")
	}
	if err := w.write(ctx, t.withRoomFor(t.plan(r.has), debugFiles)); err != nil {
		return nil, err
	}
	return w.shortfalls.warnings(), nil
}

// claim makes an empty folder private, and returns its real path.
func claim(dest string) (string, error) {
	resolved, err := realFolder(dest)
	if err != nil {
		return "", output.Failure(dest, err)
	}
	names, err := os.ReadDir(resolved)
	if err != nil {
		return "", output.Failure(dest, err)
	}
	if len(names) > 0 {
		return "", output.Failure(dest, syscall.ENOTEMPTY)
	}
	return resolved, output.Failure(dest, output.MakePrivate(resolved))
}

// A writer makes entries of a copy.
type writer struct {
	tree         *Tree
	dest         string
	replacements Replacements
	debugFiles   []DebugFile
	copyModule   copyMethod
	copies       map[sourceFile]string // the path of each file's first copy
	shortfalls   shortfalls
}

// A sourceFile is what hard links have in common. An Outside module stays apart from a hard link to it in the tree.
type sourceFile struct {
	stamp  stamp
	module *module
}

func (t *Tree) newWriter(dest string, r Replacements, copyModule copyMethod) *writer {
	return &writer{tree: t, dest: dest, replacements: r, copyModule: copyModule, copies: map[sourceFile]string{}}
}

func (w *writer) path(name string) string { return filepath.Join(w.dest, name) }

// write makes the entries, which are in the tree's order. The root and any other folder that exists must be private.
// Folders get their rights last and from the bottom up, so nobody else can reach or redirect what is being made.
func (w *writer) write(ctx context.Context, entries []*entry) error {
	source, err := os.OpenRoot(w.tree.dir)
	if err != nil {
		return readFailure(w.tree.dir, err)
	}
	defer source.Close() //nolint:errcheck // only read
	for _, e := range entries {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := w.create(ctx, source, e); err != nil {
			return w.failure(ctx, e, err)
		}
	}
	if err := writeDebugFiles(ctx, w.dest, w.debugFiles, &w.shortfalls); err != nil {
		return err
	}
	for _, e := range slices.Backward(entries) {
		if !e.isFolder() {
			continue
		}
		if err := w.finish(e); err != nil {
			return w.failure(ctx, e, err)
		}
	}
	return nil
}

func (w *writer) failure(ctx context.Context, e *entry, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	const format = "cannot copy %s to a folder in %s: %w"
	return fmt.Errorf(format, printable(w.tree.path(e.name)), filepath.Dir(w.dest), output.Cause(err))
}

func (w *writer) create(ctx context.Context, source *os.Root, e *entry) error {
	switch {
	case e.isFolder():
		return makeFolder(w.path(e.name))
	case e.isFile():
		return w.copyFile(ctx, source, e)
	case e.isLink():
		return w.createLink(e)
	}
	return w.createSpecial(e)
}

func (w *writer) createLink(e *entry) error {
	if err := os.Symlink(e.target, w.path(e.name)); err != nil {
		return err
	}
	return w.finish(e)
}

func makeFolder(path string) error {
	err := os.Mkdir(path, 0o700)
	if errors.Is(err, fs.ErrExist) {
		if info, _ := os.Lstat(path); info != nil && info.IsDir() {
			return nil
		}
	}
	return err
}

// createSpecial makes a FIFO or a device file.
func (w *writer) createSpecial(e *entry) error {
	if e.firstName != e.name && os.Link(w.path(e.firstName), w.path(e.name)) == nil {
		return nil
	}
	kind := uint32(unix.S_IFBLK)
	switch e.kind() {
	case fs.ModeNamedPipe:
		kind = unix.S_IFIFO
	case fs.ModeDevice | fs.ModeCharDevice:
		kind = unix.S_IFCHR
	}
	err := unix.Mknod(w.path(e.name), kind|0o600, int(e.device))
	if errors.Is(err, unix.EPERM) && kind != unix.S_IFIFO {
		w.shortfalls.leftOut(e.name, "only root can make a device file")
		return nil
	}
	if err != nil {
		return err
	}
	return w.finish(e)
}

// copyFile copies a regular file as it is now. A log or a lock file may have changed or gone since the tree was read.
func (w *writer) copyFile(ctx context.Context, source *os.Root, e *entry) error {
	from, err := openOriginal(source, e)
	if errors.Is(err, fs.ErrNotExist) && e.module == nil {
		w.shortfalls.leftOut(e.name, "it was removed from the original meanwhile")
		return nil
	}
	if err != nil {
		return err
	}
	defer from.Close() //nolint:errcheck // only read
	now, err := refresh(e, from)
	if err != nil {
		return err
	}
	path, file := w.path(e.name), sourceFile{now.stamp, e.module}
	if first, found := w.copies[file]; found {
		return os.Link(first, path)
	}
	w.copies[file] = path
	switch {
	case e.module == nil:
		err = createFile(ctx, path, from, copyKeepingHoles)
	case w.replacements.has(e.module):
		now.rights = now.rights.ForNewContent()
		err = createFileFrom(ctx, path, w.replacements[e.module.Names[0]], w.copyModule)
	default:
		err = createFile(ctx, path, from, w.copyModule)
	}
	if err != nil {
		return err
	}
	return w.finish(&now)
}

// refresh returns an entry as its open file shows it. A module must not have changed.
func refresh(e *entry, file *os.File) (entry, error) {
	now := *e
	info, err := file.Stat()
	if err != nil || stampOf(info) == e.stamp {
		return now, err
	}
	if e.module != nil || !info.Mode().IsRegular() {
		return now, errors.New("it changed while Temper was working on it")
	}
	now.stamp, now.rights = stampOf(info), output.RightsOf(file, info)
	return now, nil
}

// openOriginal goes through the root, so that a link that has appeared since Read cannot lead out of the tree.
func openOriginal(source *os.Root, e *entry) (*os.File, error) {
	if e.broughtInFor != "" {
		return openToRead(e.broughtInFor)
	}
	return source.OpenFile(e.name, readFlags, 0)
}

func createFileFrom(ctx context.Context, path, content string, method copyMethod) error {
	from, err := openToRead(content)
	if err != nil {
		return readFailure(content, err)
	}
	defer from.Close() //nolint:errcheck // only read
	return createFile(ctx, path, from, method)
}

// finish gives an entry's copy its time and rights.
func (w *writer) finish(e *entry) error {
	rights := e.rights
	if e.name == "." || e.broughtInFor != "" {
		// These leave the folders that were above them.
		rights = rights.MovedTo(filepath.Dir(w.tree.original(e)), filepath.Dir(w.dest))
		if !rights.Equal(e.rights) {
			w.shortfalls.narrowed(w.tree.original(e))
		}
	}
	missing, err := giveMetadata(w.path(e.name), rights, e.stamp.modified)
	w.shortfalls.lacks(e.name, missing)
	return err
}

// original returns the path of what an entry is a copy of.
func (t *Tree) original(e *entry) string {
	if e.broughtInFor != "" {
		return e.broughtInFor
	}
	return t.path(e.name)
}

func giveMetadata(path string, rights output.Rights, modified syscall.Timespec) (missing []string, err error) {
	timeErr := setTime(path, modified)
	missing, err = rights.GiveTo(path)
	if timeErr != nil {
		missing = append(missing, "the modification time")
	}
	return missing, err
}

func setTime(path string, modified syscall.Timespec) error {
	times := []unix.Timespec{unix.Timespec(modified), unix.Timespec(modified)}
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, unix.AT_SYMLINK_NOFOLLOW)
}

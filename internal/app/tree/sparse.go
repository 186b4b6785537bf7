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

	"github.com/temper-opt/temper/internal/run/output"
)

// WriteSparse makes a folder that has only some installed files, at their paths from the root. The folder dest exists
// and is empty, and files maps the absolute path of each installed file to the file that has its new content.
//
// Each file gets its original's metadata. The folders shut out whom the real ones do, but their owner can write to
// them. Hard links stay hard links, and identical copies stay apart, since a process loads each copy of a library
// with data of its own. The names of the debug files are absolute too, but nothing need be installed there.
func WriteSparse(
	ctx context.Context, dest string, files map[string]string, debugFiles ...DebugFile,
) (warnings []string, err error) {
	dest, err = claim(dest)
	if err != nil {
		return nil, err
	}
	w := sparseWriter{dest: dest, folders: map[string]bool{"/": true}}
	for _, installed := range slices.Sorted(maps.Keys(files)) {
		if err := w.add(ctx, installed, files[installed]); err != nil {
			return nil, fmt.Errorf("cannot write the new version of %s: %w", printable(installed), output.Cause(err))
		}
	}
	if err := w.addDebugFiles(ctx, debugFiles); err != nil {
		return nil, err
	}
	// From the bottom up, so that nobody can reach a folder before it has its rights.
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(w.folders))) {
		if err := matchReaders(filepath.Join(dest, folder), folder); err != nil {
			return nil, fmt.Errorf("cannot copy the rights of %s: %w", printable(folder), output.Cause(err))
		}
	}
	return w.shortfalls.warnings(), nil
}

type sparseWriter struct {
	dest       string
	folders    map[string]bool // by installed path
	written    []sparseFile
	shortfalls shortfalls
}

type sparseFile struct {
	path, content string
	original      *entry
}

func (w *sparseWriter) add(ctx context.Context, installed, content string) error {
	original, err := w.readOriginal(installed)
	if err != nil {
		return err
	}
	path := filepath.Join(w.dest, installed)
	if err := w.makeFolderFor(installed); err != nil {
		return err
	}
	file := sparseFile{path: path, content: content, original: original}
	linked, err := w.findLink(ctx, file)
	if err != nil {
		return err
	}
	if linked != "" {
		return os.Link(linked, path)
	}
	if err := createFileFrom(ctx, path, content, copyKeepingHoles); err != nil {
		return err
	}
	w.written = append(w.written, file)
	missing, err := giveMetadata(path, original.rights.ForNewContent(), original.stamp.modified)
	w.shortfalls.lacks(installed, missing)
	return err
}

func (w *sparseWriter) makeFolderFor(installed string) error {
	for folder := filepath.Dir(installed); !w.folders[folder]; folder = filepath.Dir(folder) {
		w.folders[folder] = true
	}
	return os.MkdirAll(filepath.Join(w.dest, filepath.Dir(installed)), 0o700)
}

func (w *sparseWriter) addDebugFiles(ctx context.Context, files []DebugFile) error {
	for _, f := range files {
		for _, name := range f.Names {
			if err := w.makeFolderFor(name); err != nil {
				return output.Failure(name, err)
			}
		}
	}
	return writeDebugFiles(ctx, w.dest, files, &w.shortfalls)
}

func (w *sparseWriter) readOriginal(installed string) (*entry, error) {
	if !filepath.IsAbs(installed) || filepath.Clean(installed) != installed {
		return nil, errors.New("its path is not absolute and clean")
	}
	resolved, err := filepath.EvalSymlinks(installed)
	if err != nil {
		return nil, err
	}
	original, err := readEntry(resolved, installed)
	if err != nil {
		return nil, err
	}
	if !original.isFile() {
		return nil, errors.New("it is not a regular file")
	}
	if resolved != installed { // the folders above the real file get no copies that could shut anyone out
		original.rights = original.rights.MovedTo(filepath.Dir(resolved), filepath.Dir(w.dest))
	}
	return original, nil
}

// findLink returns the path of a file that has been written for the same original and in the same way, or "".
func (w *sparseWriter) findLink(ctx context.Context, file sparseFile) (string, error) {
	for _, earlier := range w.written {
		sameFile := earlier.original.stamp.inode == file.original.stamp.inode
		if !sameFile || !earlier.original.rights.Equal(file.original.rights) {
			continue
		}
		same, err := sameContent(ctx, earlier.content, file.content)
		if same || err != nil {
			return earlier.path, err
		}
	}
	return "", nil
}

// matchReaders goes by the nearest folder that exists, since a debug file's may not.
func matchReaders(path, model string) error {
	if _, err := os.Stat(model); errors.Is(err, fs.ErrNotExist) {
		return matchReaders(path, filepath.Dir(model))
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close() //nolint:errcheck // only read
	return output.MatchReaders(folder, model)
}

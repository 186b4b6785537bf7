// Package overlay runs commands with optimized files in place of the installed ones.
//
// An overlay is a folder that has the replacements and their debug files at their paths from the root. It needs
// no manifest, since each replacement has a stamp of the file that it was made from.
package overlay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/temper-opt/temper/internal/base/realpath"
	"github.com/temper-opt/temper/internal/object/debugfile"
)

// A File is a replacement that may be used.
type File struct {
	// Path is the replacement's absolute path.
	Path string
	// Installed is the path that it stands in for, with any links resolved.
	Installed string
	// IsDebugFile says that it only describes another replacement. Nothing need be installed at its path.
	IsDebugFile bool
}

// Read returns the files in dir that may be used now, and a warning for each of the others.
func Read(ctx context.Context, dir string) (files []File, warnings []string, err error) {
	root, err := realFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	r := reader{replacements: map[fileID]file{}}
	isEmpty := true
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() || err != nil && path == root {
			return errors.Join(err, context.Cause(ctx))
		}
		isEmpty = false
		fromRoot := filepath.Join("/", path[len(root):])
		if err == nil {
			err = r.add(path, fromRoot)
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("%s is left out: %v", printable(filepath.Join(dir, fromRoot)), err))
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, nil, err
	}
	if isEmpty {
		warnings = append(warnings, printable(dir)+" has no files, so nothing is replaced")
	}
	return append(r.files, usableDebugFiles(r.debugFiles, r.files)...), warnings, nil
}

func realFolder(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", fmt.Errorf("cannot read the folder %s: %w", dir, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder of replacements for installed files", dir)
	}
	return realpath.Of(dir)
}

// printable keeps a warning on one line, whatever a file is called.
func printable(path string) string {
	if strings.ContainsFunc(path, unicode.IsControl) {
		return strconv.Quote(path)
	}
	return path
}

type reader struct {
	files      []File
	debugFiles []debugFile
	// replacements has the one for each installed file. A file with several names is thus read once, and stays one file
	// even if a copy of the folder has lost the hard links. Otherwise a library would be loaded once for each name.
	replacements map[fileID]file
}

// add returns the reason if the file at path cannot stand in for the one at fromRoot.
func (r *reader) add(path, fromRoot string) error {
	if kind, id := debugfile.Inspect(path); kind == debugfile.Own {
		r.debugFiles = append(r.debugFiles, debugFile{path, fromRoot, id})
		return nil
	}
	stamp, err := readStamp(path)
	if err != nil {
		return err
	}
	// A path may have come to lead elsewhere, as when /lib is merged into /usr/lib. It is the content that counts.
	installed, err := filepath.EvalSymlinks(fromRoot)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is no longer installed", printable(fromRoot))
	}
	if err != nil {
		return err
	}
	original, err := describe(installed)
	if err != nil {
		return err
	}
	replacement, err := describe(path)
	if err != nil {
		return err
	}
	if replacement.id() == original.id() { // we are inside a command that has this overlay already
		return nil
	}
	if known, ok := r.replacements[original.id()]; ok {
		replacement = known
	} else if err := checkUnchanged(original, stamp); err != nil {
		return err
	}
	if err := checkRights(original, replacement); err != nil {
		return err
	}
	r.replacements[original.id()] = replacement
	usable := File{Path: replacement.path, Installed: installed}
	if !slices.Contains(r.files, usable) {
		r.files = append(r.files, usable)
	}
	return nil
}

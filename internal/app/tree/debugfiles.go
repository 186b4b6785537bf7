package tree

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/run/output"
)

// A DebugFile is the new debug file of a replaced module.
type DebugFile struct {
	// Names are its hard links in an output. Each takes the place of a file, or lies in a folder that may be new.
	Names []string
	// Content is where to read it, and Source is the debug file that it was made of, whose rights it gets.
	Content, Source string
}

// Has reports whether the tree has an entry of a relative name.
func (t *Tree) Has(name string) bool { return t.byName[name] != nil }

// HasRoomIn reports whether a file can be added below a relative name, since that is a folder or nothing.
func (t *Tree) HasRoomIn(name string) bool { return !t.Has(name) || t.byName[name].isFolder() }

// HasSingleFile reports whether a relative name is that of a regular file which has no other, and is no module.
func (t *Tree) HasSingleFile(name string) bool {
	e := t.byName[name]
	if e == nil || !e.isFile() || e.module != nil {
		return false
	}
	isHardLink := func(other *entry) bool { return other != e && other.firstName == e.firstName }
	return !slices.ContainsFunc(t.entries, isHardLink)
}

// withRoomFor returns a copy's entries without the files that debug files replace, and with the folders that they need.
func (t *Tree) withRoomFor(entries []*entry, files []DebugFile) []*entry {
	for _, f := range files {
		for _, name := range f.Names {
			entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.name == name })
			folder := filepath.Dir(name)
			if !slices.ContainsFunc(entries, func(e *entry) bool { return e.name == folder }) {
				added := *t.byName[filepath.Dir(folder)]
				added.name = folder
				entries = append(entries, &added)
			}
		}
	}
	return entries
}

// writeTo makes the file in a folder of ours, in which the folders of its names exist. It returns the kinds of rights
// that it could not be given.
func (f DebugFile) writeTo(ctx context.Context, dest string) (missing []string, _ error) {
	source, err := readEntry(f.Source, f.Names[0])
	if err != nil {
		return nil, err
	}
	first := filepath.Join(dest, f.Names[0])
	if err := createFileFrom(ctx, first, f.Content, copyKeepingHoles); err != nil {
		return nil, err
	}
	for _, name := range f.Names[1:] {
		if err := os.Link(first, filepath.Join(dest, name)); err != nil {
			return nil, err
		}
	}
	rights := source.rights.ForData().MovedTo(filepath.Dir(f.Source), filepath.Dir(dest))
	return giveMetadata(first, rights, source.stamp.modified)
}

func writeDebugFiles(ctx context.Context, dest string, files []DebugFile, shortfalls *shortfalls) error {
	for _, f := range files {
		missing, err := f.writeTo(ctx, dest)
		if err != nil {
			return fmt.Errorf("cannot write the debug file %s: %w", printable(f.Names[0]), output.Cause(err))
		}
		shortfalls.lacks(f.Names[0], missing)
	}
	return nil
}

// newDebugFiles returns the build id of each debug file that Temper has added to an output, or put in another's place.
func (t *Tree) newDebugFiles(ctx context.Context, out *Tree) (map[string][]byte, error) {
	ids := map[string][]byte{}
	for _, e := range out.entries {
		if !e.isFile() || e.module != nil {
			continue
		}
		kind, id := debugfile.Inspect(out.path(e.name))
		if kind != debugfile.Own {
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if old, _ := debugfile.Inspect(t.path(e.name)); !t.Has(e.name) || old == debugfile.Foreign {
			ids[e.name] = id
		}
	}
	return ids, nil
}

// isAdded reports whether an entry of the output is a new debug file, or the folder of one.
func (c *comparison) isAdded(e *entry) bool {
	for name := range c.debugFiles {
		if name == e.name || filepath.Dir(name) == e.name {
			return true
		}
	}
	return false
}

// checkDebugFiles wants each new debug file to be that of a module which differs.
func (c *comparison) checkDebugFiles() error {
	var ids [][]byte
	for _, d := range c.differences {
		_, id := debugfile.Inspect(d.Output)
		ids = append(ids, id)
	}
	for _, e := range c.out.entries {
		id, isNew := c.debugFiles[e.name]
		if isNew && !slices.ContainsFunc(ids, func(other []byte) bool { return bytes.Equal(id, other) }) {
			return c.mismatch(e, "is not the debug file of a rewritten module")
		}
	}
	return nil
}

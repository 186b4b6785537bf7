package tree

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/run/output"
)

// A Difference is a module that has other content in an output.
type Difference struct {
	Name             string // the module's first name
	Original, Output string // where to read the two contents
}

// Differences returns the modules whose content differs in out, ordered by name.
// It fails, naming the first entry, unless out is otherwise what Write would make of t.
func (t *Tree) Differences(ctx context.Context, out *Tree) ([]Difference, error) {
	planned := t.plan(func(m *module) bool {
		found := out.byName[m.broughtIn.name]
		return found != nil && found.isFile()
	})
	debugFiles, err := t.newDebugFiles(ctx, out)
	if err != nil {
		return nil, err
	}
	c := comparison{original: t, out: out, newContent: map[*module]*entry{}, debugFiles: debugFiles}
	planned = slices.DeleteFunc(planned, func(e *entry) bool { return debugFiles[e.name] != nil })
	for _, e := range planned {
		if err := c.checkEntry(ctx, e); err != nil {
			return nil, err
		}
	}
	for _, e := range out.entries {
		if t.byName[e.name] == nil && !c.isAdded(e) {
			return nil, c.mismatch(e, "is not in the original")
		}
	}
	if err := c.checkDebugFiles(); err != nil {
		return nil, err
	}
	// Last, since whatever changes a file's content changes its time too, and the content says more.
	for _, e := range planned {
		if err := c.checkMetadata(e); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(c.differences, func(a, b Difference) int { return strings.Compare(a.Name, b.Name) })
	return c.differences, nil
}

type comparison struct {
	original, out *Tree
	newContent    map[*module]*entry // the first file in out for each module of the original
	debugFiles    map[string][]byte  // the build ids of the new ones in out, by name
	differences   []Difference
}

func (c *comparison) mismatch(e *entry, how string) error {
	return fmt.Errorf("%s is not a copy of %s: %s %s", c.out.dir, c.original.dir, printable(e.name), how)
}

// writer returns who made out. The root of a copy belongs to that user, unless the user is root.
func (c *comparison) writer() int { return c.out.entries[0].rights.Owner() }

func (c *comparison) checkEntry(ctx context.Context, want *entry) error {
	got := c.out.byName[want.name]
	switch {
	case got == nil && want.kind()&fs.ModeDevice != 0 && c.writer() != 0:
		return nil
	case got == nil:
		return c.mismatch(want, "is missing")
	case got.kind() != want.kind() || got.device != want.device:
		return c.mismatch(want, "is another kind of file")
	case want.isLink() && got.writtenAs != want.target && got.target != want.target:
		return c.mismatch(want, fmt.Sprintf("leads to %s, not %s", printable(got.writtenAs), printable(want.target)))
	case !want.isFile() || want.firstName != want.name && got.firstName == want.firstName:
		return nil
	case want.module != nil:
		return c.checkModule(ctx, want, got)
	}
	same, err := sameContent(ctx, c.original.path(want.name), c.out.path(got.name))
	if err == nil && !same {
		return c.mismatch(want, "has other content")
	}
	return err
}

func (c *comparison) checkModule(ctx context.Context, want, got *entry) error {
	if got.module == nil {
		return c.mismatch(want, "is no longer a program or library")
	}
	if first := c.newContent[want.module]; first != nil {
		if first.module != got.module {
			return c.mismatch(want, "is no longer the same as "+printable(first.name))
		}
		return nil
	}
	c.newContent[want.module] = got
	pair := Difference{Name: want.module.Names[0], Original: want.module.File, Output: c.out.path(got.name)}
	same, err := sameContent(ctx, pair.Original, pair.Output)
	if !same {
		c.differences = append(c.differences, pair)
	}
	return err
}

func (c *comparison) checkMetadata(want *entry) error {
	got := c.out.byName[want.name]
	if got == nil || want.isLink() { // a link's owner and mode decide nothing
		return nil
	}
	if got.firstName != want.firstName {
		return c.mismatch(want, "has other hard links")
	}
	leeway := output.Leeway{Writer: c.writer(), Narrowed: want.name == "." || want.broughtInFor != ""}
	if how := want.rights.Mismatch(got.rights, leeway); how != "" {
		return c.mismatch(want, how)
	}
	// Python, make and others compare the times of files. Archives keep only whole seconds.
	if want.isFile() && want.module == nil && got.stamp.modified.Sec != want.stamp.modified.Sec {
		return c.mismatch(want, "has another modification time")
	}
	return nil
}

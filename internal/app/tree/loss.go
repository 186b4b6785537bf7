package tree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Loss returns the relative name of something in an existing folder that would be lost if an output of t replaced the
// folder, or "". Nothing is lost by entries that are as Write would make them, or by files that Temper wrote.
func (t *Tree) Loss(ctx context.Context, existing string) (string, error) {
	dir, err := realFolder(existing)
	if err != nil {
		return "", readFailure(existing, err)
	}
	if used := t.linkedInto(dir); used != "" {
		return used, nil
	}
	return firstLoss(ctx, dir, func(path string, found *entry) (bool, error) {
		e := t.byName[found.name]
		if e == nil {
			return false, nil
		}
		made, err := t.isCopy(ctx, e, path, found)
		if made || err != nil || !e.isLink() || e.module == nil {
			return made, err
		}
		return t.isCopy(ctx, t.broughtInAt(e), path, found)
	})
}

// linkedInto returns the name of something in a folder that a link of the tree leads to, and so is part of the input.
func (t *Tree) linkedInto(dir string) string {
	for _, e := range t.entries {
		if !e.isLink() || t.isImage {
			continue
		}
		end, _ := filepath.EvalSymlinks(t.path(e.name))
		if name, found := strings.CutPrefix(end, dir+"/"); found {
			return name
		}
	}
	return ""
}

// isCopy reports whether what was found at path has the kind and content that Write gives e.
func (t *Tree) isCopy(ctx context.Context, e *entry, path string, found *entry) (bool, error) {
	if e.isFile() && found.isFile() {
		return sameContent(ctx, t.original(e), path)
	}
	return found.kind() == e.kind() && found.target == e.target && found.device == e.device, nil
}

// SparseLoss is Loss for the output of WriteSparse.
func SparseLoss(existing string) (string, error) {
	dir, err := realFolder(existing)
	if err != nil {
		return "", readFailure(existing, err)
	}
	return firstLoss(context.Background(), dir, func(string, *entry) (bool, error) { return false, nil })
}

// firstLoss stops at the first loss, since a mistaken path may name a very large folder.
func firstLoss(ctx context.Context, dir string, isMadeAgain func(string, *entry) (bool, error)) (string, error) {
	lost := ""
	err := walk(ctx, dir, func(found *entry) error {
		path := filepath.Join(dir, found.name)
		harmless, err := isDisposable(path, found)
		if err != nil {
			return readFailure(path, err)
		}
		if !harmless {
			harmless, err = isMadeAgain(path, found)
		}
		if err != nil || harmless {
			return err
		}
		lost = found.name
		return fs.SkipAll
	})
	return lost, err
}

// isDisposable reports whether an entry is a file that Temper wrote, or a folder that is judged by what it holds.
func isDisposable(path string, found *entry) (bool, error) {
	switch {
	case found.name == ".":
		return true, nil
	case found.isFile():
		return writtenByTemper(path)
	case found.isFolder():
		held, err := os.ReadDir(path)
		return len(held) > 0, err
	}
	return false, nil
}

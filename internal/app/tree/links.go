package tree

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxLinks = 40 // that the kernel follows in one path

// makeLinksPortable gives each link a target that means the same wherever a copy of the tree is put.
func (t *Tree) makeLinksPortable() {
	for _, e := range t.entries {
		if e.isLink() {
			e.target = t.portableTarget(e)
		}
	}
}

// portableTarget follows a link's target as the kernel would, and rewrites it from the last place where it crosses the
// tree's border. What comes after that place stays as it is written.
func (t *Tree) portableTarget(link *entry) string {
	target := link.writtenAs
	folder := filepath.Dir(link.name)
	at := t.path(folder) // never has a link in it
	if filepath.IsAbs(target) {
		at = "/"
	}
	rest := strings.Split(target, "/")
	// A link below /proc leads elsewhere for each process.
	for links := 0; len(rest) > 0 && links < maxLinks && at != "/proc"; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		switch {
		case t.holds(at) && !t.holds(next):
			target = absoluteTarget(next, rest)
		case !t.holds(at) && t.holds(next):
			target = relativeTarget(folder, rest)
		}
		if _, err := os.Lstat(next); err != nil {
			break
		}
		hop, err := os.Readlink(next)
		switch {
		case err != nil:
			at = next
		case t.holds(next):
			// That link is made portable in its own right, so only where it ends matters.
			at, err = filepath.EvalSymlinks(next)
			if err != nil {
				return target
			}
		default:
			links++
			rest = append(strings.Split(hop, "/"), rest...)
			if filepath.IsAbs(hop) {
				at = "/"
			}
		}
	}
	return target
}

// holds reports whether a clean absolute path is the tree's or lies below it.
func (t *Tree) holds(path string) bool {
	rest, found := strings.CutPrefix(path, t.dir)
	return found && (rest == "" || rest[0] == '/')
}

// absoluteTarget spells a path that goes on from a folder, whose own path has no link in it.
func absoluteTarget(folder string, rest []string) string {
	for len(rest) > 0 && (rest[0] == ".." || rest[0] == "." || rest[0] == "") {
		folder, rest = filepath.Join(folder, rest[0]), rest[1:]
	}
	if len(rest) == 0 {
		return folder
	}
	return strings.TrimSuffix(folder, "/") + "/" + strings.Join(rest, "/")
}

// relativeTarget spells a path from the tree's root for a link in one of the tree's folders.
func relativeTarget(folder string, fromRoot []string) string {
	var down []string
	if folder != "." {
		down = strings.Split(folder, "/")
	}
	for len(fromRoot) > 0 {
		if len(down) > 0 && fromRoot[0] == down[0] {
			down = down[1:]
		} else if fromRoot[0] != "" && fromRoot[0] != "." {
			break
		}
		fromRoot = fromRoot[1:]
	}
	up := slices.Repeat([]string{".."}, len(down))
	return cmp.Or(strings.Join(append(up, fromRoot...), "/"), ".")
}

// resolve follows a name through the tree's links, as they are in a copy. It ends at an entry that is no link, or at
// the link by which the name finally leaves the tree. It returns nil if the name leads nowhere or leaves earlier.
func (t *Tree) resolve(name string) *entry {
	at := t.entries[0]
	rest := strings.Split(name, "/")
	var lastLink *entry // that stood for all of the rest
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at.name, rest[0])
		rest = rest[1:]
		if next == ".." && t.isImage {
			next = "."
		}
		e := t.byName[next]
		if e == nil || !at.isFolder() {
			return nil
		}
		if !e.isLink() {
			at = e
			continue
		}
		links++
		if links > maxLinks {
			return nil
		}
		if len(rest) == 0 {
			lastLink = e
		}
		if filepath.IsAbs(e.target) {
			if !t.isImage {
				return lastLink
			}
			at = t.entries[0]
		}
		rest = append(strings.Split(e.target, "/"), rest...)
	}
	return at
}

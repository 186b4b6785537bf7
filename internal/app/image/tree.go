package image

import (
	"archive/tar"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A node is a name in the image's file system. The tree of them is what the layers say, which the unpacked folder
// cannot always show: only root can give it owners and capabilities, and training may change it.
type node struct {
	*inode                    // shared by hard links
	children map[string]*node // nil unless it is a folder
	layer    int              // the last one that has this name, or one beneath it
}

// An inode is what a tar header says about a file, but for its name.
type inode struct {
	kind         byte // a tar type flag
	implied      bool // a folder that has no header of its own
	mode         uint32
	uid, gid     int
	user, group  string
	size         int64
	modified     time.Time
	target       string // of a symbolic link
	major, minor int64
	attributes   map[string]string // the PAX records that hold extended attributes
}

const (
	xattrPrefix = "SCHILY.xattr."
	maxLinks    = 40 // the kernel's limit
)

func inodeOf(header *tar.Header) *inode {
	n := &inode{
		kind: header.Typeflag, mode: uint32(header.Mode & 0o7777), size: header.Size, modified: header.ModTime,
		uid: header.Uid, gid: header.Gid, user: header.Uname, group: header.Gname,
		major: header.Devmajor, minor: header.Devminor,
	}
	switch n.kind {
	case tar.TypeGNUSparse, tar.TypeCont:
		n.kind = tar.TypeReg
	case tar.TypeSymlink:
		n.target = header.Linkname
	}
	for key, value := range header.PAXRecords {
		if isAttribute(key) {
			if n.attributes == nil {
				n.attributes = map[string]string{}
			}
			n.attributes[key] = value
		}
	}
	return n
}

// isAttribute also knows the records in which GNU tar and libarchive put attributes, ACLs and labels.
func isAttribute(key string) bool {
	prefixes := []string{xattrPrefix, "LIBARCHIVE.xattr.", "SCHILY.acl.", "RHT.security."}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// unsignedAttributes leaves out the hashes and signatures, which are wrong for any other content.
func (n *inode) unsignedAttributes() map[string]string {
	attributes := maps.Clone(n.attributes)
	maps.DeleteFunc(attributes, func(key, _ string) bool {
		_, name, _ := strings.Cut(key, ".xattr.")
		return name == "security.ima" || name == "security.evm"
	})
	return attributes
}

// header is for a folder or a regular file at an absolute path.
func (n *inode) header(at string) *tar.Header {
	name := at[1:]
	if n.kind == tar.TypeDir {
		name = path.Clean(name) + "/"
	}
	return &tar.Header{
		Format: tar.FormatPAX, Typeflag: n.kind, Name: name, Mode: int64(n.mode), ModTime: n.modified,
		Uid: n.uid, Gid: n.gid, Uname: n.user, Gname: n.group, PAXRecords: n.attributes,
	}
}

func impliedFolder() *inode {
	return &inode{kind: tar.TypeDir, implied: true, mode: 0o755, modified: time.Unix(0, 0)}
}

func newNode(n *inode, layer int) *node {
	if n.kind == tar.TypeDir {
		return &node{n, map[string]*node{}, layer}
	}
	return &node{n, nil, layer}
}

func components(at string) []string {
	return strings.FieldsFunc(at, func(r rune) bool { return r == '/' })
}

// find returns the node at a clean path, or nil. It follows no link.
func (n *node) find(at string) *node {
	for _, name := range components(at) {
		if n = n.children[name]; n == nil {
			return nil
		}
	}
	return n
}

// resolve follows all links in a path as a process in the image would. The result need not exist.
func (n *node) resolve(at string) (string, error) {
	resolved, pending := "/", components(at)
	for links := 0; len(pending) > 0; {
		next := path.Join(resolved, pending[0])
		pending = pending[1:]
		if len(next) >= unix.PathMax {
			return "", unix.ENAMETOOLONG
		}
		link := n.find(next)
		if link == nil || link.kind != tar.TypeSymlink {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s: %w", next, unix.ELOOP)
		}
		if path.IsAbs(link.target) {
			resolved = "/"
		}
		pending = append(components(link.target), pending...)
	}
	return resolved, nil
}

// locate follows the links on the way to a name, but not the name itself.
func (n *node) locate(name string) (string, error) {
	folder, base := path.Split(absolute(name))
	folder, err := n.resolve(folder)
	return path.Join(folder, base), err
}

// all yields the root, and the nodes beneath it: a folder first, then its names in order.
func (n *node) all() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) { n.visit("/", yield) }
}

func (n *node) visit(at string, yield func(string, *node) bool) bool {
	if !yield(at, n) {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		if !n.children[name].visit(path.Join(at, name), yield) {
			return false
		}
	}
	return true
}

package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// Unpack writes the root file system into a new or empty folder. After an error, the folder is gone.
//
// For root, the files get their owners, set-id bits and capabilities, so dir must be in a folder that others cannot
// enter. For another user, they are all that user's own, and readable. Device nodes are left out.
func (i *Image) Unpack(ctx context.Context, dir string) error {
	to, err := newDisk(dir)
	if err != nil {
		return failure(ctx, "unpack", i.from, err)
	}
	defer to.root.Close() //nolint:errcheck // only a handle
	u := unpacker{files: newNode(impliedFolder(), 0), disk: to}
	if err := u.applyAll(ctx, i); err != nil {
		_ = os.RemoveAll(dir) // the first error says more
		return failure(ctx, "unpack", i.from, err)
	}
	i.files = u.files
	return nil
}

// An unpacker makes each change both in the tree and on the disk. It resolves paths in the tree, so those that the
// disk is given have no link on the way.
type unpacker struct {
	files *node
	disk  disk
	layer int
}

func (u *unpacker) applyAll(ctx context.Context, i *Image) error {
	for position, layer := range i.manifest.Layers {
		u.layer = position + 1
		if err := u.applyBlob(ctx, i.blobs, layer, i.config.RootFS.DiffIDs[position]); err != nil {
			return fmt.Errorf("layer %d: %w", u.layer, err)
		}
	}
	return u.finishFolders("/", u.files)
}

func (u *unpacker) applyBlob(ctx context.Context, blobs store, layer v1.Descriptor, diffID v1.Hash) error {
	content, err := blobs.read(ctx, layer)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // only read
	err = u.applyLayer(ctx, content, diffID)
	// Damage shows as any kind of error, and the digest tells the cause.
	if _, blobErr := io.Copy(io.Discard, content); blobErr != nil {
		return blobErr
	}
	return err
}

func (u *unpacker) applyLayer(ctx context.Context, content io.Reader, diffID v1.Hash) error {
	hasher, err := v1.Hasher(diffID.Algorithm)
	if err != nil {
		return err
	}
	plain, err := decompress(content)
	if err != nil {
		return err
	}
	defer plain.Close() //nolint:errcheck // only read
	hashed := io.TeeReader(interruptible{ctx, plain}, hasher)
	for archive := tar.NewReader(hashed); ; {
		header, err := nextHeader(archive)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("it is not a tar archive, either plain or in gzip or zstd: %w", err)
		}
		if err := u.apply(header, archive); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return err
	}
	if hexOf(hasher) != diffID.Hex {
		return fmt.Errorf("its content does not have the digest %s that the configuration states", diffID)
	}
	return nil
}

func (u *unpacker) apply(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	at, err := u.files.locate(header.Name)
	if err != nil {
		return err
	}
	folder, name := path.Dir(at), path.Base(at)
	switch {
	case strings.Contains(folder, "/"+whiteoutPrefix): // the bookkeeping of AUFS
		return nil
	case name == opaqueMarker:
		if _, err := u.makeFolder(folder); err != nil {
			return err
		}
		return u.hideChildren(folder, u.files.find(folder))
	case strings.HasPrefix(name, whiteoutPrefix):
		return u.hide(folder, u.files.find(folder), name[len(whiteoutPrefix):])
	case header.Typeflag == tar.TypeLink:
		return u.addHardLink(at, header.Linkname)
	}
	return u.add(at, inodeOf(header), content)
}

// hide removes what lower layers have under a name. A whiteout never hides what its own layer has, in whatever order.
func (u *unpacker) hide(folder string, parent *node, name string) error {
	if parent == nil || parent.children[name] == nil {
		return nil
	}
	at, child := path.Join(folder, name), parent.children[name]
	if child.layer == u.layer {
		return u.hideChildren(at, child)
	}
	delete(parent.children, name)
	return u.disk.remove(at)
}

func (u *unpacker) hideChildren(folder string, parent *node) error {
	for name := range parent.children {
		if err := u.hide(folder, parent, name); err != nil {
			return err
		}
	}
	return nil
}

// makeFolder returns the folder at a resolved path, and makes those that the layers only imply.
func (u *unpacker) makeFolder(folder string) (*node, error) {
	at, current := "/", u.files
	for _, name := range components(folder) {
		at = path.Join(at, name)
		child := current.children[name]
		if child != nil && child.kind != tar.TypeDir && child.layer == u.layer {
			return nil, fmt.Errorf("%s is not a folder", at)
		}
		if child == nil || child.kind != tar.TypeDir {
			if err := u.add(at, impliedFolder(), nil); err != nil {
				return nil, err
			}
		}
		current = current.children[name]
		current.layer = u.layer
	}
	return current, nil
}

func (u *unpacker) add(at string, n *inode, content io.Reader) error {
	if old := u.files.find(at); old != nil && old.kind == tar.TypeDir && n.kind == tar.TypeDir {
		old.inode = n
		_, err := u.makeFolder(at)
		return err
	}
	if err := u.replace(at, n); err != nil {
		return err
	}
	return u.disk.create(at, n, content)
}

func (u *unpacker) addHardLink(at, linkName string) error {
	source, err := u.files.locate(linkName)
	if err != nil {
		return err
	}
	target := u.files.find(source)
	if target == nil || target.kind == tar.TypeDir || strings.HasPrefix(source, at+"/") {
		return fmt.Errorf("it is a hard link to %s, which is no file in the image", linkName)
	}
	if source == at { // as GNU tar writes for a file that it is given twice
		target.layer = u.layer
		return nil
	}
	if err := u.replace(at, target.inode); err != nil {
		return err
	}
	return u.disk.link(source, at, target.inode)
}

// replace puts an inode into the tree, and frees its name on the disk.
func (u *unpacker) replace(at string, n *inode) error {
	if at == "/" {
		return errors.New("the root is not a folder")
	}
	parent, err := u.makeFolder(path.Dir(at))
	if err != nil {
		return err
	}
	name := path.Base(at)
	if parent.children[name] != nil {
		if err := u.disk.remove(at); err != nil {
			return err
		}
	}
	parent.children[strings.Clone(name)] = newNode(n, u.layer) // the clone lets go of the whole path
	return nil
}

// finishFolders comes last, since each new file would change its folder's time, and inherit its group and ACL.
func (u *unpacker) finishFolders(at string, folder *node) error {
	for name, child := range folder.children {
		if child.kind != tar.TypeDir {
			continue
		}
		if err := u.finishFolders(path.Join(at, name), child); err != nil {
			return err
		}
	}
	return u.disk.finishFolder(at, folder.inode)
}

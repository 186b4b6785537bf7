package image

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"
)

// The modes of what Layer.Create adds. Any user of the image may be the one who counts.
const (
	countsMode       = 0o666
	countsFolderMode = 0o777
)

// A packedLayer is a tar archive in gzip, in a temporary file.
type packedLayer struct {
	path           string
	size           int64
	digest, diffID v1.Hash
}

// A plan has the entries of the new layer, by their absolute paths.
type plan map[string]entry

type entry struct {
	header  *tar.Header
	content string // a file on the host, or empty
}

func packLayer(ctx context.Context, files *node, layer Layer, scratch string) (packedLayer, error) {
	p := plan{}
	if err := p.replace(files, layer.Replace); err != nil {
		return packedLayer{}, err
	}
	for _, name := range layer.Create {
		if err := p.create(files, name); err != nil {
			return packedLayer{}, fmt.Errorf("%s cannot be made in the image: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(layer.Add)) {
		if err := p.add(files, name, layer.Add[name]); err != nil {
			return packedLayer{}, fmt.Errorf("%s cannot be made in the image: %w", name, err)
		}
	}
	if err := p.addParents(files); err != nil {
		return packedLayer{}, err
	}

	file, err := os.CreateTemp(scratch, "layer-")
	if err != nil {
		return packedLayer{}, err
	}
	compressedHash, plainHash := sha256.New(), sha256.New()
	packed := packedLayer{path: file.Name()}
	err = fillFile(file, func(w io.Writer) error {
		compressor := gzip.NewWriter(io.MultiWriter(w, compressedHash))
		if err := p.write(ctx, io.MultiWriter(compressor, plainHash)); err != nil {
			return err
		}
		if err := compressor.Close(); err != nil {
			return err
		}
		packed.size, err = file.Seek(0, io.SeekCurrent)
		return err
	})
	packed.digest = v1.Hash{Algorithm: "sha256", Hex: hexOf(compressedHash)}
	packed.diffID = v1.Hash{Algorithm: "sha256", Hex: hexOf(plainHash)}
	return packed, err
}

// replace adds each file under all of its names, since a name that was left out would keep the old content.
func (p plan) replace(files *node, replacements map[string]string) error {
	contents := map[*inode]string{}
	for _, name := range slices.Sorted(maps.Keys(replacements)) {
		n := files.find(absolute(name))
		if n == nil || n.kind != tar.TypeReg || !path.IsAbs(name) {
			return fmt.Errorf("%s is not a regular file in the image, with no link on the way", name)
		}
		if other, found := contents[n.inode]; found && !sameContent(other, replacements[name]) {
			return fmt.Errorf("%s is a hard link of another replaced file, but has other content", name)
		}
		contents[n.inode] = replacements[name]
	}
	// The names come in the order in which they are written, so a link always follows its file.
	firstNames := map[*inode]string{}
	for at, n := range files.all() {
		content, isReplaced := contents[n.inode]
		if !isReplaced {
			continue
		}
		// Docker and containerd apply a link's header to the file as well, so it must say the same.
		header := n.header(at)
		header.PAXRecords = n.unsignedAttributes()
		if first, found := firstNames[n.inode]; found {
			header.Typeflag, header.Linkname = tar.TypeLink, first
			p[at] = entry{header: header}
			continue
		}
		info, err := os.Stat(content)
		if err != nil {
			return err
		}
		header.Size = info.Size()
		firstNames[n.inode] = header.Name
		p[at] = entry{header, content}
	}
	return nil
}

func sameContent(a, b string) bool {
	digest := func(name string) (v1.Hash, error) {
		file, err := os.Open(name)
		if err != nil {
			return v1.Hash{}, err
		}
		defer file.Close() //nolint:errcheck // only read
		sum, _, err := v1.SHA256(file)
		return sum, err
	}
	first, firstErr := digest(a)
	second, secondErr := digest(b)
	return firstErr == nil && secondErr == nil && first == second
}

func (p plan) create(files *node, name string) error {
	if !path.IsAbs(name) {
		return errors.New("the path is not absolute")
	}
	at, err := files.resolve(name)
	if err != nil {
		return err
	}
	if strings.Contains(at, "/"+whiteoutPrefix) {
		return errors.New("in a layer, a name that starts with " + whiteoutPrefix + " deletes a file")
	}
	if old := files.find(at); old != nil {
		if isCountsFile(old.inode) {
			return nil
		}
		return errors.New("the image already has a file of that name")
	}
	epoch := time.Unix(0, 0)
	p[at] = entry{header: (&inode{kind: tar.TypeReg, mode: countsMode, modified: epoch}).header(at)}
	if folder := path.Dir(at); files.find(folder) == nil && p[folder].header == nil {
		p[folder] = entry{header: (&inode{kind: tar.TypeDir, mode: countsFolderMode, modified: epoch}).header(folder)}
	}
	return nil
}

func (p plan) add(files *node, name string, a Addition) error {
	at, err := files.resolve(name)
	if err != nil {
		return err
	}
	source := files.find(a.Source)
	if source == nil || files.find(at) != nil {
		return errors.New("the image has a file of that name, or lacks the one that it is made of")
	}
	info, err := os.Stat(a.Content)
	if err != nil {
		return err
	}
	added := inode{
		kind: tar.TypeReg, mode: source.mode & 0o666, modified: source.modified,
		uid: source.uid, gid: source.gid, user: source.user, group: source.group,
	}
	if len(source.attributes) > 0 || !files.letsAllReach(a.Source) { // the attributes may hold an ACL
		added.mode &= 0o600
	}
	header := added.header(at)
	header.Size = info.Size()
	p[at] = entry{header, a.Content}
	return nil
}

// letsAllReach reports whether every user may pass the folders above a path.
func (n *node) letsAllReach(at string) bool {
	for at != "/" {
		at = path.Dir(at)
		if n.find(at).mode&0o011 != 0o011 {
			return false
		}
	}
	return true
}

func isCountsFile(n *inode) bool {
	return n.kind == tar.TypeReg && n.size == 0 && n.mode == countsMode && len(n.attributes) == 0
}

// addParents repeats the folders above each entry. An overlay shows a folder as the top layer has it, and an unpacker
// makes up an owner and a mode for one that the layer only implies.
func (p plan) addParents(files *node) error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		for at := name; at != "/"; {
			at = path.Dir(at)
			folder := impliedFolder()
			if n := files.find(at); n != nil {
				folder = n.inode
			}
			if p[at].header == nil && (at != "/" || !folder.implied) {
				p[at] = entry{header: folder.header(at)}
			}
			if header := p[at].header; header != nil && header.Typeflag != tar.TypeDir {
				return fmt.Errorf("%s cannot be made in the image: %s is not a folder", name, at)
			}
		}
	}
	return nil
}

func (p plan) write(ctx context.Context, w io.Writer) error {
	archive := tar.NewWriter(w)
	inTreeOrder := func(a, b string) int { return slices.Compare(components(a), components(b)) }
	for _, at := range slices.SortedFunc(maps.Keys(p), inTreeOrder) {
		if err := p[at].write(ctx, archive); err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
	}
	return archive.Close()
}

func (e entry) write(ctx context.Context, archive *tar.Writer) error {
	if err := archive.WriteHeader(e.header); err != nil || e.content == "" {
		return err
	}
	file, err := os.Open(e.content)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	_, err = io.Copy(archive, interruptible{ctx, file})
	return err
}

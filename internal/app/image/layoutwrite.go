package image

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/output"
)

// A layoutDestination is a folder. What it lacks is first written into a staging folder. That becomes the layout if
// there was none; else its blobs move over, and the new index.json makes them visible.
type layoutDestination struct {
	location
	input *Image
}

const stagingPrefix = ".temper-"

func (l layoutDestination) folder() string {
	if trimmed := strings.TrimRight(l.path, "/"); trimmed != "" {
		return trimmed
	}
	return "/"
}

func (l layoutDestination) parent() string {
	parent, _ := filepath.Split(l.folder()) // Dir would cancel a ".." against a link
	return parent + "."
}

func (l layoutDestination) exists() bool {
	_, err := os.Lstat(l.folder())
	return !errors.Is(err, fs.ErrNotExist)
}

func (l layoutDestination) isInput() bool {
	own, ownErr := os.Stat(l.path)
	input, inputErr := os.Stat(l.input.from.path)
	return ownErr == nil && inputErr == nil && os.SameFile(own, input)
}

func (l layoutDestination) check(context.Context) error {
	if err := checkOCITag(l.tag); err != nil {
		return err
	}
	if !l.exists() {
		return l.failure(unix.Access(l.parent(), unix.W_OK|unix.X_OK))
	}
	if l.isInput() && (l.tag == "" || slices.Contains(l.input.tags, l.tag)) {
		return errSameAsInput
	}
	if l.isInput() && l.input.from.tag == "" && slices.Contains(l.input.tags, "") {
		return errors.New("the input has no tag, so it could not be named beside another image; name another folder")
	}
	if _, err := l.newIndex(l.input.top); err != nil {
		return err
	}
	for _, folder := range []string{"", "/blobs/sha256"} {
		if err := unix.Access(l.path+folder, unix.W_OK|unix.X_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return l.failure(err)
		}
	}
	return nil
}

func (l layoutDestination) failure(err error) error {
	if err == nil {
		return nil
	}
	return wordedError{output.Failure(l.text, err)}
}

// newIndex returns what the existing folder's index.json is to become.
func (l layoutDestination) newIndex(image v1.Descriptor) ([]byte, error) {
	entries, err := os.ReadDir(l.path)
	if err != nil {
		return nil, l.failure(err)
	}
	isMarker := func(entry fs.DirEntry) bool { return entry.Name() == markerFile }
	isForeign := func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), stagingPrefix) }
	if slices.ContainsFunc(entries, isForeign) && !slices.ContainsFunc(entries, isMarker) {
		return nil, errors.New("that folder has other files and is not an OCI image layout; name a new folder")
	}
	text, err := folderOpener(l.path).readAll(indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte(emptyIndex), nil
	}
	if err != nil {
		return nil, err
	}
	return withTagged(text, image, l.tag)
}

func (l layoutDestination) put(ctx context.Context, image *derived) (v1.Hash, error) {
	listed, err := listBlobs(ctx, image.blobs, image.top)
	if err != nil {
		return v1.Hash{}, err
	}
	isNew := !l.exists()
	home := l.path
	if isNew {
		home = l.parent()
	}
	home = realPath(home)
	s := staging{folder: home + "/" + stagingPrefix + rand.Text(), owner: -1}
	s.private = output.DataFrom(l.input.guardsWith(listed.blobs)...).IsPrivateAt(s.folder)
	if s.private {
		s.owner = commonOwner(append(l.input.guards(l.input.ownBlobs()), home))
	}
	defer os.RemoveAll(s.folder) //nolint:errcheck // nothing names what is left in it
	lacking := slices.DeleteFunc(listed.blobs, l.has)
	if err := s.fill(ctx, image, lacking, l.tag); err != nil {
		return v1.Hash{}, err
	}
	if err := context.Cause(ctx); err != nil {
		return v1.Hash{}, err
	}
	if isNew {
		err := os.Rename(s.folder, l.folder())
		if !errors.Is(err, fs.ErrExist) { // else another run has made it meanwhile
			return image.top.Digest, l.failure(err)
		}
	}
	return image.top.Digest, l.merge(ctx, s.folder, lacking, image)
}

func (l layoutDestination) has(blob v1.Descriptor) bool {
	info, err := os.Stat(l.path + "/" + blobPath(blob.Digest))
	return err == nil && info.Size() == blob.Size
}

// merge adds the staged image to an existing folder. After an error, all that it added is gone again.
func (l layoutDestination) merge(ctx context.Context, from string, blobs []v1.Descriptor, image *derived) (err error) {
	lock, err := lockFolder(ctx, l.path)
	if err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // only read; this ends the lock
	index, err := l.newIndex(image.top)
	if err != nil {
		return err
	}
	var added []string
	defer func() {
		if err != nil {
			for _, path := range slices.Backward(added) {
				_ = os.Remove(path) // nothing names it
			}
		}
	}()
	if _, err := os.Lstat(l.path + "/" + markerFile); err != nil {
		if err := os.WriteFile(l.path+"/"+markerFile, []byte(marker), 0o666); err != nil {
			return l.failure(err)
		}
		added = append(added, l.path+"/"+markerFile)
	}
	for _, blob := range slices.DeleteFunc(blobs, l.has) {
		path := l.path + "/" + blobPath(blob.Digest)
		for _, folder := range []string{l.path + "/blobs", l.path + "/blobs/" + blob.Digest.Algorithm} {
			if os.Mkdir(folder, 0o777) == nil { // any failure that matters shows in the rename
				added = append(added, folder)
			}
		}
		if err := os.Rename(from+"/"+blobPath(blob.Digest), path); err != nil {
			return l.failure(err)
		}
		added = append(added, path)
	}
	// The index keeps its readers, who need it for the other images.
	return writeFile(ctx, l.path+"/"+indexFile, nil, image, func(w io.Writer) error {
		_, err := w.Write(index)
		return err
	})
}

func lockFolder(ctx context.Context, path string) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for {
		err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return folder, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil {
			_ = folder.Close() // only read
			return nil, fmt.Errorf("it cannot be locked: %w", err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// A staging folder is a layout that nobody knows of yet.
type staging struct {
	folder  string
	private bool
	// owner has the input and the destination, and must not be shut out of a private output that root writes; or -1.
	owner int
}

func (s staging) fill(ctx context.Context, image *derived, blobs []v1.Descriptor, tag string) error {
	index, err := withTagged([]byte(emptyIndex), image.top, tag)
	if err != nil {
		return err
	}
	for name, text := range map[string][]byte{markerFile: []byte(marker), indexFile: index} {
		err := s.create(name, func(w io.Writer) error {
			_, err := w.Write(text)
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, blob := range blobs {
		err := s.create(blobPath(blob.Digest), func(w io.Writer) error { return image.blobs.copyTo(ctx, w, blob) })
		if err != nil {
			return err
		}
	}
	return s.giveAway()
}

// giveAway hands over each folder after what it holds, so that the owner cannot swap a name that is still to come.
func (s staging) giveAway() error {
	if s.owner < 0 {
		return nil
	}
	var paths []string
	err := filepath.WalkDir(s.folder, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	for _, path := range slices.Backward(paths) {
		_ = os.Lchown(path, s.owner, -1) // only root may
	}
	return err
}

func (s staging) create(name string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o777)
	if s.private {
		mode = 0o700
	}
	if err := os.MkdirAll(s.folder+"/"+filepath.Dir(name), mode); err != nil {
		return err
	}
	file, err := os.OpenFile(s.folder+"/"+name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode&0o666)
	if err != nil {
		return err
	}
	return fillFile(file, func(w io.Writer) error {
		if err := write(w); err != nil {
			return err
		}
		return file.Sync()
	})
}

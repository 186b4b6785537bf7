// Package image reads a container image, unpacks its files, and writes it again with one more layer.
//
// An image is a graph of blobs that name each other by digest. Every transport is only a way to get or put blobs, and
// manifests and configurations are edited as JSON, so whatever this package does not know passes through unchanged.
package image

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/temper-opt/temper/internal/isa"
)

// An Image is one of the images that a name leads to, with any indexes around it. It is for one goroutine.
type Image struct {
	*Catalog
	choice
	files    *node // nil until Unpack
	warnings []string
}

// Config says how an image is run.
type Config struct {
	Entrypoint, Cmd, Env []string
	WorkingDir, User     string
}

// Layer is what to add. Paths are absolute in the image.
type Layer struct {
	// Replace maps the path of an existing regular file, with no link on the way, to a file on the host that has the
	// new content.
	Replace map[string]string
	// Create names empty files with the mode 0666, for counting copies to fill. A folder that does not exist is made
	// with the mode 0777. Links on the way are resolved in the image.
	Create []string
	// Add maps the path of a new file to its content. Links on the way are resolved in the image.
	Add map[string]Addition
	// Comment is for the history entry.
	Comment string
}

// An Addition is a file that tells of another one in the image.
type Addition struct {
	// Content is a file on the host.
	Content string
	// Source is the other file's path, with no link on the way. Nobody may read the new file who cannot read that.
	Source string
}

var errNotUnpacked = errors.New("the image has not been unpacked")

// Open reads the manifests and the configuration of an image. It is [Browse] and then [Catalog.Choose].
func Open(ctx context.Context, name, platform, scratch string) (*Image, error) {
	catalog, err := Browse(ctx, name, scratch)
	if err != nil {
		return nil, err
	}
	return catalog.Choose(ctx, platform)
}

// CheckExists fails as Open would, but does no more than find an archive, which may take long to read.
func CheckExists(ctx context.Context, name, platform, scratch string) error {
	from, err := parseName(name)
	if err != nil {
		return err
	}
	if from.transport == ociArchive || from.transport == dockerArchive {
		_, err := os.Stat(from.path)
		return failure(ctx, "read", from, errors.Unwrap(err))
	}
	_, err = Open(ctx, name, platform, scratch)
	return err
}

// Platform returns the image's, such as linux/arm64/v8.
func (i *Image) Platform() string { return i.platform.String() }

// Arch returns the architecture of its platform.
func (i *Image) Arch() *isa.Arch { return archOf(i.platform) }

// Config returns how the image is run.
func (i *Image) Config() Config {
	c := i.config.Config
	c.Entrypoint, c.Cmd, c.Env = slices.Clone(c.Entrypoint), slices.Clone(c.Cmd), slices.Clone(c.Env)
	return c
}

// An Owner is a file's user and group.
type Owner struct{ UID, GID int }

// Owners yields each absolute path with the owner that the layers give it. It comes after Unpack.
func (i *Image) Owners() iter.Seq2[string, Owner] {
	return func(yield func(string, Owner) bool) {
		i.files.visit("/", func(at string, n *node) bool { return yield(at, Owner{n.uid, n.gid}) })
	}
}

// Warnings says what the image that Write wrote last lacks, such as the platforms that a docker-archive cannot hold.
func (i *Image) Warnings() []string { return i.warnings }

// CheckDestination finds out, before any long work, whether Write would refuse the name. It changes nothing there.
func (i *Image) CheckDestination(ctx context.Context, name string) error {
	to, err := parseName(name)
	if err != nil {
		return err
	}
	return failure(ctx, "write", to, i.destination(to).check(ctx))
}

// Write writes the image with one more layer, whole or not at all. It comes after Unpack.
//
// The digest is that of the manifest or index that the name then leads to. A docker-archive has neither, so for that it
// is the digest of the configuration, which Docker shows as the image's ID.
func (i *Image) Write(ctx context.Context, name string, layer Layer) (digest string, err error) {
	i.warnings = nil
	to, err := parseName(name)
	if err != nil {
		return "", err
	}
	written, err := i.write(ctx, to, layer)
	if err != nil {
		return "", failure(ctx, "write", to, err)
	}
	return written.String(), nil
}

func (i *Image) write(ctx context.Context, to location, layer Layer) (v1.Hash, error) {
	if i.files == nil {
		return v1.Hash{}, errNotUnpacked
	}
	destination := i.destination(to)
	if err := destination.check(ctx); err != nil {
		return v1.Hash{}, err
	}
	added, err := packLayer(ctx, i.files, layer, i.scratch)
	if err != nil {
		return v1.Hash{}, err
	}
	defer os.Remove(added.path) //nolint:errcheck // the caller removes scratch
	derived, err := i.derive(added, layer.Comment, to.transport)
	if err != nil {
		return v1.Hash{}, err
	}
	digest, err := destination.put(ctx, derived)
	if err != nil {
		return v1.Hash{}, err
	}
	i.warnings = derived.warnings
	return digest, nil
}

// A destination is a place that takes an image.
type destination interface {
	check(ctx context.Context) error
	// put may add to the image's warnings.
	put(ctx context.Context, image *derived) (v1.Hash, error)
}

var errSameAsInput = errors.New("it is the input; name another tag or place")

func (i *Image) destination(to location) destination {
	switch to.transport {
	case ociLayout:
		return layoutDestination{to, i}
	case dockerRegistry:
		return registryDestination{to, i}
	default:
		return archiveDestination{to, i}
	}
}

// failure words an error for the user. It returns nil for nil.
func failure(ctx context.Context, verb string, place location, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if worded, ok := errors.AsType[wordedError](err); ok {
		return worded.error
	}
	return oneLineError{fmt.Errorf("cannot %s %s: %w", verb, place.text, err)}
}

package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A Catalog lists the images that a name leads to: one, or those of an index.
type Catalog struct {
	from    location
	scratch string
	source
	found []candidate
}

// Browse reads the indexes that a name leads to. scratch is a temporary folder, which the caller removes when it is
// done with the images.
func Browse(ctx context.Context, name, scratch string) (*Catalog, error) {
	from, err := parseName(name)
	if err != nil {
		return nil, err
	}
	c := &Catalog{from: from}
	if err := c.read(ctx, scratch); err != nil {
		return nil, failure(ctx, "read", from, err)
	}
	return c, nil
}

func (c *Catalog) read(ctx context.Context, scratch string) (err error) {
	// Two catalogs may share the caller's folder.
	if c.scratch, err = os.MkdirTemp(scratch, "image-"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.scratch, privateFile), nil, 0o600); err != nil {
		return err
	}
	switch c.from.transport {
	case ociLayout:
		c.source, err = openLayout(c.from)
	case ociArchive:
		c.source, err = openOCIArchive(ctx, c.from, c.scratch)
	case dockerArchive:
		c.source, err = openDockerArchive(ctx, c.from, c.scratch)
	case dockerRegistry:
		c.source, err = openRegistry(ctx, c.from, c.scratch)
	}
	if err != nil {
		return err
	}
	s := search{blobs: c.blobs}
	if err := s.visit(ctx, c.top, nil); err != nil {
		return err
	}
	if len(s.found) == 0 {
		return errors.New("it holds no container image with an OCI or a Docker schema 2 manifest")
	}
	c.found = s.found
	return nil
}

// Choose reads the image for a platform. With none it takes this machine's, or else any that Temper can rewrite.
func (c *Catalog) Choose(ctx context.Context, platform string) (*Image, error) {
	wanted, err := wantedPlatforms(platform)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(c.found, wanted)
	if err == nil {
		err = chosen.load(ctx, c.blobs)
	}
	if err != nil {
		return nil, failure(ctx, "read", c.from, err)
	}
	return &Image{Catalog: c, choice: chosen}, nil
}

// ChangedFrom returns the platforms whose images original does not have as they are. It fails if Temper cannot have
// made one of them from original's.
func (c *Catalog) ChangedFrom(original *Catalog) (platforms []string, _ error) {
	for at, own := range c.found {
		isKept := func(old candidate) bool {
			return old.descriptor.Digest == own.descriptor.Digest && isSamePlatform(old.platform, own.platform)
		}
		isFor := func(other candidate) bool { return isSamePlatform(other.platform, own.platform) }
		switch {
		case slices.ContainsFunc(original.found, isKept):
		case archOf(own.platform) == nil, slices.ContainsFunc(c.found[:at], isFor):
			return nil, fmt.Errorf("its image for %q differs", own.name())
		case !slices.ContainsFunc(original.found, isFor):
			return nil, fmt.Errorf("it adds an image for %q", own.name())
		default:
			platforms = append(platforms, own.name())
		}
	}
	return platforms, nil
}

package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// A choice is the image for one platform, with what has been read of it.
type choice struct {
	candidate
	manifest     v1.Manifest
	manifestText []byte
	config       configuration
	configText   []byte
	others       []string // the platforms that were not chosen
}

// A step is an index, and the position of the entry in it that leads to our image.
type step struct {
	descriptor v1.Descriptor
	text       []byte
	entries    []v1.Descriptor
	position   int
}

// configuration has the fields that are read. It is never written.
type configuration struct {
	OS, Architecture, Variant string
	Config                    Config
	RootFS                    struct {
		DiffIDs []v1.Hash `json:"diff_ids"`
	}
	History []json.RawMessage
}

// A candidate is an image's manifest in the graph.
type candidate struct {
	indexes    []step // the way to it, outermost first
	descriptor v1.Descriptor
	platform   v1.Platform
}

func (c candidate) name() string { return cmp.Or(c.platform.String(), "no stated platform") }

// BuildKit lists an attestation in the index as if it were an image, with this annotation for the one it is about.
const attestedDigest = "vnd.docker.reference.digest"

// Indexes are nested once or twice. The limit bounds the work for one that lists the same index over and over.
const maxManifests = 4096

var errTooManyManifests = fmt.Errorf("its indexes list more than %d manifests", maxManifests)

// choose takes the first of the wanted platforms that there is. Where that names no variant, it takes the lowest.
func choose(found []candidate, wanted []v1.Platform) (choice, error) {
	var names, missing []string
	for _, c := range found {
		names = append(names, c.name())
	}
	for _, p := range wanted {
		best := -1
		for at, c := range found {
			fits := isSameArchitecture(c.platform, p) && (p.Variant == "" || level(c.platform) == p.Variant)
			if fits && (best < 0 || level(c.platform) < level(found[best].platform)) {
				best = at
			}
		}
		if best >= 0 {
			return choice{candidate: found[best], others: slices.Delete(names, best, best+1)}, nil
		}
		missing = append(missing, p.String())
	}
	const format = "it has no image for %s, only for %s"
	return choice{}, fmt.Errorf(format, strings.Join(missing, " or "), strings.Join(names, ", "))
}

type search struct {
	blobs   store
	visited int
	found   []candidate
}

func (s *search) visit(ctx context.Context, blob v1.Descriptor, indexes []step) error {
	s.visited++
	switch {
	case s.visited > maxManifests:
		return errTooManyManifests
	case blob.MediaType.IsIndex():
		index, text, err := decode[v1.IndexManifest](ctx, s.blobs, blob)
		if err != nil {
			return err
		}
		for position, entry := range index.Manifests {
			way := append(slices.Clip(indexes), step{blob, text, index.Manifests, position})
			if err := s.visit(ctx, entry, way); err != nil {
				return err
			}
		}
	case !blob.MediaType.IsImage() || blob.Annotations[attestedDigest] != "":
	case blob.Platform != nil:
		s.found = append(s.found, candidate{indexes, blob, *blob.Platform})
	default:
		return s.visitUnlabelled(ctx, blob, indexes)
	}
	return nil
}

// visitUnlabelled takes the platform from the image's configuration.
func (s *search) visitUnlabelled(ctx context.Context, blob v1.Descriptor, indexes []step) error {
	manifest, _, err := decode[v1.Manifest](ctx, s.blobs, blob)
	if err != nil || !manifest.Config.MediaType.IsConfig() { // a signature, or another artifact
		return err
	}
	config, _, err := decode[configuration](ctx, s.blobs, manifest.Config)
	if err != nil {
		return err
	}
	platform := v1.Platform{OS: config.OS, Architecture: config.Architecture, Variant: config.Variant}
	s.found = append(s.found, candidate{indexes, blob, platform})
	return nil
}

func (c *choice) load(ctx context.Context, blobs store) (err error) {
	if c.manifest, c.manifestText, err = decode[v1.Manifest](ctx, blobs, c.descriptor); err != nil {
		return err
	}
	if !c.manifest.Config.MediaType.IsConfig() {
		return fmt.Errorf("it is not a container image, but has the type %q", c.manifest.Config.MediaType)
	}
	if c.config, c.configText, err = decode[configuration](ctx, blobs, c.manifest.Config); err != nil {
		return err
	}
	if listed, described := len(c.manifest.Layers), len(c.config.RootFS.DiffIDs); listed != described {
		return fmt.Errorf("its manifest lists %d layers, but its configuration %d", listed, described)
	}
	isEncrypted := func(layer v1.Descriptor) bool { return strings.HasSuffix(string(layer.MediaType), "+encrypted") }
	if slices.ContainsFunc(c.manifest.Layers, isEncrypted) {
		return errors.New("its layers are encrypted; decrypt it with skopeo copy first")
	}
	return nil
}

// ownBlobs lists all that our platform's image is made of.
func (c *choice) ownBlobs() []v1.Descriptor {
	return append([]v1.Descriptor{c.descriptor, c.manifest.Config}, c.manifest.Layers...)
}

func isManifest(kind types.MediaType) bool { return kind.IsIndex() || kind.IsImage() }

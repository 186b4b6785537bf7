package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The parts of an OCI image layout.
const (
	markerFile = "oci-layout"
	marker     = `{"imageLayoutVersion":"1.0.0"}`
	indexFile  = "index.json"
	emptyIndex = `{"schemaVersion":2,"mediaType":"` + string(types.OCIImageIndex) + `","manifests":[]}`

	tagAnnotation = "org.opencontainers.image.ref.name"
	// containerd and Docker load an image under this name, whatever its tag.
	containerdName = "io.containerd.image.name"
)

func blobPath(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }

// An opener opens a file of a folder or an archive, by its name there.
type opener func(name string) (io.ReadCloser, error)

func (open opener) readAll(name string) ([]byte, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(file, maxDocument))
}

func folderOpener(folder string) opener {
	return func(name string) (io.ReadCloser, error) {
		path := folder + "/" + name
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		return os.Open(path)
	}
}

func openLayout(from location) (source, error) {
	info, err := os.Stat(from.path)
	if err != nil {
		return source{}, errors.Unwrap(err)
	}
	if !info.IsDir() {
		return source{}, errors.New("it is not a folder; name an archive as oci-archive:FILE or docker-archive:FILE")
	}
	s, err := readLayout(folderOpener(from.path), from.tag)
	s.guards = func(blobs []v1.Descriptor) []string {
		paths := []string{from.path + "/" + indexFile}
		for _, blob := range blobs {
			paths = append(paths, from.path+"/"+blobPath(blob.Digest))
		}
		return paths
	}
	return s, err
}

func readLayout(open opener, tag string) (source, error) {
	text, err := open.readAll(indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, errors.New("it is not an OCI image layout: it has no " + indexFile)
	}
	if err != nil {
		return source{}, err
	}
	entries, err := parseIndex(text)
	if err != nil {
		return source{}, err
	}
	named := slices.DeleteFunc(slices.Clone(entries), func(entry v1.Descriptor) bool {
		return tag != "" && tagOf(entry) != tag
	})
	s := source{blobs: func(_ context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
		return open(blobPath(blob.Digest))
	}}
	for _, entry := range named {
		s.tags = append(s.tags, tagOf(entry))
	}
	isOtherImage := func(entry v1.Descriptor) bool { return entry.Digest != named[0].Digest }
	isNoPlatformOfFirst := func(entry v1.Descriptor) bool { return entry.Platform == nil || tagOf(entry) != s.tags[0] }
	switch {
	case len(entries) == 0:
		return s, errors.New("it holds no image")
	case len(named) == 0:
		return s, fmt.Errorf("it has no image with the tag %q; it has %s", tag, describeTags(entries))
	case !slices.ContainsFunc(named, isOtherImage):
		s.top = named[0]
	case !slices.ContainsFunc(named, isNoPlatformOfFirst):
		// index.json itself serves as the index of platforms.
		text, err = json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: named})
		s.blobs, s.top = s.blobs.withDocument(types.OCIImageIndex, text)
	default:
		return s, fmt.Errorf("it holds several images, so name one by a tag of its own; it has %s", describeTags(named))
	}
	return s, err
}

func parseIndex(text []byte) ([]v1.Descriptor, error) {
	var index v1.IndexManifest
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, fmt.Errorf("its %s is not valid: %w", indexFile, err)
	}
	return index.Manifests, nil
}

func tagOf(entry v1.Descriptor) string { return entry.Annotations[tagAnnotation] }

func describeTags(entries []v1.Descriptor) string {
	var tags []string
	for _, entry := range entries {
		tags = append(tags, cmp.Or(tagOf(entry), "one with no tag"))
	}
	return strings.Join(tags, ", ")
}

// withTagged returns an index.json in which an image takes the place of any other of its tag.
func withTagged(text []byte, image v1.Descriptor, tag string) ([]byte, error) {
	entries, err := parseIndex(text)
	if err != nil {
		return nil, err
	}
	// Images with no tag are left over from other tools, and it is not clear that the user means to replace them.
	if tag == "" && (len(entries) > 1 || len(entries) == 1 && tagOf(entries[0]) != "") {
		return nil, fmt.Errorf("it holds other images, so add a tag to the name; it has %s", describeTags(entries))
	}
	annotations := map[string]string{}
	maps.Copy(annotations, image.Annotations)
	delete(annotations, containerdName)
	delete(annotations, tagAnnotation)
	if tag != "" {
		annotations[tagAnnotation] = tag
	}
	image.Annotations = annotations

	var e editor
	index := e.object(text)
	var kept []json.RawMessage
	if len(entries) > 0 {
		for position, entry := range parse[[]json.RawMessage](&e, index["manifests"]) {
			if position < len(entries) && tagOf(entries[position]) != tag {
				kept = append(kept, entry)
			}
		}
	}
	index["manifests"] = encode(&e, append(kept, encode(&e, image)))
	text = encode(&e, index)
	return text, e.err
}

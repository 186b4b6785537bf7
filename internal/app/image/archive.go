package image

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// An archive is an uncompressed tar file, whose members are read where they are.
type archive struct {
	path    string
	members map[string]member
}

type member struct {
	offset, size int64
	link         string // the member that this one stands for, if any
}

func openArchive(ctx context.Context, name, scratch string) (archive, error) {
	file, err := os.Open(name)
	if err != nil {
		return archive{}, errors.Unwrap(err)
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return archive{}, err
	}
	if info.IsDir() {
		return archive{}, errors.New("it is a folder; name a layout as oci:FOLDER")
	}
	content := bufio.NewReader(interruptible{ctx, file})
	if info.Mode().IsRegular() && layerType(content) == types.OCIUncompressedLayer {
		return indexArchive(file)
	}
	// Neither a pipe nor a compressed file can be read out of order.
	plain, err := decompress(content)
	if err != nil {
		return archive{}, err
	}
	defer plain.Close() //nolint:errcheck // only read
	copied, err := os.CreateTemp(scratch, "archive-")
	if err != nil {
		return archive{}, err
	}
	defer copied.Close() //nolint:errcheck // what is read from it is checked
	if _, err := io.Copy(copied, plain); err != nil {
		return archive{}, err
	}
	return indexArchive(copied)
}

func indexArchive(file *os.File) (archive, error) {
	a := archive{file.Name(), map[string]member{}}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return a, err
	}
	for reader := tar.NewReader(file); ; {
		header, err := nextHeader(reader)
		if errors.Is(err, io.EOF) {
			return a, nil
		}
		if err != nil {
			return a, fmt.Errorf("it is not a whole tar archive: %w", err)
		}
		name := absolute(header.Name)
		switch header.Typeflag {
		case tar.TypeReg:
			offset, err := file.Seek(0, io.SeekCurrent)
			if err != nil {
				return a, err
			}
			a.members[name] = member{offset: offset, size: header.Size}
		case tar.TypeLink:
			a.members[name] = a.members[absolute(header.Linkname)]
		case tar.TypeSymlink: // as Docker writes for a layer that occurs twice
			a.members[name] = member{link: path.Join(path.Dir(name), header.Linkname)}
		}
	}
}

// nextHeader accepts any name, since all are taken to start at the archive's root.
func nextHeader(reader *tar.Reader) (*tar.Header, error) {
	header, err := reader.Next()
	if errors.Is(err, tar.ErrInsecurePath) {
		return header, nil
	}
	return header, err
}

// absolute cleans a name in an archive. A ".." at the root stays there.
func absolute(name string) string { return path.Clean("/" + name) }

func (a archive) find(name string) (member, error) {
	m, found := a.members[absolute(name)]
	for links := 0; m.link != "" && links < maxLinks; links++ {
		m, found = a.members[m.link]
	}
	if !found || m.link != "" {
		return m, fmt.Errorf("%s in the archive: %w", name, fs.ErrNotExist)
	}
	return m, nil
}

func (a archive) open(name string) (io.ReadCloser, error) {
	m, err := a.find(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	return readCloser{io.NewSectionReader(file, m.offset, m.size), file}, nil
}

func (a archive) has(name string) bool {
	_, err := a.find(name)
	return err == nil
}

// guardedBy is for a source whose readers are those of one file. A pipe has none but us.
func guardedBy(name string, a archive) func([]v1.Descriptor) []string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		name = a.path
	}
	return func([]v1.Descriptor) []string { return []string{name} }
}

func openOCIArchive(ctx context.Context, from location, scratch string) (source, error) {
	a, err := openArchive(ctx, from.path, scratch)
	if err != nil {
		return source{}, err
	}
	if !a.has(indexFile) && a.has(dockerManifestFile) {
		return source{}, errors.New("it is in Docker's format; name it as docker-archive:FILE")
	}
	s, err := readLayout(a.open, from.tag)
	s.guards = guardedBy(from.path, a)
	return s, err
}

const dockerManifestFile = "manifest.json"

// A dockerEntry is an image in the manifest.json of a docker-archive.
type dockerEntry struct {
	Config   string
	RepoTags []string
	Layers   []string
}

func openDockerArchive(ctx context.Context, from location, scratch string) (source, error) {
	a, err := openArchive(ctx, from.path, scratch)
	if err != nil {
		return source{}, err
	}
	if !a.has(dockerManifestFile) && a.has(indexFile) {
		return source{}, errors.New("it is in the OCI format; name it as oci-archive:FILE")
	}
	text, err := opener(a.open).readAll(dockerManifestFile)
	if err != nil {
		return source{}, err
	}
	var entries []dockerEntry
	if err := json.Unmarshal(text, &entries); err != nil {
		return source{}, fmt.Errorf("its %s is not valid: %w", dockerManifestFile, err)
	}
	entry, err := pickDockerEntry(entries, from.tag)
	if err != nil {
		return source{}, err
	}
	s, err := a.describe(ctx, entry)
	s.guards = guardedBy(from.path, a)
	return s, err
}

// pickDockerEntry takes a reference, "@" and a position, or nothing.
func pickDockerEntry(entries []dockerEntry, wanted string) (dockerEntry, error) {
	var names []string
	for position, entry := range entries {
		number := "@" + strconv.Itoa(position)
		isWanted := func(tag string) bool { return sameDockerTag(tag, wanted) }
		if wanted == number || wanted == "" && len(entries) == 1 || slices.ContainsFunc(entry.RepoTags, isWanted) {
			return entry, nil
		}
		names = append(names, entry.RepoTags...)
		if len(entry.RepoTags) == 0 {
			names = append(names, number)
		}
	}
	list := strings.Join(names, ", ")
	switch {
	case len(entries) == 0:
		return dockerEntry{}, errors.New("it holds no image")
	case wanted == "":
		return dockerEntry{}, fmt.Errorf("it holds several images, so add one to the name; it has %s", list)
	}
	return dockerEntry{}, fmt.Errorf("it has no image %q; it has %s", wanted, list)
}

// describe makes the manifest that a docker-archive lacks.
func (a archive) describe(ctx context.Context, entry dockerEntry) (source, error) {
	text, err := opener(a.open).readAll(entry.Config)
	if err != nil {
		return source{}, err
	}
	var config configuration
	if err := json.Unmarshal(text, &config); err != nil {
		return source{}, fmt.Errorf("its configuration is not valid: %w", err)
	}
	if listed, described := len(entry.Layers), len(config.RootFS.DiffIDs); listed != described {
		return source{}, fmt.Errorf("its manifest lists %d layers, but its configuration %d", listed, described)
	}
	names := map[v1.Hash]string{}
	s := source{blobs: func(_ context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
		return a.open(names[blob.Digest])
	}}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.DockerManifestSchema2}
	var family editor
	for position, name := range entry.Layers {
		layer, err := a.describeLayer(ctx, name, config.RootFS.DiffIDs[position])
		if err != nil {
			return source{}, err
		}
		names[layer.Digest] = name
		manifest.Layers = append(manifest.Layers, layer)
		family.toOCI = family.toOCI || layer.MediaType == types.OCILayerZStd // Docker has no type for it
	}
	manifest.MediaType = family.mediaType(manifest.MediaType)
	for position, layer := range manifest.Layers {
		manifest.Layers[position].MediaType = family.mediaType(layer.MediaType)
	}
	s.blobs, manifest.Config = s.blobs.withDocument(family.mediaType(types.DockerConfigJSON), text)
	// Docker, Podman and we name the file after its digest, which is the only check that there is on it.
	stated, err := v1.NewHash("sha256:" + strings.TrimSuffix(path.Base(entry.Config), ".json"))
	if err == nil && stated != manifest.Config.Digest {
		return source{}, fmt.Errorf("blob %s %w", stated, errDamaged)
	}
	s.blobs, s.top = s.blobs.withDocument(manifest.MediaType, encode(&family, manifest))
	return s, family.err
}

func (a archive) describeLayer(ctx context.Context, name string, diffID v1.Hash) (v1.Descriptor, error) {
	file, err := a.open(name)
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer file.Close() //nolint:errcheck // only read
	content := bufio.NewReader(interruptible{ctx, file})
	layer := v1.Descriptor{MediaType: layerType(content)}
	switch layer.MediaType {
	case types.OCIUncompressedLayer:
		m, err := a.find(name)
		return v1.Descriptor{MediaType: types.DockerUncompressedLayer, Digest: diffID, Size: m.size}, err
	case types.OCILayer:
		layer.MediaType = types.DockerLayer
	}
	layer.Digest, layer.Size, err = v1.SHA256(content)
	return layer, err
}

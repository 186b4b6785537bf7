package image

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/temper-opt/temper/internal/run/output"
)

// An archiveDestination is a tar file in either format. It is replaced whole.
type archiveDestination struct {
	location
	input *Image
}

func (a archiveDestination) check(context.Context) error {
	err := checkOCITag(a.tag)
	if a.transport == dockerArchive {
		_, err = a.repoTags()
	}
	if err != nil {
		return err
	}
	if a.isPartOfInput() {
		return errors.New("it would replace a part of the input; name another file")
	}
	guards := a.input.guards(a.input.ownBlobs())
	_, outputs := output.Begin(context.Background(), guards...)
	defer outputs.Discard()
	if _, err := outputs.Add(a.path, output.DataFrom(guards...)); err != nil {
		return wordedError{err}
	}
	return nil
}

func (a archiveDestination) isPartOfInput() bool {
	file, layout := realPath(a.path), a.input.from.path
	return a.input.from.transport == ociLayout &&
		(file == realPath(layout+"/"+markerFile) || isWithin(file, realPath(layout+"/blobs")))
}

func (a archiveDestination) repoTags() ([]string, error) {
	if a.tag == "" {
		return []string{}, nil
	}
	tag, err := dockerTag(a.tag)
	return []string{tag}, err
}

// contents is what an archive holds.
type contents struct {
	documents []document
	blobs     []v1.Descriptor
	digest    v1.Hash
}

type document struct {
	name string
	text []byte
}

func (a archiveDestination) put(ctx context.Context, image *derived) (v1.Hash, error) {
	var c contents
	var err error
	if a.transport == dockerArchive {
		c, err = a.dockerContents(image)
	} else {
		c, err = a.ociContents(ctx, image)
	}
	if err != nil {
		return v1.Hash{}, err
	}
	guards := a.input.guardsWith(c.blobs)
	return c.digest, writeFile(ctx, a.path, guards, image, func(w io.Writer) error {
		return c.write(ctx, w, image.blobs)
	})
}

func (a archiveDestination) ociContents(ctx context.Context, image *derived) (contents, error) {
	listed, err := listBlobs(ctx, image.blobs, image.top)
	if err != nil {
		return contents{}, err
	}
	index, err := withTagged([]byte(emptyIndex), image.top, a.tag)
	return contents{[]document{{markerFile, []byte(marker)}, {indexFile, index}}, listed.blobs, image.top.Digest}, err
}

func (a archiveDestination) dockerContents(image *derived) (contents, error) {
	tags, err := a.repoTags()
	if err != nil {
		return contents{}, err
	}
	entry := dockerEntry{Config: blobPath(image.config.Digest), RepoTags: tags}
	blobs := []v1.Descriptor{image.config}
	for _, layer := range image.layers {
		name := blobPath(layer.Digest)
		if !slices.Contains(entry.Layers, name) {
			blobs = append(blobs, layer)
		}
		entry.Layers = append(entry.Layers, name)
	}
	manifest, err := json.Marshal([]dockerEntry{entry})
	return contents{[]document{{dockerManifestFile, manifest}}, blobs, image.config.Digest}, err
}

func (c contents) write(ctx context.Context, w io.Writer, blobs store) error {
	archive := tar.NewWriter(w)
	for _, d := range c.documents {
		if err := archive.WriteHeader(memberHeader(d.name, int64(len(d.text)))); err != nil {
			return err
		}
		if _, err := archive.Write(d.text); err != nil {
			return err
		}
	}
	folders := []string{"blobs"}
	for _, blob := range c.blobs {
		folders = append(folders, path.Dir(blobPath(blob.Digest)))
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		header := memberHeader(folder+"/", 0)
		header.Typeflag, header.Mode = tar.TypeDir, 0o755
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
	}
	for _, blob := range c.blobs {
		if err := archive.WriteHeader(memberHeader(blobPath(blob.Digest), blob.Size)); err != nil {
			return err
		}
		if err := blobs.copyTo(ctx, archive, blob); err != nil {
			return err
		}
	}
	return archive.Close()
}

func memberHeader(name string, size int64) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(0, 0)}
}

// writeFile replaces a file at once, with one that only those can read who can read all of the guards.
func writeFile(ctx context.Context, name string, guards []string, image *derived, write func(io.Writer) error) error {
	// With ctx, a set of the caller's would take the file over, and it would not be there when Write returns.
	_, outputs := output.Begin(context.Background(), guards...)
	defer outputs.Discard()
	file, err := outputs.Add(name, output.DataFrom(guards...))
	if err != nil {
		return wordedError{err}
	}
	err = file.Fill(func(pending *os.File) error {
		buffered := bufio.NewWriterSize(pending, 64<<10)
		if err := write(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
	if err != nil {
		return err
	}
	warnings, err := outputs.Commit(ctx)
	if err != nil {
		return wordedError{err}
	}
	image.warnings = append(image.warnings, warnings...)
	return nil
}

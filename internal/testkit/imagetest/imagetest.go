// Package imagetest builds small container images, and starts a registry on loopback.
//
//	layer := imagetest.Folder(t, rootfs)
//	image := imagetest.Image{Config: v1.Config{Entrypoint: []string{"/bin/app"}}, Layers: []imagetest.Layer{layer}}
//	name := image.WriteLayout(t, filepath.Join(t.TempDir(), "layout"), "v1") // "oci:.../layout:v1"
package imagetest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// An Entry is a member of a layer. Its size is that of the content.
type Entry struct {
	tar.Header
	Content string
}

// A Layer is written in its order, with its names as they are.
type Layer []Entry

// Time is when the entries that this package makes were modified.
func Time() time.Time { return time.Unix(1_600_000_000, 0) }

func entry(kind byte, name string, mode int64, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: kind, Name: name, Mode: mode, Linkname: target, ModTime: Time()}}
}

// File returns a regular file with the mode 0644. Like the other entries, it is root's.
func File(name, content string) Entry {
	e := entry(tar.TypeReg, name, 0o644, "")
	e.Content = content
	return e
}

// Dir returns a folder with the mode 0755.
func Dir(name string) Entry { return entry(tar.TypeDir, name, 0o755, "") }

// Symlink returns a symbolic link.
func Symlink(name, target string) Entry { return entry(tar.TypeSymlink, name, 0o777, target) }

// HardLink returns another name for an earlier entry.
func HardLink(name, target string) Entry { return entry(tar.TypeLink, name, 0o644, target) }

// WithMode returns the entry with a mode such as 0o4755.
func (e Entry) WithMode(mode int64) Entry {
	e.Mode = mode
	return e
}

// WithOwner returns the entry with another user and group.
func (e Entry) WithOwner(uid, gid int) Entry {
	e.Uid, e.Gid = uid, gid
	return e
}

// WithAttribute returns the entry with one more extended attribute.
func (e Entry) WithAttribute(name, value string) Entry {
	records := map[string]string{"SCHILY.xattr." + name: value}
	maps.Copy(records, e.PAXRecords)
	e.PAXRecords = records
	return e
}

// Folder returns what a folder holds, with its modes and links, as root's.
func Folder(t testing.TB, dir string) (layer Layer) {
	t.Helper()
	firstNames := map[uint64]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := found.Info()
		check(t, err)
		status := info.Sys().(*syscall.Stat_t)
		e := Dir(name + "/")
		switch {
		case info.IsDir():
		case info.Mode().Type() == fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(dir, name))
			check(t, err)
			e = Symlink(name, target)
		case firstNames[status.Ino] != "":
			e = HardLink(name, firstNames[status.Ino])
		default:
			content, err := os.ReadFile(filepath.Join(dir, name))
			check(t, err)
			e = File(name, string(content))
			firstNames[status.Ino] = name
		}
		layer = append(layer, e.WithMode(int64(status.Mode&0o7777)))
		return nil
	}))
	return layer
}

// Tar returns the layer as an uncompressed archive.
func (l Layer) Tar(t testing.TB) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range l {
		e.Size = int64(len(e.Content))
		check(t, w.WriteHeader(&e.Header))
		_, err := io.WriteString(w, e.Content)
		check(t, err)
	}
	check(t, w.Close())
	return archive.Bytes()
}

// An Image has OCI media types.
type Image struct {
	Config      v1.Config
	Layers      []Layer
	Platform    string          // linux/amd64 if empty
	LayerType   types.MediaType // says how the layers are compressed; gzip if empty
	Annotations map[string]string
	Extra       map[string]json.RawMessage // more fields for the configuration, or other values
}

// WriteLayout adds the image to an OCI layout, which may be new, and returns its name.
func (i Image) WriteLayout(t testing.TB, dir, tag string) string {
	t.Helper()
	return Tag(t, dir, tag, i.Put(t, dir))
}

// Put writes the image's blobs into a layout, and returns its entry for an index.
func (i Image) Put(t testing.TB, dir string) v1.Descriptor {
	t.Helper()
	platform, err := v1.ParsePlatform(cmp.Or(i.Platform, "linux/amd64"))
	check(t, err)
	config := v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Variant: platform.Variant,
		Created: v1.Time{Time: Time().UTC()}, Config: i.Config, RootFS: v1.RootFS{Type: "layers"},
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Annotations: i.Annotations}
	for _, layer := range i.Layers {
		archive, kind := layer.Tar(t), cmp.Or(i.LayerType, types.OCILayer)
		diffID, _, err := v1.SHA256(bytes.NewReader(archive))
		check(t, err)
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, diffID)
		config.History = append(config.History, v1.History{Created: config.Created, CreatedBy: "imagetest"})
		manifest.Layers = append(manifest.Layers, PutBlob(t, dir, kind, compress(t, archive, kind)))
	}
	var fields map[string]json.RawMessage
	check(t, json.Unmarshal(encode(t, config), &fields))
	maps.Copy(fields, i.Extra)
	manifest.Config = PutBlob(t, dir, types.OCIConfigJSON, encode(t, fields))
	descriptor := PutBlob(t, dir, manifest.MediaType, encode(t, manifest))
	descriptor.Platform = platform
	return descriptor
}

func compress(t testing.TB, archive []byte, kind types.MediaType) []byte {
	t.Helper()
	if kind == types.OCIUncompressedLayer {
		return archive
	}
	var compressed bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&compressed)
	if kind == types.OCILayerZStd {
		encoder, err := zstd.NewWriter(&compressed)
		check(t, err)
		w = encoder
	}
	_, err := w.Write(archive)
	check(t, err)
	check(t, w.Close())
	return compressed.Bytes()
}

// PutIndex writes an index of images or other indexes into a layout.
func PutIndex(t testing.TB, dir string, entries ...v1.Descriptor) v1.Descriptor {
	t.Helper()
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: entries}
	return PutBlob(t, dir, index.MediaType, encode(t, index))
}

// PutBlob writes any content into a layout.
func PutBlob(t testing.TB, dir string, kind types.MediaType, content []byte) v1.Descriptor {
	t.Helper()
	digest, size, err := v1.SHA256(bytes.NewReader(content))
	check(t, err)
	check(t, os.MkdirAll(filepath.Join(dir, "blobs/sha256"), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "blobs/sha256", digest.Hex), content, 0o644))
	return v1.Descriptor{MediaType: kind, Digest: digest, Size: size}
}

// Tag lists an image or an index in a layout's index.json, and returns its name. The tag may be empty.
func Tag(t testing.TB, dir, tag string, descriptor v1.Descriptor) string {
	t.Helper()
	index := v1.IndexManifest{SchemaVersion: 2}
	if text, err := os.ReadFile(filepath.Join(dir, "index.json")); err == nil {
		check(t, json.Unmarshal(text, &index))
	}
	if tag != "" {
		descriptor.Annotations = map[string]string{"org.opencontainers.image.ref.name": tag}
	}
	index.Manifests = append(index.Manifests, descriptor)
	check(t, os.WriteFile(filepath.Join(dir, "index.json"), encode(t, index), 0o644))
	check(t, os.WriteFile(filepath.Join(dir, "oci-layout"), []byte(`{"imageLayoutVersion":"1.0.0"}`), 0o644))
	return strings.TrimSuffix("oci:"+dir+":"+tag, ":")
}

// Registry starts an empty registry that lives in memory until the test ends, and returns its HOST:PORT. It speaks
// plain HTTP. Each filter sees every request first, and returns false if it has answered.
func Registry(t testing.TB, filters ...func(http.ResponseWriter, *http.Request) bool) string {
	t.Helper()
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, passes := range filters {
			if !passes(w, r) {
				return
			}
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func encode[T any](t testing.TB, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	check(t, err)
	return text
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

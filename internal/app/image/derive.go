package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// A derived image is the input with one more layer.
type derived struct {
	top      v1.Descriptor
	config   v1.Descriptor // of our platform, as the layers are
	layers   []v1.Descriptor
	blobs    store
	warnings []string
}

// derive makes the new configuration, the manifest that names it, and each index on the way up from there.
func (i *Image) derive(added packedLayer, comment string, to transport) (*derived, error) {
	d := &derived{blobs: i.blobs.withFile(added.digest, added.path)}
	// The tools that read layouts pass over Docker's media types there.
	isFromDocker := i.from.transport == dockerArchive || i.from.transport == dockerRegistry
	e := editor{toOCI: isFromDocker && (to == ociLayout || to == ociArchive)}

	layer := v1.Descriptor{MediaType: types.OCILayer, Size: added.size, Digest: added.digest}
	if i.descriptor.MediaType == types.DockerManifestSchema2 {
		layer.MediaType = types.DockerLayer
	}
	d.layers = append(slices.Clone(i.manifest.Layers), layer)
	config := e.extendConfig(i.configText, i.config, added.diffID, comment)
	d.blobs, d.config = d.blobs.withDocument(e.mediaType(i.manifest.Config.MediaType), config)
	manifest := e.extendManifest(i.manifestText, d.config, layer)
	d.blobs, d.top = d.blobs.withDocument(e.mediaType(i.descriptor.MediaType), manifest)
	if to == dockerArchive {
		d.warnings = i.lostInDockerArchive()
		return d, e.err
	}

	stale := i.staleDigests()
	for _, index := range slices.Backward(i.indexes) {
		text := e.replaceEntry(index, d.top, stale)
		d.blobs, d.top = d.blobs.withDocument(e.mediaType(index.descriptor.MediaType), text)
	}
	d.top.Annotations, d.top.Platform = i.top.Annotations, i.top.Platform
	d.warnings = i.indexWarnings(stale)
	return d, e.err
}

// staleDigests lists the manifest and the indexes that the output no longer has.
func (c *choice) staleDigests() (stale []string) {
	uses := map[v1.Hash]int{}
	for _, index := range c.indexes {
		for _, entry := range index.entries {
			uses[entry.Digest]++
		}
	}
	for _, index := range c.indexes {
		if digest := index.entries[index.position].Digest; uses[digest] == 1 {
			stale = append(stale, digest.String())
		}
	}
	return stale
}

func attests(entry v1.Descriptor, digests []string) bool {
	return slices.Contains(digests, entry.Annotations[attestedDigest])
}

func (c *choice) indexWarnings(stale []string) (warnings []string) {
	hasAttestation := func(index step) bool {
		return slices.ContainsFunc(index.entries, func(entry v1.Descriptor) bool { return attests(entry, stale) })
	}
	if slices.ContainsFunc(c.indexes, hasAttestation) {
		warnings = append(warnings, "the attestations for "+c.name()+" are left out, since they describe the input")
	}
	for _, platform := range c.others {
		if strings.HasPrefix(platform, c.platform.OS+"/"+c.platform.Architecture) {
			warnings = append(warnings,
				fmt.Sprintf("the index also has an image for %s, which is unchanged and may be preferred", platform))
		}
	}
	return warnings
}

func (c *choice) lostInDockerArchive() (warnings []string) {
	if len(c.others) > 0 {
		warnings = append(warnings,
			"a docker-archive holds one platform, so the output lacks "+strings.Join(c.others, ", "))
	}
	if len(c.manifest.Annotations) > 0 {
		warnings = append(warnings, "a docker-archive has no place for annotations, so the output lacks them")
	}
	return warnings
}

// An object keeps the fields that are not edited as they are.
type object map[string]json.RawMessage

// An editor changes JSON documents, and keeps the first error.
type editor struct {
	toOCI bool
	err   error
}

func (e *editor) extendConfig(text []byte, read configuration, diffID v1.Hash, comment string) []byte {
	config := e.object(text)
	rootfs := object{"type": encode(e, "layers")}
	if len(read.RootFS.DiffIDs) > 0 {
		rootfs = e.object(config["rootfs"])
	}
	rootfs["diff_ids"] = encode(e, append(slices.Clone(read.RootFS.DiffIDs), diffID))
	entry := object{"created_by": encode(e, "temper"), "comment": encode(e, comment)}
	// The present time would give each run another digest.
	if created, found := config["created"]; found {
		entry["created"] = created
	}
	config["rootfs"] = encode(e, rootfs)
	config["history"] = encode(e, append(slices.Clone(read.History), encode(e, entry)))
	return encode(e, config)
}

func (e *editor) extendManifest(text []byte, config, layer v1.Descriptor) []byte {
	manifest := e.object(text)
	var layers []object
	if listed, found := manifest["layers"]; found {
		layers = parse[[]object](e, listed)
	}
	layers = append(layers, e.object(encode(e, layer)))
	for _, descriptor := range layers {
		e.convert(descriptor)
	}
	e.convert(manifest)
	manifest["layers"] = encode(e, layers)
	manifest["config"] = encode(e, e.repoint(e.object(manifest["config"]), config))
	return encode(e, manifest)
}

func (e *editor) replaceEntry(index step, with v1.Descriptor, stale []string) []byte {
	document := e.object(index.text)
	var kept []object
	for position, entry := range parse[[]object](e, document["manifests"]) {
		switch {
		case position == index.position:
			kept = append(kept, e.repoint(entry, with))
		case position < len(index.entries) && !attests(index.entries[position], stale):
			kept = append(kept, entry)
		}
	}
	e.convert(document)
	document["manifests"] = encode(e, kept)
	return encode(e, document)
}

// repoint makes a descriptor name another blob.
func (e *editor) repoint(descriptor object, to v1.Descriptor) object {
	if descriptor == nil {
		descriptor = object{}
	}
	descriptor["mediaType"] = encode(e, to.MediaType)
	descriptor["digest"] = encode(e, to.Digest)
	descriptor["size"] = encode(e, to.Size)
	// Both are other ways to the old content.
	delete(descriptor, "data")
	delete(descriptor, "urls")
	return descriptor
}

func (e *editor) convert(o object) {
	if kind, found := o["mediaType"]; found {
		o["mediaType"] = encode(e, e.mediaType(parse[types.MediaType](e, kind)))
	}
}

func (e *editor) mediaType(kind types.MediaType) types.MediaType {
	if !e.toOCI {
		return kind
	}
	switch kind {
	case types.DockerManifestList:
		return types.OCIImageIndex
	case types.DockerManifestSchema2:
		return types.OCIManifestSchema1
	case types.DockerConfigJSON:
		return types.OCIConfigJSON
	case types.DockerLayer:
		return types.OCILayer
	case types.DockerUncompressedLayer:
		return types.OCIUncompressedLayer
	case types.DockerForeignLayer:
		return types.OCIRestrictedLayer
	}
	return kind
}

// object never returns nil, so that the result can be edited even after an error.
func (e *editor) object(text []byte) object {
	if o := parse[object](e, text); o != nil {
		return o
	}
	e.fail(errors.New("an object is missing"))
	return object{}
}

func parse[T any](e *editor, text []byte) (value T) {
	e.fail(json.Unmarshal(text, &value))
	return value
}

func encode[T any](e *editor, value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	e.fail(encoder.Encode(value))
	return bytes.TrimSpace(text.Bytes())
}

func (e *editor) fail(err error) {
	if e.err == nil && err != nil {
		e.err = fmt.Errorf("a manifest, index or configuration is not valid: %w", err)
	}
}

// A listing has each blob under a manifest or an index once, after all that it names.
type listing struct {
	blobs []v1.Descriptor
	// absent has the manifests that an index names but the store lacks. Docker saves only the platforms it has pulled.
	absent []v1.Descriptor
	seen   map[v1.Hash]bool
}

func listBlobs(ctx context.Context, blobs store, top v1.Descriptor) (listing, error) {
	l := listing{seen: map[v1.Hash]bool{}}
	err := l.add(ctx, blobs, top)
	return l, err
}

func (l *listing) add(ctx context.Context, blobs store, blob v1.Descriptor) error {
	if l.seen[blob.Digest] {
		return nil
	}
	l.seen[blob.Digest] = true
	if isManifest(blob.MediaType) {
		named, err := namedBy(ctx, blobs, blob)
		if errors.Is(err, fs.ErrNotExist) {
			l.absent = append(l.absent, blob)
			return nil
		}
		if err != nil {
			return err
		}
		for _, child := range named {
			if err := l.add(ctx, blobs, child); err != nil {
				return err
			}
		}
	}
	l.blobs = append(l.blobs, blob)
	return nil
}

func namedBy(ctx context.Context, blobs store, blob v1.Descriptor) ([]v1.Descriptor, error) {
	if blob.MediaType.IsIndex() {
		index, _, err := decode[v1.IndexManifest](ctx, blobs, blob)
		return index.Manifests, err
	}
	manifest, _, err := decode[v1.Manifest](ctx, blobs, blob)
	// Whoever runs such a layer, as of Windows, fetches it from its own address.
	isForeign := func(layer v1.Descriptor) bool { return !layer.MediaType.IsDistributable() && len(layer.URLs) > 0 }
	return append(slices.DeleteFunc(manifest.Layers, isForeign), manifest.Config), err
}

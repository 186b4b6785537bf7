package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	protocol "github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// A repository is a store in a registry. It keeps what it fetches in a folder, so that nothing is fetched twice.
type repository struct {
	name   name.Repository
	puller *remote.Puller
	cache  string
}

func openRegistry(ctx context.Context, from location, scratch string) (source, error) {
	login, err := keychain{}.ResolveContext(ctx, from.reference.Context())
	if err != nil {
		return source{}, err
	}
	puller, err := remote.NewPuller(remoteOptions(login)...)
	if err != nil {
		return source{}, err
	}
	top, err := puller.Get(ctx, from.reference)
	if err != nil {
		return source{}, explain(err)
	}
	var s source
	s.blobs, s.top = store(repository{from.reference.Context(), puller, scratch}.open).
		withDocument(top.MediaType, top.Manifest)
	s.guards = func([]v1.Descriptor) []string {
		if login == authn.Anonymous {
			return nil
		}
		return []string{filepath.Join(scratch, privateFile)}
	}
	return s, nil
}

func remoteOptions(login authn.Authenticator) []remote.Option {
	return []remote.Option{
		remote.WithAuth(login),
		remote.WithTransport(encryptedOnly{remote.DefaultTransport}),
		remote.WithUserAgent("temper"),
	}
}

func (r repository) open(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
	cached := filepath.Join(r.cache, blob.Digest.Hex)
	if file, err := os.Open(cached); err == nil {
		return file, nil
	}
	file, err := os.CreateTemp(r.cache, "fetching-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // it is gone if it was renamed
	if err := fillFile(file, func(w io.Writer) error { return store(r.fetch).copyTo(ctx, w, blob) }); err != nil {
		return nil, err
	}
	if err := os.Rename(file.Name(), cached); err != nil {
		return nil, err
	}
	return os.Open(cached)
}

func (r repository) fetch(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
	reference := r.name.Digest(blob.Digest.String())
	if isManifest(blob.MediaType) {
		manifest, err := r.puller.Get(ctx, reference)
		if err != nil {
			return nil, explain(err)
		}
		return io.NopCloser(bytes.NewReader(manifest.Manifest)), nil
	}
	layer, err := r.puller.Layer(ctx, reference)
	if err != nil {
		return nil, explain(err)
	}
	content, err := layer.Compressed()
	return content, explain(err)
}

// explain words a registry's refusal.
func explain(err error) error {
	refusal, ok := errors.AsType[*protocol.Error](err)
	if !ok {
		return err
	}
	switch refusal.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		// The answer is left out, since it may repeat the credentials.
		return fmt.Errorf("the registry refuses access (%s); check the name, and log in with docker login "+
			"or skopeo login", http.StatusText(refusal.StatusCode))
	case http.StatusNotFound:
		return fmt.Errorf("the registry does not have it: %w", err)
	}
	return err
}

// encryptedOnly refuses plain HTTP beyond loopback. The library would fall back to it in private networks, and follow
// redirects to it.
type encryptedOnly struct{ next http.RoundTripper }

func (e encryptedOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" || isLoopback(request.URL.Host) {
		return e.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close() // only read
	}
	return nil, fmt.Errorf("plain HTTP is used only for loopback, not for %s", request.URL.Host)
}

func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// A registryDestination gets all blobs first. The tag moves with the last request.
type registryDestination struct {
	location
	input *Image
}

func (r registryDestination) check(ctx context.Context) error {
	if _, isTag := r.reference.(name.Tag); !isTag {
		return errors.New("the output's digest is not known beforehand; name a tag")
	}
	if input := r.input.from.reference; input != nil && taggedName(input) == r.reference.Name() {
		return errSameAsInput
	}
	if r.input.from.transport != dockerRegistry {
		listed, err := listBlobs(ctx, r.input.blobs, r.input.top)
		if err != nil {
			return err
		}
		if len(listed.absent) > 0 {
			const format = "a registry needs all that an index lists, but the input lacks %s"
			return fmt.Errorf(format, listed.absent[0].Digest)
		}
	}
	bound := boundTo{ctx, encryptedOnly{remote.DefaultTransport}}
	return explain(remote.CheckPushPermission(r.reference, keychain{}, bound))
}

// taggedName drops the digest from REPOSITORY:TAG@DIGEST.
func taggedName(reference name.Reference) string {
	text, _, hasDigest := strings.Cut(reference.String(), "@")
	tag, err := name.NewTag(text)
	if !hasDigest || err != nil || !strings.HasSuffix(text, ":"+tag.TagStr()) {
		return reference.Name()
	}
	return tag.Name()
}

// boundTo lets ctx end the requests of a function that takes none.
type boundTo struct {
	ctx  context.Context
	next http.RoundTripper
}

func (b boundTo) RoundTrip(request *http.Request) (*http.Response, error) {
	return b.next.RoundTrip(request.WithContext(b.ctx))
}

func (r registryDestination) put(ctx context.Context, image *derived) (v1.Hash, error) {
	listed, err := listBlobs(ctx, image.blobs, image.top)
	if err != nil {
		return v1.Hash{}, err
	}
	login, err := keychain{}.ResolveContext(ctx, r.reference.Context())
	if err != nil {
		return v1.Hash{}, err
	}
	pusher, err := remote.NewPusher(remoteOptions(login)...)
	if err != nil {
		return v1.Hash{}, err
	}
	for _, blob := range listed.blobs {
		if err := r.push(ctx, pusher, upload{ctx, image.blobs, blob}, blob.Digest == image.top.Digest); err != nil {
			return v1.Hash{}, explain(err)
		}
	}
	return image.top.Digest, nil
}

func (r registryDestination) push(ctx context.Context, pusher *remote.Pusher, u upload, isTop bool) error {
	to := r.reference.Context()
	if isTop {
		return pusher.Put(ctx, r.reference, u)
	}
	if isManifest(u.blob.MediaType) {
		return pusher.Put(ctx, to.Digest(u.blob.Digest.String()), u)
	}
	layer, err := partial.CompressedToLayer(u)
	if err != nil {
		return err
	}
	// A registry can share a blob between its repositories, with no transfer.
	if from := r.input.from.reference; from != nil && from.Context().RegistryStr() == to.RegistryStr() {
		layer = &remote.MountableLayer{Layer: layer, Reference: from}
	}
	return pusher.Upload(ctx, to, layer)
}

// An upload is a blob as the library takes a layer or a manifest. It is read only if the registry lacks it.
type upload struct {
	ctx   context.Context
	blobs store
	blob  v1.Descriptor
}

func (u upload) Digest() (v1.Hash, error)            { return u.blob.Digest, nil }
func (u upload) Size() (int64, error)                { return u.blob.Size, nil }
func (u upload) MediaType() (types.MediaType, error) { return u.blob.MediaType, nil }
func (u upload) Compressed() (io.ReadCloser, error)  { return u.blobs.read(u.ctx, u.blob) }
func (u upload) RawManifest() ([]byte, error)        { return u.blobs.document(u.ctx, u.blob) }

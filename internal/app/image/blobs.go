package image

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A source is what a transport finds under a name.
type source struct {
	top   v1.Descriptor
	blobs store
	tags  []string // in a layout, those that the name stands for
	// guards lists the files that one must be able to read to read the given blobs.
	guards func(blobs []v1.Descriptor) []string
}

// A store opens blobs. For one that it lacks, the error is fs.ErrNotExist. Its content is unchecked: use read.
type store func(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error)

// read opens a blob. The reader fails at the end if the content is not what the descriptor says, and when ctx ends.
func (s store) read(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
	hasher, err := v1.Hasher(blob.Digest.Algorithm)
	if err != nil {
		return nil, fmt.Errorf("a blob has no usable digest: %w", err)
	}
	content, err := s(ctx, blob)
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", blob.Digest, err)
	}
	return readCloser{&checkedReader{from: interruptible{ctx, content}, blob: blob, hasher: hasher}, content}, nil
}

func (s store) copyTo(ctx context.Context, w io.Writer, blob v1.Descriptor) error {
	content, err := s.read(ctx, blob)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // only read
	_, err = io.Copy(w, content)
	return err
}

// maxDocument is far above what registries accept for a manifest. It keeps a wrong size from taking all memory.
const maxDocument = 32 << 20

// document reads a manifest, an index or a configuration.
func (s store) document(ctx context.Context, blob v1.Descriptor) ([]byte, error) {
	if blob.Size > maxDocument {
		return nil, fmt.Errorf("blob %s is too large for a manifest or a configuration", blob.Digest)
	}
	var text bytes.Buffer
	err := s.copyTo(ctx, &text, blob)
	return text.Bytes(), err
}

// decode reads a document into a value, and also returns its text.
func decode[T any](ctx context.Context, s store, blob v1.Descriptor) (value T, text []byte, err error) {
	if text, err = s.document(ctx, blob); err != nil {
		return value, nil, err
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, nil, fmt.Errorf("blob %s is not a valid %s: %w", blob.Digest, blob.MediaType, err)
	}
	return value, text, nil
}

// withDocument returns a store that also has a text, and the descriptor of that.
func (s store) withDocument(kind types.MediaType, text []byte) (store, v1.Descriptor) {
	sum := sha256.Sum256(text)
	digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum[:])}
	return func(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
		if blob.Digest == digest {
			return io.NopCloser(bytes.NewReader(text)), nil
		}
		return s(ctx, blob)
	}, v1.Descriptor{MediaType: kind, Size: int64(len(text)), Digest: digest}
}

// withFile returns a store that also has the blob in a file.
func (s store) withFile(digest v1.Hash, path string) store {
	return func(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
		if blob.Digest == digest {
			return os.Open(path)
		}
		return s(ctx, blob)
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}

type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.from.Read(p)
}

var errDamaged = errors.New("is damaged: its content does not have that digest and size")

type checkedReader struct {
	from   io.Reader
	blob   v1.Descriptor
	hasher hash.Hash
	size   int64
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.hasher.Write(p[:n])
	r.size += int64(n)
	isWhole := func() bool { return r.size == r.blob.Size && hexOf(r.hasher) == r.blob.Digest.Hex }
	if r.size > r.blob.Size || err == io.EOF && !isWhole() {
		return 0, fmt.Errorf("blob %s %w", r.blob.Digest, errDamaged)
	}
	return n, err
}

func hexOf(hasher hash.Hash) string { return hex.EncodeToString(hasher.Sum(nil)) }

// layerType goes by a layer's first bytes, as container engines do, since media types are often wrong.
func layerType(content *bufio.Reader) types.MediaType {
	start, _ := content.Peek(4) // the next read fails in the same way
	isSkippableFrame := len(start) == 4 && start[0]&0xf0 == 0x50 && string(start[1:]) == "\x2a\x4d\x18"
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b\x08")):
		return types.OCILayer
	case string(start) == "\x28\xb5\x2f\xfd" || isSkippableFrame:
		return types.OCILayerZStd
	}
	return types.OCIUncompressedLayer
}

// decompress reads gzip, zstd or plain bytes.
func decompress(from io.Reader) (io.ReadCloser, error) {
	content := bufio.NewReaderSize(from, 64<<10)
	switch layerType(content) {
	case types.OCILayer:
		return gzip.NewReader(content)
	case types.OCILayerZStd:
		decoder, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(content), nil
}

// fillFile writes a file that was just made, and closes it.
func fillFile(file *os.File, write func(io.Writer) error) error {
	err := write(file)
	if closeErr := file.Close(); err == nil {
		return closeErr
	}
	return err
}

package wire

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"
)

// These bound what a damaged file can make Expand allocate. The largest real tables are a tenth of maxExpanded.
const (
	maxExpanded = 1 << 30
	maxRatio    = 128
	slack       = 1 << 20
)

const skippableFrame = 0x184d2a50

// AppendCompressed appends data as one Zstandard frame with a checksum.
// If that is shorter than Expand accepts, a skippable frame makes up the length.
func AppendCompressed(b, data []byte) ([]byte, error) {
	encoder, err := zstd.NewWriter(nil,
		zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithAllLitEntropyCompression(true), // columns of small numbers have few repeats, but few distinct bytes
		zstd.WithZeroFrames(true),
		zstd.WithLowerEncoderMem(true),
	)
	if err != nil {
		return nil, err
	}
	shortest := len(b) + (len(data)-slack)/maxRatio + 1
	b = encoder.EncodeAll(data, b)
	if missing := shortest - len(b); missing > 0 {
		b = append(AppendFixed(AppendFixed(b, skippableFrame, 4), uint64(missing), 4), make([]byte, missing)...)
	}
	return b, encoder.Close()
}

// Expand undoes AppendCompressed.
func Expand(frame []byte) ([]byte, error) {
	contents, err := ExpandAll(frame)
	if err != nil {
		return nil, err
	}
	return contents[0], nil
}

// ExpandAll is Expand for the frames of one file. If any is too large, it takes no memory for the others.
func ExpandAll(frames ...[]byte) ([][]byte, error) {
	streams := make([]Stream, len(frames))
	for i, frame := range frames {
		streams[i] = Zstandard(frame, min(maxRatio*int64(len(frame))+slack, maxExpanded))
	}
	return ReadAll(streams...)
}

// Zstandard returns the stream that some frames expand to.
func Zstandard(frames []byte, limit int64) Stream {
	const usualWindow, maxWindow = 8 << 20, 64 << 20 // the format asks every decoder to allow the first
	window := uint64(min(max(limit, usualWindow), maxWindow))
	return Stream{Limit: limit, Open: func() (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(bytes.NewReader(frames),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}}
}

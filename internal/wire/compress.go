package wire

import "github.com/klauspost/compress/zstd"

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
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true), zstd.WithLowerEncoderMem(true))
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
	limit := min(maxRatio*uint64(len(frame))+slack, maxExpanded)
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(limit))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(frame, nil)
}
